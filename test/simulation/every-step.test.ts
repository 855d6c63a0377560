import type { Cluster } from './cluster.js';
import type { Host } from './host.js';
import { LEASE_MS, scenario } from './scenario.js';

/** Steps that only read change nothing, so a fault before one is a fault before the next step. */
const READS = /^(list|read|stat|identify) /;

const FAULTS: [string, boolean, (cluster: Cluster, host: Host) => void][] = [
  ['a power cut', false, (cluster) => cluster.cutPower()],
  ['a crash, where a move is a copy,', true, (_, host) => host.kill()],
  ['a takeover', false, (cluster, host) => (host.freeze(2 * LEASE_MS), cluster.startHost())],
];

describe.each([
  ['--overwrite', true, '/out/job'],
  ['--overwrite-partitions', 'partitions', '/out/job/o0'],
] as const)('with %s', (_, overwrite, folder) => {
  test.each(FAULTS)('%s before each disk and storage step leaves the result exact', async (_, movesByCopy, strike) => {
    const struck: string[] = [];
    for (let target = 0; struck.length === target; target++) {
      const { cluster, untilPublished } = scenario({ files: 1, overwrite }, { movesByCopy });
      let steps = 0;
      cluster.beforeStep = (host, _, step) => {
        if (READS.test(step) || steps++ !== target) return;
        struck.push(step);
        strike(cluster, host);
      };
      cluster.addWorker();
      await untilPublished();
      await cluster.pass(3 * LEASE_MS);
      cluster.beforeStep = () => {};
      await cluster.finish();
    }
    expect(struck).toEqual(
      expect.arrayContaining(['rename log-1', `remove ${folder}/mr-out-7`, 'move to /out/job/_SUCCESS']),
    );
  });
});
