// One attempt's calls to one service: from an argument to its answer.
import { types } from 'node:util';
import { type AnswerKey, answerKey } from '../cache/answers/answer-key.js';
import type { AnswerStore } from '../cache/answers/store.js';
import { decodeValue, encodeValue } from '../records/value-codec.js';
import { Batches } from './batches.js';
import { noFigures } from './figures.js';
import { makeCall } from './one-call.js';
import type { Calls, Gate, Permits } from './permits.js';
import { MAX_TIMER_MS, type Service } from './service.js';
import { noteRefusal, type Trouble } from './troubles.js';

const FIRST_BACKOFF_MS = 200;
const MAX_BACKOFF_MS = 30_000;
/** Of the errors and answers that cannot be stored, this many are kept for equal arguments. */
const MAX_UNSTORED = 10_000;

/** Stored answers are decoded for each record, so that none sees what another does to its own. */
type Outcome = { stored: Buffer } | { value: unknown } | { error: unknown };

interface Asker {
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

interface Question {
  argument: unknown;
  /** Absent for an argument whose contents cannot be compared. */
  key?: AnswerKey;
  askers: Asker[];
  failures: number;
}

export interface CallerHost {
  permits: Permits;
  /** Shows that the attempt is alive. */
  tick(): void;
  fail(service: Service, trouble: Trouble): void;
}

export class Caller implements Calls {
  readonly figures = noFigures();
  private readonly gate: Gate;
  private readonly batches: Batches<Question>;
  private readonly unanswered = new Map<AnswerKey | Question, Question>();
  private readonly unstored = new Map<AnswerKey, Outcome>();
  private readonly controllers = new Set<AbortController>();
  private readonly backoffs = new Set<NodeJS.Timeout>();
  /** Questions wait here until `begin`. */
  private early: Question[] = [];
  private store?: AnswerStore;
  private waitingSince?: number;
  private hasEnded = false;

  constructor(
    readonly service: Service,
    private readonly host: CallerHost,
  ) {
    this.gate = host.permits.gateFor(this);
    this.batches = new Batches(
      service.batch ?? 1,
      () => this.gate.inFlight > 0,
      () => {
        this.gate.admit();
        this.timeWait();
      },
    );
  }

  get ready(): number {
    return this.batches.ready;
  }

  get isIdle(): boolean {
    return this.unanswered.size === 0;
  }

  /** A call with no timeout may hang, and the records behind it must not pass for progress. */
  get mayHang(): boolean {
    return this.controllers.size > 0 && this.service.timeoutMs === undefined;
  }

  begin(store: AnswerStore): void {
    this.store = store;
    if (this.hasEnded) return;
    for (const question of this.early.splice(0)) this.recall(question, store);
  }

  request(argument: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const key = this.service.remember ? answerKey(argument) : unlessThrows(answerKey, argument);
      const asker = { resolve, reject };
      if (key !== undefined && this.share(key, asker)) return;
      const question: Question = { argument, key, askers: [asker], failures: 0 };
      this.unanswered.set(key ?? question, question);
      if (this.store === undefined) this.early.push(question);
      else this.recall(question, this.store);
    });
  }

  async startNext(): Promise<void> {
    const batch = this.batches.take();
    const controller = new AbortController();
    this.timeWait();
    this.figures.calls++;
    this.controllers.add(controller);
    const outcome = await makeCall(
      this.service,
      batch.map(({ argument }) => argument),
      controller,
    );
    this.controllers.delete(controller);
    if (this.hasEnded) return;
    this.host.tick();
    if (outcome.status === 'answered') await this.accept(batch, outcome.answers);
    else if (outcome.status === 'failed') this.retry(batch, outcome.error, outcome.retryAfterMs);
    else if (outcome.status === 'misshapen') this.host.fail(this.service, { kind: 'misshapen', ...outcome });
    else if (batch.length === 1) this.settle(batch[0], { error: outcome.error });
    else this.batches.putBack(batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1));
  }

  /** Adds the time since the last look to the figures, if calls were kept waiting. */
  timeWait(): void {
    const now = performance.now();
    this.figures.waitedMs += now - (this.waitingSince ?? now);
    this.waitingSince = this.batches.ready > 0 || this.backoffs.size > 0 ? now : undefined;
  }

  /** Stops the calls, and rejects all that is unanswered. */
  end(reason: unknown): void {
    this.hasEnded = true;
    this.batches.clear();
    for (const timer of this.backoffs) clearTimeout(timer);
    for (const controller of this.controllers) controller.abort(reason);
    for (const { askers } of this.unanswered.values()) for (const asker of askers) asker.reject(reason);
    this.unanswered.clear();
  }

  /** False if no equal argument has been seen, but for those whose answers are stored. */
  private share(key: AnswerKey, asker: Asker): boolean {
    const [asked, outcome] = [this.unanswered.get(key), this.unstored.get(key)];
    if (asked !== undefined) asked.askers.push(asker);
    else if (outcome !== undefined) tell(asker, outcome);
    else return false;
    this.figures.remembered++;
    return true;
  }

  private recall(question: Question, store: AnswerStore): void {
    const { key } = question;
    const take = (stored: Buffer | undefined): void => {
      if (this.hasEnded) return;
      if (stored === undefined) return this.batches.add(question);
      this.figures.remembered++;
      this.settle(question, { stored });
    };
    const failed = (error: unknown): void => this.host.fail(this.service, { kind: 'store', error });
    try {
      const found = key === undefined ? undefined : store.get(key);
      if (found === 'unsure') store.search(key!).then(take).catch(failed);
      else take(found);
    } catch (error) {
      failed(error);
    }
  }

  /** The call keeps its permit meanwhile, so no more answers than `concurrency` allows are ever at risk. */
  private async accept(batch: readonly Question[], answers: readonly unknown[]): Promise<void> {
    const outcomes = Array.from(answers, outcomeOf);
    const stored = outcomes.flatMap((outcome, place) => {
      const { key } = batch[place];
      return key !== undefined && 'stored' in outcome ? { key, answer: outcome.stored } : [];
    });
    try {
      if (stored.length > 0) await this.store!.put(stored);
    } catch (error) {
      return this.host.fail(this.service, { kind: 'store', error });
    }
    const unfit = this.service.remember ? outcomes.find((outcome) => 'unfit' in outcome) : undefined;
    if (unfit) return this.host.fail(this.service, { kind: 'unstorable', error: unfit.unfit });
    if (!this.hasEnded) for (const [place, question] of batch.entries()) this.settle(question, outcomes[place]);
  }

  private retry(batch: Question[], error: unknown, retryAfterMs: number): void {
    for (const question of batch) question.failures++;
    const { failures } = batch[0];
    if (failures > this.service.retries) return this.host.fail(this.service, { kind: 'down', error, failures });
    if (retryAfterMs > 0) this.gate.pause(retryAfterMs);
    const backoffMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (failures - 1)) * (1 - Math.random() / 2);
    const again = (): void => {
      this.backoffs.delete(timer);
      this.figures.retries++;
      this.batches.putBack(batch);
    };
    const timer = setTimeout(again, Math.min(MAX_TIMER_MS, Math.max(backoffMs, retryAfterMs)));
    this.backoffs.add(timer);
    this.timeWait();
  }

  private settle(question: Question, outcome: Outcome): void {
    const { key, askers } = question;
    this.unanswered.delete(key ?? question);
    if ('error' in outcome) noteRefusal(outcome.error);
    if (key !== undefined && !('stored' in outcome)) {
      if (this.unstored.size >= MAX_UNSTORED) this.unstored.delete(this.unstored.keys().next().value as AnswerKey);
      this.unstored.set(key, outcome);
    }
    for (const asker of askers) tell(asker, outcome);
  }
}

function outcomeOf(answer: unknown): Outcome | { value: unknown; unfit: unknown } {
  if (answer instanceof Error || types.isNativeError(answer)) return { error: answer };
  try {
    return { stored: encodeValue(answer) };
  } catch (unfit) {
    return { value: answer, unfit };
  }
}

function tell(asker: Asker, outcome: Outcome): void {
  if ('error' in outcome) asker.reject(outcome.error);
  else asker.resolve('stored' in outcome ? decodeValue(outcome.stored) : outcome.value);
}

function unlessThrows(keyOf: typeof answerKey, argument: unknown): AnswerKey | undefined {
  try {
    return keyOf(argument);
  } catch {
    return undefined;
  }
}
