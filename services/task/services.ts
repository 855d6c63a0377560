// Lets a plugin's services make calls while an attempt runs.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Allot } from '../lib/calls/allotments.js';
import { hostSlot, type ServiceHost } from '../lib/calls/host.js';
import { localPermits } from '../lib/calls/local-permits.js';
import type { Service } from '../lib/calls/service.js';
import { Switchboard } from '../lib/calls/switchboard.js';
import type { Trouble } from '../lib/calls/troubles.js';
import { errorMessage, MillraceError, toFailure } from '../lib/job/failure.js';
import type { PassPlan, TaskResult } from '../lib/job/spec.js';
import { counted } from '../lib/job/units.js';
import { describeThrown } from './plugin-errors.js';
import type { ProgressBoard } from './progress-board.js';

const hosts = new AsyncLocalStorage<ServiceHost>();

/** What services need of a task. */
interface Caller {
  plan: PassPlan;
  scratch: string;
  board: ProgressBoard;
  allot?: Allot;
}

interface Ending {
  /** Aborts once the attempt is over. */
  signal: AbortSignal;
  /** Ends the attempt, whatever the plugin catches. */
  interrupt(fault: MillraceError): void;
}

/** Runs an attempt's `work`, and adds the figures of its calls to the result. */
export async function withServices(
  task: Caller,
  { signal, interrupt }: Ending,
  work: () => Promise<Partial<TaskResult>>,
): Promise<Partial<TaskResult>> {
  const { cache } = task.plan.settings;
  const permits = task.allot ? { allot: task.allot, release(): void {} } : localPermits();
  const switchboard: Switchboard = new Switchboard({
    allot: permits.allot,
    cache,
    scratch: task.scratch,
    tick: task.board.tick,
    fail(service, trouble) {
      const fault = faultOf(service, trouble, cache);
      interrupt(fault);
      switchboard.end(fault);
    },
  });
  signal.addEventListener('abort', () => switchboard.end(signal.reason));
  try {
    const result = await (task.allot ? asOnlyAttempt : amongAttempts)(switchboard, work);
    const tallies = switchboard.tallies();
    return Object.keys(tallies).length === 0 ? result : { ...result, tallies: { ...result.tallies, ...tallies } };
  } finally {
    switchboard.end(new DOMException('a service was called after its task had ended', 'AbortError'));
    permits.release();
    await switchboard.close();
  }
}

/** A runner process has one attempt at a time, and is spared what following each promise would cost. */
function asOnlyAttempt<Result>(host: ServiceHost, work: () => Promise<Result>): Promise<Result> {
  hostSlot().current = () => host;
  return work();
}

function amongAttempts<Result>(host: ServiceHost, work: () => Promise<Result>): Promise<Result> {
  hostSlot().current = () => hosts.getStore();
  return hosts.run(host, work);
}

export function faultOf({ name, remember }: Service, trouble: Trouble, cache: string | undefined): MillraceError {
  const service = `the service "${name}"`;
  switch (trouble.kind) {
    case 'down': {
      const unpaid = remember ? 'The answers so far are remembered.' : 'With "remember: true", none is paid for twice.';
      return new MillraceError('service-failed', `a call to ${service} failed ${counted(trouble.failures, 'time')}`, {
        detail: describeThrown(trouble.error),
        hint: `Run the same command once the service is back. ${unpaid}`,
      });
    }
    case 'misshapen':
      return new MillraceError('plugin-invalid', `the call of ${service} ${trouble.problem}`, {
        hint: 'With "batch", it must return one answer or Error for each argument, in their order.',
      });
    case 'unstorable':
      return new MillraceError(
        'plugin-invalid',
        `${service} cannot remember an answer: ${errorMessage(trouble.error)}`,
      );
    case 'namesake':
      return new MillraceError('plugin-invalid', `two services are named "${name}"`, {
        hint: 'Give each a name of its own, and define it once, outside the function that calls it.',
      });
    case 'store': {
      const failure = toFailure(trouble.error);
      if (!remember || cache === undefined) return MillraceError.from(failure);
      const message = `cannot keep the answers of ${service} in ${cache}: ${failure.message}`;
      return MillraceError.from({ ...failure, message, hint: failure.hint || 'Choose another place with --cache.' });
    }
  }
}
