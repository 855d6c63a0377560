import { randomUUID } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { errorMessage, failure, toFailure, type Failure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { SPEC_VERSION, type JobShape } from '../lib/job/spec.js';
import { RpcError, type CoordinatorApi, type RpcStatus } from '../lib/rpc/api.js';
import type { GetReduceTaskRequest, Holding, Instruction } from '../lib/rpc/generated/mr/v1/mr.js';
import { Attempt, type Workplace } from './attempt.js';
import { Broadcasts } from './broadcasts.js';
import { Holdings } from './holdings.js';
import { Link } from './link.js';
import type { RunnerPool } from '../runner/pool.js';
import type { Scratch } from './scratch.js';
import { Peers, type Dial } from './shuffle/peers.js';
import type { Supplies } from './supplies.js';

const POLL_MS = 5000;
/** Reports that the coordinator has yet to answer, beyond which a slot waits for its own. */
const MAX_UNANSWERED = 32;
/** How long a draining worker tries to reach its coordinator. */
const HAND_BACK_MS = 3000;
/** Asking again would get the same answer. */
const REFUSALS: readonly RpcStatus[] = ['UNAUTHENTICATED', 'FAILED_PRECONDITION', 'INVALID_ARGUMENT', 'UNIMPLEMENTED'];

export interface OwnPlugin {
  path: string;
  digest: string;
  shape: JobShape;
}

export interface SupervisorOptions {
  workerId: string;
  coordinator: CoordinatorApi;
  /** The caller closes it, after `stop`. */
  pool: RunnerPool;
  slots: number;
  /** The supervisor touches only the folders of its jobs there, and adopts the segments that it finds in them. */
  scratch: Scratch;
  shipped: Supplies['shipped'];
  /** Of this worker's shuffle service. */
  address?: string;
  dial?: Dial;
  ownPlugin?: OwnPlugin;
  giveUpAfterMs?: number;
  /** Gets what plugins print. */
  onOutput?(bytes: Buffer): void;
  /** Called when a pass's files have been released, which may be the end of its job. */
  onPassEnded?(): void;
  log: Log;
}

/** Keeps a worker's slots busy with tasks from one coordinator. It runs no plugin code itself. */
export class Supervisor {
  private readonly place: Workplace;
  private readonly attempts = new Set<Attempt>();
  private readonly asking = new AbortController();
  private readonly standing = new AbortController();
  private running?: Promise<unknown>;
  private failure?: Failure;
  private hasLeft = false;

  constructor(private readonly options: SupervisorOptions) {
    const { coordinator, pool, log, giveUpAfterMs, onOutput, scratch } = options;
    const broadcasts = options.dial && new Broadcasts(scratch);
    setMaxListeners(0, this.asking.signal);
    this.place = {
      coordinator,
      pool,
      scratch,
      log,
      onOutput,
      link: new Link({ log, giveUpAfterMs, onGiveUp: (why) => this.end(why) }),
      holdings: new Holdings(scratch, (jobId) => {
        pool.retire(jobId);
        broadcasts?.forget(jobId);
      }),
      broadcasts,
      peers: new Peers(options.dial),
      shipped: options.shipped,
      ownPluginPath: options.ownPlugin?.path,
    };
  }

  /** Works until it is told to shut down, is drained or is stopped. Gives the reason, if that was a failure. */
  async run(): Promise<Failure | undefined> {
    const slots = Array.from({ length: this.options.slots }, () => this.repeat(this.fillSlot(), this.asking.signal));
    this.running = Promise.all([this.repeat(() => this.standBy(), this.standing.signal), ...slots]);
    await this.running;
    return this.failure;
  }

  /** Takes no more tasks, hands the running ones back, and ends `run`. */
  async drain(): Promise<void> {
    this.asking.abort();
    const deadline = setTimeout(() => this.end(), HAND_BACK_MS);
    for (const attempt of this.attempts) attempt.handBack();
    await Promise.all([...this.attempts].map(({ finished }) => finished));
    await this.standBy(true).catch(() => {});
    clearTimeout(deadline);
    this.end();
  }

  /** Kills what is running, ends `run`, and removes the worker's files. */
  async stop({ keepSegments }: { keepSegments: boolean }): Promise<void> {
    this.end();
    await this.running;
    await Promise.all([...this.attempts].map(({ finished }) => finished));
    this.place.peers.close();
    await this.place.holdings.close({ keepFiles: keepSegments });
  }

  private end(why?: Failure): void {
    if (this.standing.signal.aborted) return;
    this.failure = why;
    this.asking.abort();
    this.standing.abort();
    for (const attempt of this.attempts) attempt.abandon();
  }

  private async repeat(step: () => Promise<void>, signal: AbortSignal): Promise<void> {
    try {
      while (!signal.aborted) await step();
    } catch (error) {
      if (signal.aborted) return;
      this.end(isRefusal(error) ? failure('refused', errorMessage(error)) : toFailure(error));
    }
  }

  /** One slot's step. It asks for the kind of task that it last heard of. */
  private fillSlot(): () => Promise<void> {
    const { coordinator } = this.options;
    const { signal } = this.asking;
    let wantsMap = true;
    return async () => {
      const { instruction, task } = await this.ask(
        async (request) =>
          wantsMap ? coordinator.getMapTask(request, signal) : coordinator.getReduceTask(request, signal),
        signal,
      );
      if (instruction === 'INSTRUCTION_ASK_OTHER') wantsMap = !wantsMap;
      if (task === undefined || signal.aborted) return;
      const attempt = new Attempt(task, this.place);
      this.attempts.add(attempt);
      void attempt.finished.then(() => this.attempts.delete(attempt));
      await (this.attempts.size > this.options.slots + MAX_UNANSWERED ? attempt.finished : attempt.worked);
    };
  }

  /** The call that is always open, so that this worker's death shows at once even when every slot is busy. */
  private async standBy(leaving = false): Promise<void> {
    const { signal } = this.standing;
    // A call after the last would make this worker known again, and its end a death.
    if (this.hasLeft) return void (await once(signal, 'abort'));
    this.hasLeft = leaving;
    const { release } = await this.ask((request) => {
      const standby = { holdings: this.place.holdings.list(), leaving: this.hasLeft };
      return this.options.coordinator.getMapTask({ ...request, standby }, signal);
    }, signal);
    await Promise.all(release.map((holding) => this.release(holding)));
  }

  private async release(holding: Holding): Promise<void> {
    const { jobId, pass } = holding;
    // The loop also meets an attempt that was still on its way here when the pass ended.
    for (const attempt of this.attempts) {
      if (attempt.task.jobId !== jobId || attempt.task.pass !== pass) continue;
      attempt.abandon();
      await attempt.finished;
    }
    await this.place.holdings.release(holding).catch((error) => {
      this.options.log('warn', `cannot keep or remove the scratch files of job ${jobId}: ${errorMessage(error)}`);
    });
    this.options.onPassEnded?.();
  }

  /** Every try has the same request id, so an answer that was lost on the way costs no attempt. */
  private async ask<Reply extends { instruction: Instruction; failure?: Failure }>(
    call: (request: GetReduceTaskRequest) => Promise<Reply>,
    signal: AbortSignal,
  ): Promise<Reply> {
    const { workerId, address = '', slots, ownPlugin } = this.options;
    const pluginShapeJson = ownPlugin ? JSON.stringify(ownPlugin.shape) : '';
    const worker = {
      address,
      slots,
      pluginDigest: ownPlugin?.digest ?? '',
      pluginShapeJson,
      planVersion: SPEC_VERSION,
    };
    const request = { workerId, waitMs: POLL_MS, requestId: randomUUID(), worker };
    const mayPass = (error: unknown): boolean => error instanceof RpcError && !isRefusal(error);
    const reply = await this.place.link.persist(() => call(request), signal, mayPass);
    if (reply.instruction === 'INSTRUCTION_SHUT_DOWN') this.end(reply.failure);
    return reply;
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof RpcError && REFUSALS.includes(error.status);
}
