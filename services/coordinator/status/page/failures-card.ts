import type { Failure } from '../../../lib/job/failure.js';
import { counted, formatCount } from '../../../lib/job/units.js';
import type { FailureGroup, JobView } from '../view.js';
import { h, keyed, type Child } from './dom.js';
import { attemptChip, card, empty, logBlock, withoutCodes } from './parts.js';

export function failureText({ message, detail, hint }: Failure): Child {
  return [h('strong', withoutCodes(message)), detail && h('pre', withoutCodes(detail)), hint && h('p.note', hint)];
}

export function failuresCard({ job, timeline }: JobView): Child {
  const { failures, failedAttempts } = timeline;
  const unlisted = failures.reduce((left, { count }) => left - count, failedAttempts);
  const body = [
    failures.map((group) => failureGroup(job.jobId, group)),
    unlisted > 0 && empty(`Not listed here: ${counted(unlisted, 'more failed attempt')}, older or with rarer errors.`),
  ];
  return (
    (failures.length > 0 || unlisted > 0) &&
    card('failures', 'Failures', counted(job.failedAttempts, 'failed attempt'), body)
  );
}

function failureGroup(jobId: string, { failure, count, varies, attempts, log }: FailureGroup): HTMLElement {
  const more = count > attempts.length && h('span.note', `and ${formatCount(count - attempts.length)} more`);
  const chips = attempts.map((attempt) => attemptChip(jobId, attempt));
  return keyed(
    attempts[0].attemptId,
    h(
      'div.failure',
      h('p.chips', h('span.badge.failed', `${formatCount(count)} × ${failure.code}`), chips, more),
      failureText(failure),
      varies && empty('This is the first of them. Select another to see its own error.'),
      log && logBlock(log),
    ),
  );
}
