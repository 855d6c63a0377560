// Makes one call, and says what became of it.
import { types } from 'node:util';
import { formatDuration } from '../job/units.js';
import { describeType } from '../records/refusals.js';
import type { Service } from './service.js';

export type CallOutcome =
  | { status: 'answered'; answers: readonly unknown[] }
  /** Some argument is at fault. */
  | { status: 'refused'; error: unknown }
  | { status: 'failed'; error: unknown; retryAfterMs: number }
  /** `call` has a bug, which another try would only pay for again. */
  | { status: 'misshapen'; problem: string };

/** Never rejects. A call that times out is given up, whether or not it heeds its signal. */
export async function makeCall(service: Service, batch: unknown[], controller: AbortController): Promise<CallOutcome> {
  const { timeoutMs } = service;
  const { length } = batch;
  let timer: NodeJS.Timeout | undefined;
  try {
    const returned = await new Promise((resolve, reject) => {
      const { signal } = controller;
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      if (timeoutMs !== undefined) {
        const timeOut = (): void =>
          controller.abort(new DOMException(`the call took more than ${formatDuration(timeoutMs)}`, 'TimeoutError'));
        timer = setTimeout(timeOut, timeoutMs);
      }
      Promise.resolve(service.call(service.batch === undefined ? batch[0] : batch, { signal })).then(resolve, reject);
    });
    if (service.batch === undefined) return { status: 'answered', answers: [returned] };
    const answers = types.isTypedArray(returned) ? [...returned] : returned;
    if (Array.isArray(answers) && answers.length === length) return { status: 'answered', answers };
    const given = Array.isArray(answers) ? `an array of ${answers.length}` : describeType(answers);
    return { status: 'misshapen', problem: `was given an array of ${length}, and returned ${given}` };
  } catch (error) {
    const { retryable, retryAfterMs } = Object(error) as { retryable?: unknown; retryAfterMs?: unknown };
    if (retryable === false) return { status: 'refused', error };
    const afterMs = Number(retryAfterMs);
    return { status: 'failed', error, retryAfterMs: afterMs > 0 && afterMs < Infinity ? afterMs : 0 };
  } finally {
    clearTimeout(timer);
  }
}
