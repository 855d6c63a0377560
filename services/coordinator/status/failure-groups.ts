import type { Failure } from '../../lib/job/failure.js';
import type { AttemptRef, FailureGroup } from './view.js';

const GROUPS_SHOWN = 20;
const GROUPS_COUNTED = 1000;
const ATTEMPTS_PER_GROUP = 12;

/** Sorts failed attempts by the fault behind them. */
export class FailureGroups {
  private readonly groups = new Map<string, FailureGroup>();

  add(attempt: AttemptRef, failure: Failure): void {
    const key = `${failure.code} ${faultOf(failure)}`;
    const group = this.groups.get(key) ?? { failure, count: 0, varies: false, attempts: [] };
    if (this.groups.size < GROUPS_COUNTED) this.groups.set(key, group);
    group.count += 1;
    group.varies ||= failure.message !== group.failure.message || failure.detail !== group.failure.detail;
    if (group.attempts.length < ATTEMPTS_PER_GROUP) group.attempts.push(attempt);
  }

  largest(): FailureGroup[] {
    return [...this.groups.values()].sort((a, b) => b.count - a.count).slice(0, GROUPS_SHOWN);
  }
}

/** An error's text often names the record, so one faulty line has many texts, but one stack. */
function faultOf({ code, message, detail }: Failure): string {
  const frames = detail.match(/^\s*at .*/gm);
  if (frames) return frames.join();
  // What was thrown has no stack, so only the function that threw it is known.
  if (code === 'plugin-error') return message.replace(/ (on|in) .*/s, '');
  return message.replace(/"[^"]*"|'[^']*'|\S*\d\S*/g, '');
}
