// Carries segments through Spark's shuffle, as lines of `PARTITION MAP DIGEST RUN_BYTES OFFSET BASE64`. Each holds
// a block of one run, and they may arrive in any order. Every map sends every partition at least one.
import { open } from 'node:fs/promises';
import { MillraceError } from '../lib/job/failure.js';
import type { TaskResult } from '../lib/job/spec.js';
import { KiB } from '../lib/job/units.js';
import type { Run } from '../lib/records/run.js';
import { readIndex } from '../lib/records/segment.js';
import { decodeLine, digestOfAll, encodeLine, type FinalLine, type IndexedResult } from './wire.js';

/** As base64 this stays under half of the JVM collector's smallest region, above which objects are costly. */
const BLOCK_BYTES = 192 * KiB;
/** In place of an offset: the line holds the map's `TaskResult`. */
const RESULT = 'result';

export async function* segmentLines(path: string, map: IndexedResult, reducers: number): AsyncGenerator<string> {
  const runs = await readIndex(path);
  if (!runs) throw new MillraceError('storage-error', `the output of map task ${map.index} is damaged`);
  const file = await open(path);
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  try {
    for (const [partition, run] of runs.entries()) {
      const runBytes = run.end - run.start;
      const head = `${partition} ${map.index} ${map.result.digest} ${runBytes}`;
      // Counters travel with the data, so they come from an attempt whose data was used, whatever Spark ran again.
      if (partition === map.index % reducers) yield `${head} ${RESULT} ${encodeLine(map.result)}\n`;
      for (let offset = 0; offset === 0 || offset < runBytes; offset += BLOCK_BYTES) {
        const { bytesRead } = await file.read(block, 0, Math.min(BLOCK_BYTES, runBytes - offset), run.start + offset);
        yield `${head} ${offset} ${block.toString('base64', 0, bytesRead)}\n`;
      }
    }
  } finally {
    await file.close();
  }
}

/** Not readline, which reads hundreds of lines ahead, and takes a line that Spark broke off for a whole one. */
async function* finishedLines(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of input) {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    yield* lines;
  }
}

export interface GatheredPartition {
  index: number;
  runs: Run[];
  shuffle: NonNullable<FinalLine['shuffle']>;
}

/** Puts one partition's runs together in the file `path`. Undefined if the lines end too soon. */
export async function gatherPartition(
  input: AsyncIterable<Buffer>,
  path: string,
  { maps, reducers }: { maps: number; reducers: number },
): Promise<GatheredPartition | undefined> {
  const arrivals = new Map<number, { run: Run; digest: string; missingBytes: number }>();
  const results: IndexedResult[] = [];
  let index: number | undefined;
  let fileBytes = 0;
  const file = await open(path, 'w');
  try {
    for await (const line of finishedLines(input)) {
      const [partition, mapText, digest, runBytes, offset, data] = line.split(' ');
      const map = Number(mapText);
      index ??= Number(partition);
      let arrival = arrivals.get(map);
      if (!arrival) {
        const run = { path, start: fileBytes, end: fileBytes + Number(runBytes), mapAttempt: map };
        arrivals.set(map, (arrival = { run, digest, missingBytes: Number(runBytes) }));
        fileBytes = run.end;
      }
      if (index !== Number(partition) || digest !== arrival.digest) {
        throw new MillraceError('internal-error', `Spark's shuffle brought reduce task ${index} another's data`);
      }
      if (offset === RESULT) {
        results.push({ index: map, result: decodeLine<TaskResult>(data) });
      } else {
        const block = Buffer.from(data, 'base64');
        const { bytesWritten } = await file.write(block, 0, block.length, arrival.run.start + Number(offset));
        arrival.missingBytes -= bytesWritten;
      }
    }
  } finally {
    await file.close();
  }
  const inOrder = [...arrivals.values()].sort((a, b) => a.run.mapAttempt - b.run.mapAttempt);
  if (index === undefined || results.length < Math.ceil((maps - index) / reducers)) return;
  if (inOrder.length < maps || inOrder.some(({ missingBytes }) => missingBytes !== 0)) return;
  return { index, runs: inOrder.map(({ run }) => run), shuffle: { digest: digestOfAll(inOrder), maps: results } };
}
