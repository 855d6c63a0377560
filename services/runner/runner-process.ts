import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Allot, NO_PERMITS } from '../lib/calls/allotments.js';
import { errorMessage, type Failure, failure } from '../lib/job/failure.js';
import { packageFile } from '../lib/job/package-files.js';
import { HeapWatch, outOfMemory, residentLimitBytes } from './memory-limits.js';
import { ALLOCATOR_ENVIRONMENT, heapFlags } from './memory-settings.js';
import {
  MAIN_FD,
  type PermitsWanted,
  receive,
  type Reply,
  type Report,
  type Request,
  send,
  WATCHDOG_FD,
} from './messages.js';
import { killTree, TREE_OPTIONS } from './process-tree.js';
import type { TaskProgress } from '../task/progress-board.js';

/** Time for `teardown`, and for whatever listens to the attempt's signal. */
const ABORT_GRACE_MS = 500;
const MAX_UNCLAIMED_CHUNKS = 16;
const STARTING: TaskProgress = { ticks: 0, fraction: 0, activity: 'starting the task' };

export interface AttemptListeners {
  onOutput?: (bytes: Buffer) => void;
  /** Without it, a service's calls wait for ever. */
  allot?: Allot;
}

interface Pending extends AttemptListeners {
  resolve(reply: Reply): void;
}

/** One child process, as its parent sees it. It takes one request at a time, and none after one has failed. */
export class RunnerProcess {
  readonly exited: Promise<void>;
  progress = STARTING;
  private readonly child: ChildProcess;
  private pending?: Pending;
  /** Why the process is unfit for more work, once it is. */
  private verdict?: Failure;
  private gone = false;
  private heap = new HeapWatch();
  /** What the plugin printed while no attempt ran, such as while it loaded. The next attempt passes it on. */
  private unclaimed: Buffer[] = [];

  constructor(
    readonly memoryBytes: number,
    cwd: string | undefined,
  ) {
    this.child = spawn(process.execPath, [...heapFlags(memoryBytes), packageFile('dist', 'runner.js')], {
      cwd,
      // A plugin has no use for the token, and one that printed its environment would put it in a log.
      env: { ...ALLOCATOR_ENVIRONMENT, ...process.env, MR_TOKEN: undefined },
      // On Windows, a write to a plain pipe would wait behind the read that is always pending on it.
      stdio: ['ignore', 'pipe', 'pipe', 'overlapped', 'overlapped'],
      ...TREE_OPTIONS,
    });
    this.exited = new Promise<Failure | undefined>((resolve) => {
      this.child.on('exit', () => resolve(undefined));
      this.child.on('error', (error) => {
        resolve(failure('process-died', `cannot start a process for the plugin: ${errorMessage(error)}`));
      });
    }).then((cause) => this.onExit(cause));
    if (this.child.pid !== undefined) this.listen();
  }

  /** Whether a request would get an answer from the process, if only the failure that it has been keeping. */
  get usable(): boolean {
    return !this.gone || this.verdict?.code === 'plugin-error';
  }

  /** Never rejects. After a failure the process is gone by the time the promise resolves. */
  async request<Result>(request: Request, listeners: AttemptListeners = {}): Promise<Reply<Result>> {
    this.progress = STARTING;
    // A process that the plugin spawned may have printed such a report, and this one lived on.
    this.heap = new HeapWatch();
    const replied = new Promise<Reply>((resolve) => (this.pending = { resolve, ...listeners }));
    for (const bytes of this.unclaimed.splice(0)) this.onOutput(bytes);
    if (this.verdict === undefined && this.child.pid !== undefined) send(this.socket(MAIN_FD), request);
    const reply = await Promise.race([replied, this.exited]);
    if (reply?.ok) await letPipesDrain();
    this.pending = undefined;
    return (reply ?? { ok: false, failure: this.verdict }) as Reply<Result>;
  }

  /** Lets the running attempt clean up, and then ends the process. */
  abort(): void {
    if (this.verdict !== undefined || this.child.pid === undefined) return this.kill();
    this.verdict = failure('cancelled', 'the attempt was stopped');
    send<Request>(this.socket(MAIN_FD), { kind: 'abort' });
    const timer = setTimeout(() => this.kill(), ABORT_GRACE_MS);
    void this.exited.then(() => clearTimeout(timer));
  }

  kill(verdict = failure('cancelled', 'the attempt was stopped')): void {
    this.verdict ??= verdict;
    if (!this.gone) killTree(this.child);
  }

  private listen(): void {
    receive<Reply | PermitsWanted>(this.socket(MAIN_FD), (reply) => {
      if ('permits' in reply) void this.relay(reply);
      else if (reply.ok && this.verdict === undefined) this.pending?.resolve(reply);
      else this.kill(reply.ok ? undefined : reply.failure);
    });
    receive<Report>(this.socket(WATCHDOG_FD), ({ residentBytes, ...progress }) => {
      if (this.pending !== undefined) this.progress = progress;
      if (residentBytes > residentLimitBytes(this.memoryBytes)) {
        this.kill(outOfMemory(progress.activity, this.memoryBytes));
      }
    });
    this.socket(1).on('data', (bytes: Buffer) => this.onOutput(bytes));
    this.socket(2).on('data', (bytes: Buffer) => this.onOutput(this.heap.filter(bytes)));
    // A socket fails only because the process has died, and its exit says why.
    for (const stream of this.child.stdio) stream?.on('error', () => {});
  }

  private async relay({ id, permits }: PermitsWanted): Promise<void> {
    const reply = (await this.pending?.allot?.(permits)) ?? NO_PERMITS;
    if (!this.gone) send<Request>(this.socket(MAIN_FD), { kind: 'permits', id, reply });
  }

  private onOutput(bytes: Buffer): void {
    if (bytes.length === 0) return;
    if (this.pending?.onOutput !== undefined) this.pending.onOutput(bytes);
    else this.unclaimed = [...this.unclaimed.slice(1 - MAX_UNCLAIMED_CHUNKS), bytes];
  }

  private async onExit(cause: Failure | undefined): Promise<void> {
    killTree(this.child);
    this.gone = true;
    await letPipesDrain();
    this.verdict ??= cause ?? this.causeOfDeath();
    // A daemon that the plugin started may hold the other ends open for ever.
    for (const stream of this.child.stdio ?? []) stream?.destroy();
  }

  private causeOfDeath(): Failure {
    const { exitCode, signalCode } = this.child;
    const { activity } = this.progress;
    if (this.heap.isFull) return outOfMemory(activity, this.memoryBytes);
    const how = signalCode === null ? `exited with code ${exitCode}` : `was killed by ${signalCode}`;
    const lastSeen = this.progress === STARTING ? '' : ` (last seen in ${activity})`;
    const hint = signalCode === 'SIGKILL' ? 'If the machine ran out of memory, lower --slots or --memory.' : '';
    return failure('process-died', `the plugin's process ${how}${lastSeen}`, { hint });
  }

  private socket(fd: number): Duplex {
    return this.child.stdio[fd] as Duplex;
  }
}

/** The child writes synchronously, so all it has printed is in a pipe by now. This lets one whole poll phase read it. */
async function letPipesDrain(): Promise<void> {
  await nextTurn();
  await nextTurn();
}
