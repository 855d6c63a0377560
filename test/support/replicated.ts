// A standing cluster with several coordinators on one state, and a job whose tasks a test can hold.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stubless } from './grpc.js';
import { exactLines, LEDGER, ledgerInputs, range } from './ledger-job.js';
import { folder, freeAddress, mr, resultLines, start, summaryOf, until } from './mr.js';

const HEALTH = { service: 'mr.v1.CoordinatorService' };

export async function replicatedCluster(
  stateFlags: string[],
  env = {},
  { maps = 3, idsPerMap = 5, files = undefined } = {},
) {
  const [cwd, signs] = [folder(files ?? ledgerInputs(maps, idsPerMap)), folder()];
  const addresses = [await freeAddress(), await freeAddress()];
  const list = ['--coordinator', addresses.join()];
  const calls = addresses.map((address) => stubless(address));
  const health = (index: number) =>
    calls[index]('Health/Check', HEALTH).then(
      ({ status }) => status,
      () => 'ABSENT',
    );
  const describe = () => cluster.coordinators.map(({ output }) => output.stderr).join('\n');
  let workers = 0;

  const cluster = {
    cwd,
    addresses,
    calls,
    health,
    coordinators: [],
    async startCoordinator(index: number, ownEnv = {}) {
      const args = ['coordinator', ...stateFlags, '--listen', addresses[index]];
      cluster.coordinators[index] = start(args, { cwd, env: { ...env, ...ownEnv } });
      await cluster.coordinators[index].says(/listening/);
    },
    leads: (index: number) => until(async () => (await health(index)) === 'SERVING', describe),
    standsBy: (index: number) => until(async () => (await health(index)) === 'NOT_SERVING', describe),

    addWorker(steering = {}) {
      const name = `worker ${++workers}`;
      return {
        ...start(['worker', ...list, '--slots', '1'], {
          cwd,
          env: { ...env, SIGNS: signs, WORKER: name, ...steering },
        }),
        waits: () => until(() => existsSync(join(signs, `${name} waits`)), describe),
        letGo: () => writeFileSync(join(signs, `${name} may go`), ''),
      };
    },
    start: (...args: string[]) => start([...args, ...list], { cwd, env }),
    submit: (reducers = 2) =>
      cluster.start('run', LEDGER, 'in', '-o', 'out', '-r', String(reducers), '--split-size', '4KiB'),
    mr: (...args: string[]) => mr([...args, ...list], { cwd, env }),
    async endsExact(client) {
      expect(await client.exited).toMatchObject({ code: 0 });
      const lines = exactLines(range(maps * idsPerMap, 1));
      expect(resultLines(join(cwd, 'out')).sort()).toEqual(lines);
      expect(summaryOf(join(cwd, 'out')).counters).toEqual({ records: maps * idsPerMap, keys: lines.length });
    },
  };
  return cluster;
}
