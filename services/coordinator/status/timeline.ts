import { figuresOf } from '../../lib/calls/figures.js';
import { enumWord } from '../../lib/rpc/enum-word.js';
import type { Attempt, Job, Task } from '../../lib/rpc/generated/mr/v1/jobs.js';
import type { FailureGroup, StageTiming, Timeline, TimelineAttempt } from './view.js';

const MAX_ATTEMPTS = 2000;
const MAX_FAILURE_GROUPS = 20;
const MAX_ATTEMPTS_PER_GROUP = 12;
const MAX_LABEL_LENGTH = 300;
const SLICES = 120;

interface StageTimes extends Pick<StageTiming, 'pass' | 'kind'> {
  startMs: number;
  endMs: number;
  acceptedMs: number[];
}

const stageKey = ({ pass, kind }: Pick<StageTiming, 'pass' | 'kind'>): string => `${pass} ${kind}`;

/** Folds any number of tasks into a timeline of bounded size. */
export class TimelineBuilder {
  private readonly startMs: number;
  private readonly endMs: number;
  private readonly attempts: TimelineAttempt[] = [];
  private readonly acceptedPerSlice = new Array<number>(SLICES).fill(0);
  private readonly stages = new Map<string, StageTimes>();
  private readonly failures = new Map<string, FailureGroup>();
  private totalAttempts = 0;

  constructor(
    private readonly job: Job,
    nowMs: number,
  ) {
    this.startMs = job.submittedAtMs;
    this.endMs = Math.max(job.endedAtMs || nowMs, this.startMs + 1);
  }

  add(task: Task): void {
    const step = this.job.passes.length > 1 ? `${task.step} ` : '';
    const label = `${step}${enumWord(task.kind)} ${task.index}`;
    const inputs = task.inputs.join(', ').slice(0, MAX_LABEL_LENGTH);
    task.history.forEach(({ failure, ...attempt }, position) => {
      const durationMs = Math.max(0, (attempt.endedAtMs || this.endMs) - attempt.startedAtMs);
      this.attempts.push({
        ...attempt,
        pass: task.pass,
        kind: task.kind,
        task: label,
        inputs,
        durationMs,
        retry: !attempt.backup && (position > 0 || task.attempts > task.history.length),
        straggler: false,
        error: failure?.message.slice(0, MAX_LABEL_LENGTH) ?? '',
      });
      this.time(task, attempt, durationMs);
      if (attempt.outcome === 'ATTEMPT_OUTCOME_FAILED') this.group(label, { ...attempt, failure });
    });
    this.totalAttempts += task.attempts;
    if (this.attempts.length > 2 * MAX_ATTEMPTS) this.keepMostTelling();
  }

  finish(): Timeline {
    this.keepMostTelling();
    const stages = new Map<string, StageTiming>();
    for (const [key, { pass, kind, startMs, endMs, acceptedMs }] of this.stages) {
      const medianMs = Float64Array.from(acceptedMs).sort()[(acceptedMs.length - 1) >> 1] ?? 0;
      stages.set(key, { pass, kind, durationMs: endMs - startMs, medianMs });
    }
    // Tasks that call services take as long as they are kept waiting for their turn.
    const isPaced = Object.keys(figuresOf(this.job.tallies)).length > 0;
    for (const attempt of this.attempts) {
      const { medianMs } = stages.get(stageKey(attempt))!;
      // The extra second keeps the noise among very short tasks from being marked.
      attempt.straggler = !isPaced && medianMs > 0 && attempt.durationMs > 2 * medianMs + 1000;
    }
    return {
      startMs: this.startMs,
      endMs: this.endMs,
      attempts: this.attempts.sort((a, b) => a.startedAtMs - b.startedAtMs),
      totalAttempts: this.totalAttempts,
      acceptedPerSlice: this.acceptedPerSlice,
      stages: [...stages.values()],
      failures: [...this.failures.values()],
    };
  }

  private time({ pass, kind }: Task, attempt: Attempt, durationMs: number): void {
    const key = stageKey({ pass, kind });
    const stage = this.stages.get(key) ?? { pass, kind, startMs: Infinity, endMs: 0, acceptedMs: [] };
    this.stages.set(key, stage);
    stage.startMs = Math.min(stage.startMs, attempt.startedAtMs);
    stage.endMs = Math.max(stage.endMs, attempt.startedAtMs + durationMs);
    if (attempt.outcome !== 'ATTEMPT_OUTCOME_ACCEPTED') return;
    stage.acceptedMs.push(durationMs);
    const slice = Math.floor(((attempt.endedAtMs - this.startMs) / (this.endMs - this.startMs)) * SLICES);
    this.acceptedPerSlice[Math.max(0, Math.min(slice, SLICES - 1))] += 1;
  }

  private group(task: string, { attemptId, workerId, failure }: Attempt): void {
    if (!failure) return;
    // A message names the record, so one bug has many messages but one stack.
    const key = `${failure.code} ${failure.detail || failure.message}`;
    const group = this.failures.get(key) ?? { failure, count: 0, attempts: [] };
    if (this.failures.size < MAX_FAILURE_GROUPS) this.failures.set(key, group);
    group.count += 1;
    if (group.attempts.length < MAX_ATTEMPTS_PER_GROUP) group.attempts.push({ attemptId, task, workerId });
  }

  private keepMostTelling(): void {
    this.attempts.sort((a, b) => interest(b) - interest(a) || b.durationMs - a.durationMs).splice(MAX_ATTEMPTS);
  }
}

function interest({ outcome, retry, backup }: TimelineAttempt): number {
  if (outcome === 'ATTEMPT_OUTCOME_FAILED') return 2;
  return outcome === 'ATTEMPT_OUTCOME_RUNNING' || retry || backup ? 1 : 0;
}
