// What a failed job leaves to the next run of the same command: its passes, as a snapshot has them.
import { withoutFigures } from '../../lib/calls/figures.js';
import type { StagedFile } from '../../lib/job/spec.js';
import { descendantsOf, spentRows } from '../../plan/lifetime.js';
import { conformStep, hasEffects } from '../../plan/plan.js';
import type { KeptWork } from './facts.js';
import { leavesSegments, tasksOf } from './queries.js';
import { storePass, storeTask, type PassEntry, type StoredTask } from './snapshot.js';
import type { Attempt, Job, Pass, Task } from './state.js';

/** The work, and the staged files that it needs. Undefined if no task is worth keeping. */
export function keptWorkOf(job: Job): { work: KeptWork; files: StagedFile[] } | undefined {
  const { plan, passes } = job;
  const unfit = passes.filter((pass) => pass.step === conformStep(plan) || hasEffects(plan, pass.plan.nodes));
  const dropped = new Set(unfit.flatMap(({ number }) => [number, ...descendantsOf(passes, number)]));
  const spent = new Set([...spentRows(plan, passes).values()].flat().map(({ staged }) => staged));
  const entries: PassEntry[] = [];
  const files: StagedFile[][] = [];
  let tasks = 0;
  for (const pass of passes) {
    const { report, discarded, number } = pass;
    if (discarded || dropped.has(number)) {
      entries.push({ pass: { ...withoutTasks(pass), report: undefined, discarded: true } });
      continue;
    }
    const done = job.open.has(pass) ? tasksOf(pass).filter(({ result }) => result) : [];
    if (job.open.has(pass)) for (const splits of pass.plan.maps) entries.push({ splits });
    const stored = job.open.has(pass) ? storePass(pass) : withoutTasks(pass);
    entries.push({ pass: { ...stored, report: report && withoutCalls(report) } });
    for (const task of done) entries.push({ task: keepTask(task) });
    tasks += report
      ? report.summary.maps + report.summary.reducers
      : done.filter(({ stage }) => stage.kind !== 'sample').length;
    if (report) files.push(report.outputs, report.badRecordFiles);
    else for (const { result } of done) files.push(result!.outputs.concat(result!.badRecordsFile ?? []));
  }
  if (tasks === 0) return undefined;
  const work = { tasks, nextAttemptId: job.nextAttemptId, skippedIds: job.skippedIds, entries };
  return { work, files: files.flat().filter(({ staged }) => !spent.has(staged)) };
}

/** The attempt under whose id the task's segment was last written. */
export function lastAccepted({ history }: Task): Attempt | undefined {
  return history.findLast(({ status }) => status.outcome === 'accepted');
}

/** The next run tells of its own calls alone. */
function withoutCalls<Totals extends { tallies?: Record<string, number> }>(totals: Totals): Totals {
  return { ...totals, tallies: withoutFigures(totals.tallies) };
}

function withoutTasks(pass: Pass): ReturnType<typeof storePass> {
  const stored = storePass(pass);
  return { ...stored, plan: { ...stored.plan, reducers: 0, sample: undefined, shares: undefined }, open: false };
}

/** Its segment counts as lost. The redo of such a task looks for it in the cache first. */
function keepTask(task: Task): StoredTask {
  const { id } = lastAccepted(task)!;
  const stored = storeTask(task);
  const history = stored.history.filter((attempt) => attempt.id === id);
  return {
    ...stored,
    history,
    result: stored.result && withoutCalls(stored.result),
    acceptedId: leavesSegments(task.stage) ? undefined : id,
    charges: 0,
    deaths: 0,
    losses: 0,
  };
}
