import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const RUN = fileURLToPath(new URL('run.mjs', import.meta.url));

function simulate(...args: (string | number)[]) {
  return new Promise<{ stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [RUN, ...args.map(String)], (_, stdout, stderr) => resolve({ stdout, stderr }));
  });
}

test('1,000 seeds keep every invariant, and between them meet every fault', async () => {
  const { seeds, failures, tally } = JSON.parse((await simulate(1, 1000)).stdout);
  expect(failures).toEqual([]);
  expect(seeds).toBe(1000);
  const met = Object.keys(tally).filter((kind) => tally[kind] >= 5);
  expect(met).toEqual(
    expect.arrayContaining([
      ...['message lost', 'message repeated', 'message late', 'requests cut off', 'replies cut off', 'shuffle cut off'],
      ...['worker killed', 'worker frozen', 'segment damaged', 'coordinator frozen', 'second coordinator'],
      ...['crash at a disk step', 'crash at a storage step', 'power cut at a disk step', 'takeover at a storage step'],
      ...['log: backup', 'log: every reduce', 'log: set aside', 'log: no progress', 'recovered from a snapshot'],
      ...['graph with diamond', 'graph with broadcast', 'graph with late choice', 'graph with several outputs'],
      ...['two leaders', 'store reply lost', 'store write late', 'store outage', 'leader cut off from the store'],
      ...['log: every stage that follows', 'partitions overwritten'],
    ]),
  );
}, 300_000);

test('a seed replays exactly, and another seed differs', async () => {
  const [first, again, other] = await Promise.all([34, 34, 35].map((seed) => simulate(seed, '--trace')));
  expect(first.stderr.split('\n').length).toBeGreaterThan(200);
  expect(again.stderr).toBe(first.stderr);
  expect(other.stderr).not.toBe(first.stderr);
});
