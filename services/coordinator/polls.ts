import type { Failure } from '../lib/job/failure.js';
import type * as mr from '../lib/rpc/generated/mr/v1/mr.js';
import { mapTaskOf, reduceTaskOf } from './assignments.js';
import type { Driver, Observer } from './driver.js';
import { toRpcError } from './refusals.js';
import { readGreeting } from './requests.js';
import type { Keeper } from './reuse/keeper.js';
import type { Change } from './scheduler/facts.js';
import { hasWork } from './scheduler/offers.js';
import { isSettled, newestJob } from './scheduler/queries.js';
import { Refusal } from './scheduler/refusal.js';
import type { Attempt, CallKind } from './scheduler/state.js';
import type { Standbys } from './standbys.js';
import { Waiters } from './waiters.js';

const GOODBYE_MS = 2000;

type Reply<Task> = { instruction: mr.Instruction; task?: Task; failure?: Failure };

interface Poll {
  kind: CallKind;
  workerId: string;
  requestId: string;
  answer?: { attempt: Attempt; task: mr.MapTask | mr.ReduceTask } | 'ask-other' | Refusal;
}

/** The Get calls, which are long polls for work. */
export class Polls implements Observer {
  private readonly idleSlots: Waiters<Poll>;
  private dispatching = false;

  constructor(
    private readonly driver: Driver,
    private readonly standbys: Standbys,
    private readonly keeper: Keeper,
    private readonly singleJob: boolean,
  ) {
    this.idleSlots = new Waiters(driver.clock);
  }

  async getMapTask(request: mr.GetMapTaskRequest, signal?: AbortSignal): Promise<mr.GetMapTaskResponse> {
    const { workerId, standby } = request;
    if (!standby) return { ...(await this.poll<mr.MapTask>('map', request, signal)), release: [] };
    const limits = { timeoutMs: this.greet(request), signal };
    return this.standbys.standBy(workerId, standby, limits, () => this.idleReply<mr.MapTask>(workerId));
  }

  getReduceTask(request: mr.GetReduceTaskRequest, signal?: AbortSignal): Promise<mr.GetReduceTaskResponse> {
    return this.poll<mr.ReduceTask>('reduce', request, signal);
  }

  /** Waits, for a short while, until every known worker has been told to shut down. */
  async dismissWorkers(): Promise<void> {
    await this.driver.until(() => this.driver.state.workers.size === 0, { timeoutMs: GOODBYE_MS });
    // The last replies leave after the sync.
    if (!this.driver.isStopped) await this.driver.durable();
  }

  changed(changes: readonly Change[]): void {
    let mayHaveWork = false;
    for (const change of changes) {
      if (change.type === 'worker-changed' && change.changes.silent) {
        // A frozen worker's polls are still open, and must not be given the tasks that it has just lost.
        this.idleSlots.wake(({ workerId }) => workerId === change.workerId);
      } else if (change.type === 'output-released' && this.singleJob) this.stopped();
      mayHaveWork ||= change.type !== 'heartbeat' && change.type !== 'worker-changed';
    }
    if (mayHaveWork) this.dispatch();
  }

  ticked(): void {
    this.dispatch();
  }

  stopped(): void {
    this.idleSlots.wake();
  }

  private async poll<Task>(
    kind: CallKind,
    request: mr.GetReduceTaskRequest,
    signal?: AbortSignal,
  ): Promise<Reply<Task>> {
    const { workerId, requestId } = request;
    const timeoutMs = this.greet(request);
    const poll: Poll = { kind, workerId, requestId };
    if (!signal?.aborted && !this.ask(poll, false)) await this.idleSlots.wait(poll, { timeoutMs, signal });
    const { answer } = poll;
    if (answer === undefined) return this.driver.durable(this.idleReply(workerId));
    if (answer instanceof Refusal) throw toRpcError(answer);
    // This is a hint, which no crash could make harmful.
    if (answer === 'ask-other') return { instruction: 'INSTRUCTION_ASK_OTHER' };
    await this.driver.mayOffer(answer.attempt.task.stage);
    if (!signal?.aborted) return { instruction: 'INSTRUCTION_RUN', task: answer.task as Task };
    this.driver.handle({ type: 'offer-undelivered', attempt: answer.attempt });
    return { instruction: 'INSTRUCTION_NOTHING_NOW' };
  }

  /** Returns how long the call may wait. */
  private greet(request: mr.GetReduceTaskRequest): number {
    const greeting = readGreeting(request);
    this.driver.handle({ type: 'greet', ...greeting });
    return this.shutDownReply() ? 0 : greeting.waitMs;
  }

  private ask(poll: Poll, choosy: boolean): boolean {
    const { kind, workerId, requestId } = poll;
    const { state } = this.driver;
    const { offer } = this.driver.handle({ type: 'ask', kind, workerId, requestId, choosy });
    if (typeof offer !== 'object' || offer instanceof Refusal) poll.answer = offer;
    else {
      const attempt = offer.job.attempts.get(offer.attemptId)!;
      const task = (kind === 'map' ? mapTaskOf : reduceTaskOf)(state, attempt);
      poll.answer = { attempt, task: { ...task, reuse: this.keeper.reuseFor(attempt.task) } };
    }
    return offer !== undefined;
  }

  /** Offers work to the waiting slots: first where it fits best, then wherever it may run at all. */
  private dispatch(): void {
    if (this.dispatching) return;
    this.dispatching = true;
    try {
      for (const choosy of [true, false]) {
        for (const slot of this.idleSlots) {
          if (!hasWork(this.driver.state)) return;
          if (this.ask(slot.subject, choosy)) slot.wake();
        }
      }
    } finally {
      this.dispatching = false;
    }
  }

  private idleReply<Task>(workerId: string): Reply<Task> {
    const shutDown = this.shutDownReply();
    if (shutDown) this.driver.handle({ type: 'worker-dismissed', workerId });
    return shutDown ?? { instruction: 'INSTRUCTION_NOTHING_NOW' };
  }

  private shutDownReply(): Reply<never> | undefined {
    const job = this.singleJob ? newestJob(this.driver.state) : undefined;
    if (job?.phase.name !== 'ended' || !isSettled(job)) return undefined;
    const { ending } = job.phase;
    return {
      instruction: 'INSTRUCTION_SHUT_DOWN',
      failure: ending.outcome === 'succeeded' ? undefined : ending.failure,
    };
  }
}
