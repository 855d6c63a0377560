// Reads what version 1 journaled. There a job ran one pass at a time, so no fact names its pass, and a pass closed as
// it finished.
import type { PassReport, PassTasks, Position } from '../../plan/pass.js';
import type { Plan } from '../../plan/plan.js';
import { planFor } from './entries.js';
import type { Fact } from './facts.js';
import { SNAPSHOT_VERSION, type SnapshotEntry, type StoredJob } from './snapshot.js';
import type { State } from './state.js';

type TasksV1 = Pick<PassTasks, 'reducers' | 'sample'>;
type JobV1 = Omit<StoredJob, 'lossHorizon'> & { reports: PassReport[] };
type PassV1 = Position & TasksV1;

/** The facts that mean today what a journaled one meant. Call it with the state that the fact applies to. */
export function upgradeFact(state: State, fact: Fact): Fact[] {
  const job = state.jobs.get(fact.jobId)!;
  switch (fact.type) {
    case 'pass-planned': {
      if (fact.plan.nodes) return [fact];
      const plan = { ...fact.plan, ...graphPart(job.plan, fact.position.step, job.passes.length, fact.plan) };
      const before = job.passes.at(-1);
      return [{ ...fact, plan, atMs: before ? before.plannedAtMs + before.report!.summary.ms! : job.submittedAtMs }];
    }
    case 'plugin-adopted':
      if (fact.plan.nodes) return [fact];
      return [
        { ...fact, plan: { ...fact.plan, ...graphPart(planFor({ ...job, adopted: fact.plugin }), 0, 0, fact.plan) } },
      ];
    case 'attempt-started':
    case 'reduces-rolled-back':
      return [{ ...fact, pass: fact.pass ?? job.passes.length - 1 }];
    case 'pass-finished': {
      if (fact.pass !== undefined) return [fact];
      const { jobId, report, atMs } = fact;
      const { number: pass, plannedAtMs } = job.passes.at(-1)!;
      const summary = { ...report.summary, ms: Math.max(0, atMs - plannedAtMs) };
      return [
        { ...fact, pass, report: { ...report, summary } },
        { type: 'passes-closed', jobId, passes: [pass], atMs },
      ];
    }
    default:
      return [fact];
  }
}

export function* upgradeSnapshot(entries: Iterable<SnapshotEntry>): Generator<SnapshotEntry> {
  let isOld = false;
  let job!: { plan: Plan; reports: PassReport[]; submittedAtMs: number; passes: number };
  for (const entry of entries) {
    if ('version' in entry) isOld = entry.version === 1;
    if (!isOld) yield entry;
    else if ('version' in entry) yield { version: SNAPSHOT_VERSION };
    else if ('job' in entry) {
      const { reports, ...stored } = entry.job as unknown as JobV1;
      job = { plan: planFor(stored), reports, submittedAtMs: stored.submittedAtMs, passes: 0 };
      // Any running attempt may have started before a loss. Taking it so only spares it some blame.
      yield { job: { ...stored, lossHorizon: stored.nextAttemptId } };
    } else if ('pass' in entry) {
      const { step, round, reducers, sample } = entry.pass as unknown as PassV1;
      const report = job.reports.at(job.passes);
      const plan = { reducers, sample, ...graphPart(job.plan, step, job.passes++, { reducers }) };
      const timed = report && { ...report, summary: { ...report.summary, ms: 0 } };
      yield { pass: { step, round, plan, plannedAtMs: job.submittedAtMs, report: timed, open: !report } };
    } else yield entry;
  }
}

function graphPart(
  plan: Plan,
  step: number,
  pass: number,
  { reducers }: TasksV1,
): Omit<PassTasks, 'maps' | keyof TasksV1> {
  const nodes = plan.steps.get(step)!.roots;
  const [node, reader] = nodes;
  if (reducers === 0) return { nodes, shuffles: [], sources: [], parents: [] };
  const shuffles = [{ node, partitions: reducers, partition: plan.nodes[reader].partition ?? 'hash' }];
  return { nodes, shuffles, sources: [{ pass, node, offset: 0 }], parents: [] };
}
