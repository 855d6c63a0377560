// This is bundled into plugins, so it only describes a service. The task that runs makes the calls.
import { checkService, type Service } from './service.js';
import { hostSlot } from './host.js';

/** What a service's `call` is given after its argument. */
export interface CallContext {
  /** Aborted when the call times out, or its task ends. */
  readonly signal: AbortSignal;
}

/** What every service may set. */
export interface ServiceOptions {
  /** Names the service in reports, and its answers in the cache. Change it to start afresh. */
  name: string;
  /** Calls for the whole job, evenly spaced: `'20/s'`, `'600/m'` or `'1000/h'`. */
  rate?: `${number}/${'s' | 'm' | 'h'}` | (string & {});
  /** Calls in flight for the whole job. */
  concurrency?: number;
  /** How often a call that throws is tried again before the job fails; 8 by default. */
  retries?: number;
  /** How long one call may take: milliseconds, or text such as `'30s'`. */
  timeout?: number | string;
  /** Stores each answer in the cache before it is used, so that no later run pays for it again. */
  remember?: boolean;
}

/** A service that takes many arguments in one call. */
export interface BatchService<Argument, Answer> extends ServiceOptions {
  /** The most arguments in one call. */
  batch: number;
  /** Gives an answer for each argument, in order. An `Error` in an answer's place fails that record alone. */
  call(batch: Argument[], context: CallContext): PromiseLike<readonly (Answer | Error)[]> | readonly (Answer | Error)[];
}

/** A service that takes one argument in each call. */
export interface SingleService<Argument, Answer> extends ServiceOptions {
  batch?: undefined;
  /** An `Error` that is returned fails the record. One that is thrown is tried again. */
  call(argument: Argument, context: CallContext): PromiseLike<Answer | Error> | Answer | Error;
}

/**
 * Defines calls that are slow, limited or paid for. The function that it returns asks for one answer, from `mapAsync`
 * or a job's async `map`. Millrace batches the calls, paces them, tries them again and remembers their answers.
 */
export function defineService<Argument, Answer>(
  service: BatchService<Argument, Answer>,
): (argument: Argument) => Promise<Answer>;
export function defineService<Argument, Answer>(
  service: SingleService<Argument, Answer>,
): (argument: Argument) => Promise<Answer>;
export function defineService(options: unknown): (argument: unknown) => Promise<unknown> {
  const service: Service = checkService(options);
  const slot = hostSlot();
  slot.defined.set(service.name, service);
  return (argument) =>
    (slot.current() ?? slot.fallback)?.request(service, argument) ??
    Promise.reject(new Error(`the service "${service.name}" can be called only while a task runs, as in mapAsync`));
}
