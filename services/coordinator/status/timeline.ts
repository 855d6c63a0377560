import { figuresOf } from '../../lib/calls/figures.js';
import type { Failure } from '../../lib/job/failure.js';
import { enumWord } from '../../lib/rpc/enum-word.js';
import type { Attempt, Job, Task } from '../../lib/rpc/generated/mr/v1/jobs.js';
import { FailureGroups } from './failure-groups.js';
import { passNames } from './pass-name.js';
import type { StageTiming, TaskHotKey, Timeline, TimelineAttempt } from './view.js';

const MAX_ATTEMPTS = 2000;
const MAX_HOT_KEYS = 20;
const MAX_LABEL_LENGTH = 300;
const SLICES = 120;

interface StageTimes extends Pick<StageTiming, 'pass' | 'kind'> {
  startMs: number;
  endMs: number;
  acceptedMs: number[];
}

export interface BuiltTimeline {
  timeline: Timeline;
  /** Of the attempts in it. With their stacks they are large, so the page is sent only the one that it asks for. */
  failures: Map<number, Failure | undefined>;
}

const stageKey = ({ pass, kind }: Pick<StageTiming, 'pass' | 'kind'>): string => `${pass} ${kind}`;
const isAccepted = ({ outcome }: Attempt): boolean => outcome === 'ATTEMPT_OUTCOME_ACCEPTED';

/** Folds any number of tasks into a timeline of bounded size. */
export class TimelineBuilder {
  private readonly startMs: number;
  private readonly endMs: number;
  private readonly passNames: string[];
  private readonly attempts: (TimelineAttempt & Pick<Attempt, 'failure'>)[] = [];
  private readonly acceptedPerSlice = new Array<number>(SLICES).fill(0);
  private readonly stages = new Map<string, StageTimes>();
  private readonly failures = new FailureGroups();
  private readonly hotKeys: TaskHotKey[] = [];
  private totalAttempts = 0;
  private redoneTasks = 0;

  constructor(
    private readonly job: Job,
    nowMs: number,
  ) {
    this.startMs = job.submittedAtMs;
    this.endMs = Math.max(job.endedAtMs || nowMs, this.startMs + 1);
    this.passNames = passNames(job.passes);
  }

  add(task: Task): void {
    const { pass, kind, history, inputBytes } = task;
    const step = this.job.passes.length > 1 ? `${this.passNames[pass] ?? task.step}: ` : '';
    const label = `${step}${enumWord(kind)} ${task.index}`;
    const inputs = task.inputs.join(', ').slice(0, MAX_LABEL_LENGTH);
    const standing = task.state === 'TASK_STATE_ACCEPTED' ? history.findLast(isAccepted) : undefined;
    let lost: Attempt | undefined;
    for (const [position, attempt] of history.entries()) {
      const { attemptId, workerId, backup, failure } = attempt;
      const durationMs = Math.max(0, (attempt.endedAtMs || this.endMs) - attempt.startedAtMs);
      const outputLost = isAccepted(attempt) && attempt !== standing;
      this.attempts.push({
        ...{ ...attempt, pass, kind, task: label, inputs, inputBytes, durationMs, outputLost },
        retry: !backup && (position > 0 || task.attempts > history.length),
        redoes: lost && { attemptId: lost.attemptId, workerId: lost.workerId },
        straggler: false,
        error: failure?.message.slice(0, MAX_LABEL_LENGTH) ?? '',
      });
      this.time(task, attempt, durationMs);
      if (attempt.outcome === 'ATTEMPT_OUTCOME_FAILED' && failure)
        this.failures.add({ attemptId, task: label, workerId }, failure);
      if (outputLost) lost = attempt;
    }
    if (lost && lost !== history.at(-1)) this.redoneTasks += 1;
    const by = standing && { attemptId: standing.attemptId, task: label, workerId: standing.workerId };
    for (const hot of task.hotKeys) this.hotKeys.push({ ...hot, pass, by });
    this.totalAttempts += task.attempts;
    if (this.attempts.length > 2 * MAX_ATTEMPTS) this.keepMostTelling();
  }

  finish(): BuiltTimeline {
    const stages = new Map<string, StageTiming>();
    for (const [key, { pass, kind, startMs, endMs, acceptedMs }] of this.stages) {
      const medianMs = Float64Array.from(acceptedMs).sort()[(acceptedMs.length - 1) >> 1] ?? 0;
      stages.set(key, { pass, kind, durationMs: endMs - startMs, medianMs });
    }
    // Tasks that call services take as long as they are kept waiting for their turn.
    const isPaced = Object.keys(figuresOf(this.job.tallies)).length > 0;
    // A pass whose tasks are forgotten still knows its hottest keys.
    for (const [pass, { hotKeys }] of this.job.passes.entries()) {
      if (stages.has(stageKey({ pass, kind: 'TASK_KIND_REDUCE' }))) continue;
      this.hotKeys.push(...hotKeys.map((hot) => ({ ...hot, pass })));
    }
    this.keepMostTelling();
    const failures = new Map<number, Failure | undefined>();
    const attempts = this.attempts.map(({ failure, ...attempt }) => {
      const { medianMs } = stages.get(stageKey(attempt))!;
      failures.set(attempt.attemptId, failure);
      // The extra second keeps the noise among very short tasks from being marked.
      return { ...attempt, straggler: !isPaced && medianMs > 0 && attempt.durationMs > 2 * medianMs + 1000 };
    });
    const { startMs, endMs, totalAttempts, redoneTasks, acceptedPerSlice, hotKeys } = this;
    const timeline = {
      ...{ startMs, endMs, totalAttempts, redoneTasks, acceptedPerSlice, hotKeys },
      attempts: attempts.sort((a, b) => a.startedAtMs - b.startedAtMs),
      stages: [...stages.values()],
      failedAttempts: this.job.failedAttempts,
      failures: this.failures.largest(),
    };
    return { timeline, failures };
  }

  private time({ pass, kind }: Task, attempt: Attempt, durationMs: number): void {
    const key = stageKey({ pass, kind });
    const stage = this.stages.get(key) ?? { pass, kind, startMs: Infinity, endMs: 0, acceptedMs: [] };
    this.stages.set(key, stage);
    stage.startMs = Math.min(stage.startMs, attempt.startedAtMs);
    stage.endMs = Math.max(stage.endMs, attempt.startedAtMs + durationMs);
    if (!isAccepted(attempt)) return;
    stage.acceptedMs.push(durationMs);
    const slice = Math.floor(((attempt.endedAtMs - this.startMs) / (this.endMs - this.startMs)) * SLICES);
    this.acceptedPerSlice[Math.max(0, Math.min(slice, SLICES - 1))] += 1;
  }

  private keepMostTelling(): void {
    this.attempts.sort((a, b) => interest(b) - interest(a) || b.durationMs - a.durationMs).splice(MAX_ATTEMPTS);
    this.hotKeys.sort((a, b) => b.values - a.values).splice(MAX_HOT_KEYS);
  }
}

function interest({ outcome, retry, backup, outputLost }: TimelineAttempt): number {
  if (outcome === 'ATTEMPT_OUTCOME_FAILED' || outcome === 'ATTEMPT_OUTCOME_RUNNING') return 2;
  return retry || backup || outputLost ? 1 : 0;
}
