// One Spark task, on an executor: `node spark-task.js KIND PLAN LANES`. It reads lines from Spark and prints lines to it.
// The plugin runs in a child, as on any worker, which keeps what it prints out of the data.
import { randomInt } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { type Allot, Allotments } from '../lib/calls/allotments.js';
import { formatFailure, MillraceError, toFailure, type Failure } from '../lib/job/failure.js';
import { packageFile } from '../lib/job/package-files.js';
import { isFatal, stallFailure } from '../lib/job/retries.js';
import type { TaskResult } from '../lib/job/spec.js';
import { linkOrCopy } from '../lib/storage/copy.js';
import { storage } from '../lib/storage/index.js';
import type { Assignment } from '../task/assignment.js';
import { RunnerPool } from '../runner/pool.js';
import { EXIT_STATUS, noteLocation, readNote, writeNote } from './failure-notes.js';
import { gatherPartition, segmentLines } from './shuffle-lines.js';
import { gatherStored, storedSegment } from './stored-segments.js';
import { decodeLine, encodeLine, PLUGIN_OUTPUT_PREFIX, shippedPath } from './wire.js';
import type { SparkPlan, TaskInput } from './wire.js';

const WATCH_MS = 250;
/** Spark does not tell a piped program which attempt it is. Ids drawn from this many do not collide. */
const ATTEMPT_IDS = 2 ** 48 - 1;

const [kind, planPath, lanes = '1'] = process.argv.slice(2) as [Assignment['kind'], string, string?];
const { jobId, plan, isPiped } = JSON.parse(readFileSync(planPath, 'utf8')) as SparkPlan;
// Beside the shipped files, which Spark removes with the application even if this process is killed.
const scratch = mkdtempSync(resolve(dirname(planPath), 'millrace-task-'));
const pool = new RunnerPool({});
const attemptId = randomInt(1, ATTEMPT_IDS);
const segmentPath = join(scratch, 'segment');
const common = {
  jobId,
  plan,
  scratch,
  attemptId,
  segmentPath,
  pluginPath: packageFile(shippedPath(plan.plugin!)),
  files: Object.fromEntries(Object.entries(plan.files).map(([name, file]) => [name, packageFile(shippedPath(file))])),
};

async function runTask(): Promise<void> {
  const input = decodeLine<TaskInput>(await text(process.stdin));
  const { index } = input;
  await noting(index, async () => {
    const result = await attempt(
      'splits' in input
        ? { ...common, ...input, kind: kind as 'map' | 'sample' }
        : {
            ...common,
            index,
            kind: 'reduce',
            partitions: await gatherStored(plan.staging, input.reads, join(scratch, 'runs')),
          },
    );
    const hasSegment = kind !== 'sample' && plan.shuffles.length > 0;
    if (hasSegment && isPiped) return print(segmentLines(segmentPath, { index, result }, plan.reducers));
    if (hasSegment) await linkOrCopy(storage, segmentPath, storedSegment(plan.staging, attemptId), { scratch });
    await print([`${encodeLine({ index, result, attemptId })}\n`]);
  });
}

async function runPipedReduce(): Promise<void> {
  const partition = await gatherPartition(process.stdin, join(scratch, 'runs'), plan);
  // Spark closes the pipe when a fetch fails. An exit status of ours would hide that, which it recovers from.
  if (!partition) return;
  const { index, runs, shuffle } = partition;
  await noting(index, async () => {
    const result = await attempt({
      ...common,
      kind: 'reduce',
      index,
      plan: { ...plan, shuffles: [] },
      partitions: [runs.map((run) => ({ ...run, node: 0 }))],
    });
    await print([`${encodeLine({ index, result, attemptId, shuffle })}\n`]);
  });
}

function print(lines: Iterable<string> | AsyncIterable<string>): Promise<void> {
  return pipeline(lines, process.stdout);
}

/** Spark gives each lane a run of neighbouring tasks. */
function laneAllot({ kind, index }: Assignment): Allot {
  const count = Number(lanes);
  const tasks = { sample: 1, map: plan.maps, reduce: plan.reducers }[kind];
  const allotments = new Allotments(() => true, [], { index: Math.ceil(((index + 1) * count) / tasks) - 1, count });
  return (request) => Promise.resolve(allotments.allot(attemptId, request, Date.now()));
}

async function attempt(assignment: Assignment): Promise<TaskResult> {
  const printed = new PassThrough();
  createInterface({ input: printed }).on('line', (line) => process.stderr.write(`${PLUGIN_OUTPUT_PREFIX}${line}\n`));
  const running = pool.start(assignment, { onOutput: (bytes) => printed.write(bytes), allot: laneAllot(assignment) });

  const { stallMs } = plan.settings;
  let advanced = { ticks: NaN, atMs: 0 };
  let stalled: Failure | undefined;
  const watch = setInterval(() => {
    const { ticks, activity } = running.progress();
    if (ticks !== advanced.ticks) advanced = { ticks, atMs: performance.now() };
    if (performance.now() - advanced.atMs < stallMs) return;
    stalled = stallFailure(`${kind} task ${assignment.index}`, stallMs, activity);
    running.kill();
  }, WATCH_MS);
  const outcome = await running.outcome;
  clearInterval(watch);
  printed.end();
  if (!outcome.ok) throw MillraceError.from(stalled ?? outcome.failure);
  return outcome.result;
}

/** Runs `work`, and keeps the task's failure note up to date. */
async function noting(index: number, work: () => Promise<void>): Promise<void> {
  const location = noteLocation(plan.staging, `${kind}-${index}`);
  const earlier = await readNote(location);
  try {
    // Spark retries every failure, so one that no retry can help is repeated at no cost.
    if (earlier && isFatal(earlier.failure)) throw MillraceError.from(earlier.failure);
    await work();
    if (earlier) await storage.remove([location]);
  } catch (error) {
    const failure = toFailure(error);
    process.stderr.write(`${formatFailure(failure)}\n`);
    process.exitCode = await writeNote(location, { failure, attempts: (earlier?.attempts ?? 0) + 1 }).then(
      () => EXIT_STATUS.failureNoted,
      () => EXIT_STATUS.stagingUnreachable,
    );
  }
}

// Spark ends a task with SIGTERM. An executor that is killed ends nothing, and leaves this process to another parent.
const executor = process.ppid;
setInterval(() => process.ppid !== executor && process.exit(1), WATCH_MS).unref();
process.on('SIGTERM', () => process.exit(1));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

pool.warm(1, plan.settings.memoryBytes);
await (kind === 'reduce' && isPiped ? runPipedReduce() : runTask());
await pool.close();
