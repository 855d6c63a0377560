import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';
import { MapOutput } from '../../../services/lib/records/map-output.js';
import { readIndex } from '../../../services/lib/records/segment.js';
import { planOf } from '../../../services/plan/plan.js';
import { runSerially } from '../../../services/plan/serial.js';
import { explainFailure } from '../../../services/spark/failure-notes.js';
import { SparkEngine } from '../../../services/spark/passes.js';
import { gatherPartition, segmentLines } from '../../../services/spark/shuffle-lines.js';
import { submitArguments } from '../../../services/spark/submit-arguments.js';
import { digestOfAll, encodeLine } from '../../../services/spark/wire.js';
import { folder } from '../../support/mr.js';

const resultWith = (digest) => ({
  digest,
  counters: { seen: 1 },
  outputs: [],
  badRecords: 0,
  boundaries: [],
  hotKeys: [],
});
const specWith = (step) => ({
  name: 'job',
  shape: { steps: [{ name: 'only', sources: [], partition: 'hash', reducers: 2, backups: true, ...step }] },
  inputs: {},
  settings: DEFAULT_SETTINGS,
  output: { layout: 'millrace' },
});

test('runs come out of the shuffle whole and in map order, and a missing line is noticed', async () => {
  const scratch = folder();
  const [lines, runs] = [[], []];
  for (const [index, pairs] of [40_000, 0, 10].entries()) {
    const path = join(scratch, `segment-${index}`);
    const options = { grouping: { order: [] }, partitioning: { kind: 'hash' }, reducers: 2, memoryBytes: 2 ** 24 };
    const output = new MapOutput({ ...options, scratch, onProgress() {} });
    for (let pair = 0; pair < pairs; pair++) output.emit(`key ${pair}`, `value ${pair}`);
    const result = resultWith(MapOutput.finish([output], path).digest);
    for await (const line of segmentLines(path, { index, result }, 2)) if (line[0] === '1') lines.push(line);
    const { start, end } = (await readIndex(path))[1];
    runs.push(readFileSync(path).toString('hex', start, end));
  }
  expect(lines.length).toBeGreaterThan(4);
  const gather = (arriving) =>
    gatherPartition(Readable.from(arriving.map((line) => Buffer.from(line))), join(scratch, 'runs'), {
      maps: 3,
      reducers: 2,
    });

  for (const shuffled of fc.sample(fc.shuffledSubarray(lines, { minLength: lines.length }), { seed: 7, numRuns: 10 })) {
    const partition = await gather(shuffled);
    expect(partition.runs.map(({ path, start, end }) => readFileSync(path).toString('hex', start, end))).toEqual(runs);
    expect(partition).toMatchObject({ index: 1, shuffle: { maps: [{ index: 1 }] } });
  }
  for (const lost of lines.filter((line) => !line.startsWith('1 1 ') || line.includes('result')))
    expect(await gather(lines.filter((line) => line !== lost))).toBeUndefined();
  for (const cut of [3, -9]) {
    for (const last of lines.filter((line) => line.length > 200)) {
      expect(await gather([...lines.filter((line) => line !== last), last.slice(0, cut)])).toBeUndefined();
    }
  }
});

test('a pass fails if its reduce tasks read different versions of a map', async () => {
  function runWith(digests) {
    const lines = digests.map((digest, index) => {
      const maps = index === 0 ? [{ index, result: resultWith(digest) }] : [];
      return encodeLine({ index, result: resultWith(''), shuffle: { digest: digestOfAll([{ digest }]), maps } });
    });
    const run = async () => ({ lines, attempts: { total: 4, failed: 0 } });
    const plan = planOf(specWith({}), folder());
    return runSerially(plan, new SparkEngine({ jobId: 'j', plan, workspace: folder(), log() {}, run }));
  }
  expect(await runWith(['aa', 'aa'])).toMatchObject([{ report: { counters: { seen: 3 } } }]);
  await expect(runWith(['aa', 'bb'])).rejects.toThrow('its output differed');
});

test("the master is passed on, and the user's settings win", () => {
  const args = submitArguments(specWith({}), { master: 'yarn', conf: ['spark.app.name=a=b'] });
  expect(args.slice(0, 2)).toEqual(['--master', 'yarn']);
  expect(args.filter((arg) => arg.startsWith('spark.app.name'))).toEqual(['spark.app.name=a=b']);
});

test.each([
  ['spark.submit.deployMode=cluster', 'deployMode=cluster is not supported'],
  ['spark.speculation=true', 'says backups: false'],
  ['spark.speculation', 'must be NAME=VALUE'],
])('--conf %s is refused', (setting, message) => {
  expect(() => submitArguments(specWith({ backups: false }), { conf: [setting] })).toThrow(message);
});

test('a pipeline that commits to the world outside cannot have speculation', () => {
  const spec = { ...specWith({}), shape: { steps: [], graph: { nodes: [{ backups: false }] } } };
  expect(() => submitArguments(spec, { conf: ['spark.speculation=true'] })).toThrow("write.to's commit");
});

test.each([
  ['java.lang.IllegalStateException: Subprocess exited with status 71. Command ran: node', 'cannot write to'],
  ['java.io.IOException: Cannot run program "node": error=2', 'cannot start Node'],
  ['ExecutorLostFailure', 'Spark gave up'],
])('%s is explained', async (sparkMessage, message) => {
  expect((await explainFailure(sparkMessage, folder())).message).toContain(message);
});
