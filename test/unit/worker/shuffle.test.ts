import fc from 'fast-check';
import { mkdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { readIndex } from '../../../services/lib/records/segment.js';
import { MapOutput } from '../../../services/lib/records/map-output.js';
import { RpcError } from '../../../services/lib/rpc/api.js';
import { Scratch } from '../../../services/worker/scratch.js';
import { gatherRuns } from '../../../services/worker/shuffle/gather.js';
import { Peers } from '../../../services/worker/shuffle/peers.js';
import { ShuffleService } from '../../../services/worker/shuffle/service.js';
import { folder } from '../../support/mr.js';
import { writeSegment } from '../../support/segments.js';

const pass = { jobId: 'job', pass: 0 };
const bytesOf = ({ path, start, end }) => readFileSync(path).subarray(start, end);

/** Each map leaves `bytes` of values on a worker. The reduce runs on worker 0. */
function shuffleOf(maps: { worker: number; bytes: number }[]) {
  const disks = [0, 1, 2].map(() => new Scratch(folder()));
  const attemptOf = (map: number) => 1000 - map;
  const paths = maps.map(({ worker }, map) => disks[worker].segmentPath(pass, attemptOf(map)));
  maps.forEach(({ bytes }, map) => writeSegment(paths[map], bytes > 0 ? [Buffer.alloc(bytes, `map ${map}`)] : []));
  const segments = [...new Set(maps.map(({ worker }) => worker))].map((worker) => {
    const mapIndexes = [...maps.keys()].filter((map) => maps[map].worker === worker);
    return { workerId: `w${worker}`, address: `${worker}`, mapIndexes, attemptIds: mapIndexes.map(attemptOf) };
  });
  const task = { ...pass, index: 0, attemptId: 2000, workerId: 'w0', segments };
  mkdirSync(disks[0].attemptFolder(task, task.attemptId), { recursive: true });

  async function gather(tamper = (responses) => responses) {
    const peers = new Peers((address) => ({
      shuffle: { fetchPartition: (request) => tamper(new ShuffleService(disks[address]).fetchPartition(request)) },
      close() {},
    }));
    const waiter = { signal: new AbortController().signal, onProgress() {} };
    const travel = { localBytes: 0, fetchedBytes: 0 };
    return (await gatherRuns(task, { scratch: disks[0], peers }, waiter, travel).finally(() => peers.close()))[0];
  }
  async function expectWhole(runs) {
    const wanted = [...maps.keys()].filter((map) => maps[map].bytes > 0);
    expect(runs.map(({ mapAttempt }) => mapAttempt)).toEqual(wanted.map(attemptOf));
    for (const [index, map] of wanted.entries()) {
      const original = bytesOf({ path: paths[map], ...(await readIndex(paths[map]))[0] });
      expect(bytesOf(runs[index]).equals(original)).toBe(true);
      expect(runs[index].path === paths[map]).toBe(maps[map].worker === 0);
    }
  }
  return { paths, gather, expectWhole };
}

test('runs of any size arrive whole and in the order of the maps, and local ones are not copied', async () => {
  const map = fc.record({ worker: fc.nat(2), bytes: fc.oneof(fc.nat(2), fc.integer({ min: 4e5, max: 22e5 })) });
  await fc.assert(
    fc.asyncProperty(fc.array(map, { maxLength: 6 }), async (maps) => {
      const { gather, expectWhole } = shuffleOf(maps);
      await expectWhole(await gather());
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('missing and cut segments are named together, wherever they lay', async () => {
  const { paths, gather } = shuffleOf([0, 0, 1, 1, 1].map((worker) => ({ worker, bytes: 15e5 })));
  rmSync(paths[1]);
  truncateSync(paths[2], statSync(paths[2]).size - 100);
  rmSync(paths[4]);
  await expect(gather()).rejects.toMatchObject({ failure: { code: 'segment-lost', mapAttempts: [999, 998, 996] } });
});

test('one broken connection is tried again, and a second makes the worker unreachable', async () => {
  const { gather, expectWhole } = shuffleOf([{ worker: 1, bytes: 15e5 }]);
  const breaking = (times: number) =>
    async function* (responses) {
      for await (const response of responses) {
        yield response;
        if (times-- > 0) throw new RpcError('UNAVAILABLE', 'the connection was closed');
      }
    };
  await expectWhole(await gather(breaking(1)));
  await expect(gather(breaking(2))).rejects.toMatchObject({ failure: { code: 'worker-unreachable', workerId: 'w1' } });
});

test('any range of partitions arrives as it lies in the segment', async () => {
  const size = fc.oneof(fc.nat(1), fc.integer({ min: 3e5, max: 12e5 }));
  const property = fc.asyncProperty(fc.array(size, { minLength: 2, maxLength: 6 }), fc.nat(1), async (sizes, first) => {
    const [here, there] = [new Scratch(folder()), new Scratch(folder())];
    const path = there.segmentPath(pass, 1);
    for (const disk of [here, there]) mkdirSync(disk.attemptFolder(pass, 2), { recursive: true });
    const partitioning = { kind: 'custom', choose: (key) => key };
    const output = new MapOutput({
      grouping: { order: [] },
      partitioning,
      reducers: sizes.length,
      memoryBytes: 2 ** 26,
      scratch: folder(),
      onProgress() {},
    });
    sizes.forEach((bytes, partition) => bytes > 0 && output.emit(partition, Buffer.alloc(bytes, `part ${partition}`)));
    const wanted = MapOutput.finish([output], path).runs.slice(first);

    const share = { pass: 0, node: 7, edge: 0, firstPartition: first, partitions: wanted.length };
    const segments = [{ workerId: 'w1', address: 'there', mapIndexes: [0], attemptIds: [1], share }];
    const peers = new Peers(() => ({ shuffle: new ShuffleService(there), close() {} }));
    const waiter = { signal: new AbortController().signal, onProgress() {} };
    const travel = { localBytes: 0, fetchedBytes: 0 };
    const task = { ...pass, index: 0, attemptId: 2, workerId: 'w0', segments };
    const partitions = await gatherRuns(task, { scratch: here, peers }, waiter, travel).finally(() => peers.close());
    wanted.forEach((range, place) =>
      expect(Buffer.concat(partitions[place].map(bytesOf)).equals(bytesOf({ path, ...range }))).toBe(true),
    );
    expect(travel).toEqual({ localBytes: 0, fetchedBytes: wanted.at(-1).end - wanted[0].start });
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
