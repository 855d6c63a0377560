import { join } from 'node:path';
import { failure, MillraceError, toFailure } from '../lib/job/failure.js';
import { DEFAULT_SETTINGS, type JobShape, type TaskOutcome, type TaskResult } from '../lib/job/spec.js';
import { formatDuration } from '../lib/job/units.js';
import type { Assignment } from '../task/assignment.js';
import type { Circumstances } from '../task/program.js';
import type { TaskProgress } from '../task/progress-board.js';
import { changeOfCode, lossOfBundle } from './loaded-files.js';
import { type AttemptListeners, RunnerProcess } from './runner-process.js';
import { SideFileCopies } from './side-files.js';

const DEFAULT_LOAD_TIMEOUT_MS = 30_000;
/** Jobs that share a worker take turns at its slots, so a few more processes are kept than can run at once. */
const EXTRA_IDLE_PROCESSES = 2;

export interface PoolOptions {
  /** Where plugins run. */
  cwd?: string;
  /** How long `describe` waits for a plugin to load. */
  loadTimeoutMs?: number;
}

export interface RunningAttempt {
  /** Never rejects. */
  outcome: Promise<TaskOutcome>;
  progress(): TaskProgress;
  /** Ends the attempt. `outcome` resolves once it can write no more. */
  kill(): void;
}

interface Runner {
  process: RunnerProcess;
  busy: boolean;
  files: SideFileCopies;
  /** Settles when no file is being copied for it. */
  copying?: Promise<unknown>;
  hasRun?: boolean;
  /** Set by its first use. Modules are cached and may hold state, so a process never serves two plugins or jobs. */
  pluginPath?: string;
  jobId?: string;
  /** Its job ended while it was busy. */
  retired?: boolean;
}

/** The child processes that run plugin code. They die with this one. */
export class RunnerPool {
  /** Those that can take work, or have some; the least recently used first. */
  private readonly runners = new Set<Runner>();
  /** For each process, its end and the removal of its files. */
  private readonly endings = new Set<Promise<void>>();
  private profiling?: { folder: string; written: string[] };
  private mostBusy = 0;
  private closed = false;

  constructor(private readonly options: PoolOptions = {}) {}

  /** Sees that `count` processes are ready for a job yet to come. A process's memory limit is fixed at its start. */
  warm(count: number, memoryBytes = DEFAULT_SETTINGS.memoryBytes): void {
    if (this.closed) return;
    const ready = [...this.runners].filter(
      ({ jobId, process }) => jobId === undefined && process.usable && process.memoryBytes === memoryBytes,
    );
    for (let missing = count - ready.length; missing > 0; missing--) this.spawn(memoryBytes);
  }

  /** Has every later attempt write its CPU profile. The list grows by the path of each that succeeds. */
  profileInto(folder: string): readonly string[] {
    this.profiling = { folder, written: [] };
    return this.profiling.written;
  }

  /** Loads a plugin in a child process, which can then serve that plugin's job. */
  async describe(
    pluginPath: string,
    memoryBytes = DEFAULT_SETTINGS.memoryBytes,
    circumstances: Circumstances = { params: {}, files: {}, now: Date.now() },
  ): Promise<JobShape> {
    const { loadTimeoutMs = DEFAULT_LOAD_TIMEOUT_MS } = this.options;
    const runner = this.acquire(pluginPath, undefined, memoryBytes);
    const timer = setTimeout(() => {
      const message = `the plugin was still loading after ${formatDuration(loadTimeoutMs)}`;
      runner.process.kill(failure('plugin-invalid', message, { hint: 'Move slow work into setup().' }));
    }, loadTimeoutMs);
    const reply = await runner.process.request<JobShape>({ kind: 'describe', pluginPath, circumstances });
    clearTimeout(timer);
    this.release(runner, reply.ok);
    if (reply.ok) return reply.result;
    throw MillraceError.from({ ...reply.failure, code: 'plugin-invalid' });
  }

  start(assignment: Assignment, listeners: AttemptListeners): RunningAttempt {
    const runner = this.acquire(assignment.pluginPath, assignment.jobId, assignment.plan.settings.memoryBytes);
    let last: TaskProgress | undefined;
    let killed = false;
    const outcome = this.execute(runner, assignment, listeners).then((reply) => {
      last = runner.process.progress;
      this.release(runner, reply.ok && !killed);
      return reply;
    });
    return {
      outcome,
      progress: () => last ?? runner.process.progress,
      kill: () => {
        killed = true;
        // Once this attempt has ended, the process may be running another.
        if (last === undefined) runner.process.abort();
      },
    };
  }

  /** Ends the processes that served a job. */
  retire(jobId: string): void {
    for (const runner of this.runners) {
      if (runner.jobId !== jobId) continue;
      if (runner.busy) runner.retired = true;
      else this.discard(runner);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const runner of this.runners) {
      if (runner.busy) runner.process.abort();
      else this.discard(runner);
    }
    await Promise.all(this.endings);
  }

  private async execute(runner: Runner, assignment: Assignment, listeners: AttemptListeners): Promise<TaskOutcome> {
    const { pluginPath, jobId, attemptId, kind, index } = assignment;
    const { profiling } = this;
    const profilePath = profiling && join(profiling.folder, `${jobId}-${attemptId}-${kind}-${index}.cpuprofile`);
    try {
      const lent = runner.files.lend(assignment.files);
      runner.copying = Promise.allSettled([lent]);
      const request = { kind: 'execute', assignment: { ...assignment, files: await lent }, profilePath } as const;
      const reply = await runner.process.request<TaskResult>(request, listeners);
      // Modules are loaded by the end of a process's first attempt, and it keeps them.
      const spoiled = runner.files.misuse() ?? (runner.hasRun ? undefined : changeOfCode(pluginPath));
      runner.hasRun = true;
      if (spoiled) return { ok: false, failure: spoiled };
      if (reply.ok && profilePath) profiling.written.push(profilePath);
      if (reply.ok || reply.failure.code !== 'plugin-invalid') return reply;
      return { ok: false, failure: lossOfBundle(pluginPath) ?? reply.failure };
    } catch (error) {
      return { ok: false, failure: toFailure(error) };
    }
  }

  private acquire(pluginPath: string, jobId: string | undefined, memoryBytes: number): Runner {
    for (const runner of this.idle()) if (!runner.process.usable) this.discard(runner);
    const fitting = this.idle().filter(({ process }) => process.memoryBytes === memoryBytes);
    const loaded = fitting.filter((runner) => runner.pluginPath === pluginPath);
    const runner =
      loaded.find((runner) => runner.jobId === jobId) ??
      loaded.find((runner) => runner.jobId === undefined) ??
      fitting.find((runner) => runner.pluginPath === undefined) ??
      this.spawn(memoryBytes);
    Object.assign(runner, { busy: true, pluginPath, jobId });
    this.mostBusy = Math.max(this.mostBusy, this.runners.size - this.idle().length);
    if (this.closed) runner.process.kill();
    return runner;
  }

  private release(runner: Runner, reusable: boolean): void {
    runner.busy = false;
    if (!reusable || runner.retired || this.closed) return this.discard(runner);
    this.runners.delete(runner);
    this.runners.add(runner);
    const used = this.idle().filter(({ pluginPath }) => pluginPath !== undefined);
    if (used.length > this.mostBusy + EXTRA_IDLE_PROCESSES) this.discard(used[0]);
  }

  private idle(): Runner[] {
    return [...this.runners].filter(({ busy }) => !busy);
  }

  private spawn(memoryBytes: number): Runner {
    const process = new RunnerProcess(memoryBytes, this.options.cwd);
    const runner: Runner = { process, busy: false, files: new SideFileCopies() };
    const ending = process.exited.then(async () => {
      await runner.copying;
      await runner.files.remove();
      this.endings.delete(ending);
    });
    this.endings.add(ending);
    this.runners.add(runner);
    return runner;
  }

  private discard(runner: Runner): void {
    this.runners.delete(runner);
    runner.process.kill();
  }
}
