import { formatBytes, formatDuration } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { JobView, TimelineAttempt } from '../view.js';
import { h, keyed, withAttributes, type Child } from './dom.js';
import { failureText } from './failures-card.js';
import { empty, link, logBlock } from './parts.js';

export function describeAttempt(attempt: TimelineAttempt): string {
  const role = attempt.backup ? 'backup' : attempt.redoes ? 'redo' : attempt.retry ? 'retry' : 'attempt';
  const outcome = `${enumWord(attempt.outcome)}, ${formatDuration(attempt.durationMs)}`;
  const remark = attempt.outputLost ? ' (output lost)' : attempt.straggler ? ' (straggler)' : '';
  return `${attempt.task}, ${role} #${attempt.attemptId}: ${outcome}${remark}`;
}

/** It floats above the page, so it is in view wherever it was opened from. */
export function attemptCard(view: JobView, attemptId: number): HTMLElement {
  const { job, timeline } = view;
  const attempt = timeline.attempts.find((candidate) => candidate.attemptId === attemptId);
  // The answer in hand may be about the attempt that was selected before.
  const details = view.details?.attemptId === attemptId ? view.details : undefined;
  const title = attempt ? describeAttempt(attempt) : `Attempt #${attemptId}`;
  const body =
    details?.exists === false
      ? empty('This job has no such attempt.')
      : [
          attempt ? factsOf(view, attempt) : details && empty('It is not among the attempts that the timeline shows.'),
          details?.failure && h('div.error', failureText(details.failure)),
          details?.log
            ? logBlock(details.log)
            : empty(details ? 'It has printed nothing.' : 'Its log is not loaded yet.'),
        ];
  const card = h('section.attempt', h('div.line', h('h2', title), link(h('a.chip', 'Close (Esc)'), job.jobId)), body);
  return keyed(attemptId, withAttributes(card, { role: 'dialog', 'aria-label': title, tabindex: '-1' }));
}

function factsOf({ job, timeline }: JobView, attempt: TimelineAttempt): Child {
  const { workerId, inputs, inputBytes, progress, redoes, outputLost } = attempt;
  const others = timeline.attempts
    .filter((other) => other !== attempt && other.pass === attempt.pass && other.task === attempt.task)
    .map((other) => link(h('a.chip', `#${other.attemptId} ${enumWord(other.outcome)}`), job.jobId, other.attemptId));
  const lossOn = (holder: string, sinceMs: number): string => {
    const isIt = ({ kind, workerId, atMs }: (typeof job.notices)[number]): boolean =>
      kind === 'output-lost' && workerId === holder && atMs >= sinceMs;
    return job.notices.find(isIt)?.message.replace(/^[^:]*/, '') ?? '.';
  };
  const lostAtMs = timeline.attempts.find((other) => other.attemptId === redoes?.attemptId)?.endedAtMs ?? 0;
  return [
    h(
      'p.note',
      ['On ', h('code', workerId)],
      inputs !== '' && [', reading ', h('code', inputs)],
      inputBytes !== undefined && `, with ${formatBytes(inputBytes)} of input`,
    ),
    progress?.activity && h('p', `Now at ${Math.floor(100 * progress.fraction)}%: `, h('code', progress.activity)),
    outputLost && h('p.alarm', `Its output was lost${lossOn(workerId, attempt.endedAtMs)}`),
    redoes &&
      h(
        'p',
        `It redoes #${redoes.attemptId}, whose output on ${redoes.workerId} was lost`,
        lossOn(redoes.workerId, lostAtMs),
      ),
    others.length > 0 && h('p.chips.note', 'Other attempts at this task', others),
  ];
}
