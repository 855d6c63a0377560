import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { types } from 'node:util';
import type { Allot } from '../lib/calls/allotments.js';
import type { JobDefinition, StepDefinition, TaskContext } from '../lib/job/definition.js';
import type { MillraceError } from '../lib/job/failure.js';
import { type PassPlan, TALLIES, type TaskResult } from '../lib/job/spec.js';
import { asFault } from '../lib/records/refusals.js';
import type { Storage } from '../lib/storage/storage.js';
import { AttemptEnding } from './attempt-ending.js';
import { checkCount, Counters } from './counters.js';
import { pluginError } from './plugin-errors.js';
import type { ProgressBoard } from './progress-board.js';
import { withServices } from './services.js';
import { StagedWriter } from './output/staged-writer.js';

/** A teardown that hangs must not hide the failure that came before it. */
const TEARDOWN_AFTER_FAILURE_MS = 5000;

/** What any engine needs to supply to run one attempt. */
export interface Task {
  /** Absent for a pipeline. */
  job?: JobDefinition;
  jobId: string;
  attemptId: number;
  index: number;
  plan: PassPlan;
  files: Record<string, string>;
  scratch: string;
  storage: Pick<Storage, 'open' | 'create'>;
  board: ProgressBoard;
  /** Ends the attempt, with the signal's reason as its failure. */
  signal?: AbortSignal;
  /** Gives permits for calls to services. Absent: the attempts of this process share each service's limits. */
  allot?: Allot;
  /** Is shown whatever goes into the job's result. */
  observer?: Pick<Effects, 'emit' | 'write'>;
}

/** The functions through which a plugin changes the result. */
export interface Effects {
  emit(key: unknown, value?: unknown): void;
  write(record: unknown, folder?: string): void;
  count(name: string, by?: number): void;
}

export type OpenContext = { -readonly [Member in keyof TaskContext]: TaskContext[Member] };

/** What the stages share: the context, `setup` and `teardown`, the staged files, and the first fatal error. */
export class Attempt {
  readonly counters = new Counters();
  private readonly staged: StagedWriter[] = [];
  private readonly ending = new AttemptEnding();
  private readonly failed: Promise<void>;
  private onFailed = (): void => {};
  private firstFault?: MillraceError;
  private takesEffects = true;
  private usedIndex = false;

  private constructor(readonly task: Task) {
    this.failed = new Promise((resolve) => (this.onFailed = resolve));
  }

  /** Runs `work`. If it fails, nothing is left in the staging folder, and the error is a `MillraceError`. */
  static async run(task: Task, work: (attempt: Attempt) => Promise<Partial<TaskResult>>): Promise<TaskResult> {
    const attempt = new Attempt(task);
    task.board.begin('starting the task');
    const endWith = (fault: unknown): void => {
      attempt.fail(fault);
      attempt.onFailed();
    };
    const interrupt = (): void => endWith(task.signal?.reason);
    task.signal?.addEventListener('abort', interrupt);
    try {
      task.signal?.throwIfAborted();
      const result = await withServices(task, { signal: attempt.ending.signal, interrupt: endWith }, () =>
        work(attempt),
      );
      attempt.check();
      if (attempt.usedIndex && task.plan.settings.incremental)
        result.tallies = { ...result.tallies, [TALLIES.usedIndex]: 1 };
      const counters = attempt.counters.toRecord();
      return { counters, outputs: [], digest: '', badRecords: 0, boundaries: [], hotKeys: [], ...result };
    } catch (error) {
      // The job's staging folder is removed in the end, so a file that cannot be discarded now is not lost track of.
      await Promise.allSettled(attempt.staged.map((file) => file.discard()));
      throw asFault(error);
    } finally {
      task.signal?.removeEventListener('abort', interrupt);
      attempt.ending.abort();
    }
  }

  get job(): JobDefinition {
    return this.task.job!;
  }

  /** Of a job. */
  get step(): StepDefinition {
    return this.job.steps[this.task.plan.step];
  }

  /** An error that ends the attempt even if the plugin catches it, and that no allowance of bad records covers. */
  get fault(): MillraceError | undefined {
    return this.firstFault;
  }

  /** Makes `error` the attempt's fault, unless it has one. Returns the fault, to be thrown. */
  fail(error: unknown): MillraceError {
    return (this.firstFault ??= asFault(error));
  }

  check(): void {
    if (this.firstFault !== undefined) throw this.firstFault;
  }

  /** An effect that comes after `teardown` would be lost without a word. */
  checkTakesEffects(name: keyof Effects): void {
    if (!this.takesEffects) throw new Error(`${name} was called after its task had ended; is an await missing?`);
  }

  readonly count = (name: string, by = 1): void => {
    this.checkTakesEffects('count');
    checkCount(name, by);
    try {
      this.counters.add(name, by);
    } catch (error) {
      throw this.fail(error);
    }
  };

  /** The task's index, for whatever lets it into the result. Under --incremental no task with another can reuse that. */
  readIndex(): number {
    this.usedIndex = true;
    return this.task.index;
  }

  /** Starts a file that will be published as `name` if this attempt is accepted. */
  stage(name: string): StagedWriter {
    const { attemptId, plan, storage, scratch } = this.task;
    this.check();
    const staged = `${attemptId}-${this.staged.length}`;
    try {
      const file = new StagedWriter(name, staged, storage.create(`${plan.staging}/${staged}`, scratch));
      this.staged.push(file);
      return file;
    } catch (error) {
      throw this.fail(error);
    }
  }

  createContext(stage: TaskContext['stage'], { emit, write, count }: Effects): OpenContext {
    const { jobId, attemptId, plan, files, scratch, board } = this.task;
    const readIndex = (): number => this.readIndex();
    return {
      emit,
      write,
      count,
      counters: lookupTable(plan.counters),
      params: lookupTable(plan.params),
      files: lookupTable(files),
      state: undefined,
      stage,
      file: '',
      signal: this.ending.signal,
      progress: board.tick,
      task: {
        job: jobId,
        get index(): number {
          return readIndex();
        },
        attempt: attemptId,
        reducers: plan.reducers,
        round: plan.round,
        scratch,
      },
    };
  }

  /** Runs a stage's `body` between the step's `setup` and `teardown`. */
  async around(context: OpenContext, body: () => Promise<void>): Promise<void> {
    try {
      await this.unlessInterrupted(this.call('setup', context));
      try {
        await this.unlessInterrupted(body());
      } catch (error) {
        this.fail(error);
        this.ending.abort();
        const teardown = Promise.allSettled([this.call('teardown', context)]);
        await Promise.race([teardown, sleep(TEARDOWN_AFTER_FAILURE_MS, undefined, { ref: false })]);
        throw error;
      }
      await this.unlessInterrupted(this.call('teardown', context));
      // A promise that the plugin rejected and left unhandled shows only once the event loop turns.
      await nextTurn();
      this.check();
    } finally {
      this.takesEffects = false;
    }
  }

  private async unlessInterrupted(work: Promise<void>): Promise<void> {
    await Promise.race([work, this.failed]);
    this.check();
  }

  private async call(name: 'setup' | 'teardown', context: OpenContext): Promise<void> {
    const hook = this.task.job && this.step[name];
    if (hook === undefined) return;
    this.task.board.begin(name);
    try {
      const returned = hook(context);
      const state = types.isPromise(returned) ? await returned : returned;
      if (name === 'setup') context.state = state;
    } catch (error) {
      throw this.fault ?? pluginError(`${name} failed in ${context.stage} task ${this.task.index}`, error);
    }
  }
}

/** With no prototype, so that a name such as `constructor` finds nothing. */
function lookupTable<Value>(entries: Record<string, Value>): Readonly<Record<string, Value>> {
  return Object.freeze(Object.assign(Object.create(null) as Record<string, Value>, entries));
}
