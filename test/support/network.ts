// Hosts in network namespaces, joined by a bridge on which the test has a port too, to call them. It needs root.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';

const ip = (command: string) => execFileSync('ip', command.split(' '));

export function privateNetwork() {
  const id = randomBytes(3);
  const name = `mr${id.toString('hex')}`;
  // From the range that RFC 2544 sets aside for tests.
  const subnet = `198.${18 + (id[0] & 1)}.${id[1]}`;
  const namespaces = [name];
  ip(`netns add ${name}`);
  ip(`-n ${name} link add name hub up type bridge`);
  ip(`link add name ${name} up type veth peer name port0 netns ${name}`);
  ip(`addr add ${subnet}.1/24 dev ${name}`);
  ip(`-n ${name} link set port0 master hub up`);

  return {
    addHost() {
      const number = namespaces.length;
      const [host, port, address] = [`${name}-${number}`, `port${number}`, `${subnet}.${number + 1}`];
      ip(`netns add ${host}`);
      namespaces.push(host);
      ip(`-n ${host} link add name eth0 up type veth peer name ${port} netns ${name}`);
      ip(`-n ${host} addr add ${address}/24 dev eth0`);
      ip(`-n ${host} link set lo up`);
      ip(`-n ${name} link set ${port} master hub up`);
      return {
        ip: address,
        under: ['ip', 'netns', 'exec', host],
        /** Its packets vanish, and neither end is told. */
        cut: () => ip(`-n ${name} link set ${port} nomaster`),
        heal: () => ip(`-n ${name} link set ${port} master hub`),
        /** Drops what arrives for that port. */
        firewall(blocked: number) {
          const rules = `table inet wall { chain input { type filter hook input priority 0; tcp dport ${blocked} drop; }; }`;
          execFileSync('ip', ['netns', 'exec', host, 'nft', rules]);
        },
        openPorts: () => ip(`netns exec ${host} nft delete table inet wall`),
        /** Gives it another address in place of its own, and returns that. */
        renumber() {
          const next = `${subnet}.${number + 101}`;
          ip(`-n ${host} addr del ${address}/24 dev eth0`);
          ip(`-n ${host} addr add ${next}/24 dev eth0`);
          return next;
        },
      };
    },
    remove() {
      ip(`link del ${name}`);
      for (const namespace of namespaces) ip(`netns del ${namespace}`);
    },
  };
}
