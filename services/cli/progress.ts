import { hasEnded, type JobStatus, type StageStatus } from '../client/job-status.js';
import { formatCount, formatDuration } from '../lib/job/units.js';
import { terminal } from './terminal.js';
import { oneLine } from './text.js';

const BAR_WIDTH = 20;
const REDRAW_MS = 200;
const PLAIN_LINE_MS = 5000;

interface Phase {
  label: string;
  stage: StageStatus;
}

/** Gives `work` a function to report progress to: a bar on a terminal, and plain lines elsewhere. */
export async function withProgress<T>(work: (onProgress: (status: JobStatus) => void) => Promise<T>): Promise<T> {
  const startedAtMs = Date.now();
  let latest: JobStatus | undefined;
  let printed = { label: '', text: '', atMs: 0 };

  const show = (): void => {
    const phase = latest && !hasEnded(latest) ? phaseOf(latest) : undefined;
    if (!latest || !phase) return terminal.setBar('');
    const text = describeProgress(latest, phase);
    const nowMs = Date.now();
    if (terminal.showsBar) {
      const seconds = Math.floor((nowMs - startedAtMs) / 1000);
      const elapsed = seconds > 0 ? `, ${formatDuration(seconds * 1000)}` : '';
      terminal.setBar(`${phase.label} ${bar(phase.stage.fraction)} ${text}${elapsed}`);
    } else if (phase.label !== printed.label || (text !== printed.text && nowMs - printed.atMs >= PLAIN_LINE_MS)) {
      printed = { label: phase.label, text, atMs: nowMs };
      terminal.log('info', `${phase.label}: ${text}`, { job: latest.job });
    }
  };

  const timer = setInterval(show, REDRAW_MS);
  let isOver = false;
  try {
    return await work((status) => {
      latest = status;
      if (!isOver) show();
    });
  } finally {
    isOver = true;
    clearInterval(timer);
    terminal.setBar('');
  }
}

/** The stage that the job is in, unless it is still waiting for its plugin. Of several, the first that is at work. */
export function phaseOf({ steps }: JobStatus): Phase | undefined {
  const step = steps.find(({ map, reduce }) => map.running + reduce.running > 0) ?? steps.at(-1);
  if (!step) return undefined;
  const kind = step.map.accepted < step.map.tasks || step.reduce.tasks === 0 ? 'map' : 'reduce';
  return { label: steps.length > 1 ? `${stepLabel(step)} ${kind}` : kind, stage: step[kind] };
}

export function stepLabel({ name, round }: { name: string; round: number }): string {
  return oneLine(round > 0 ? `${name} (round ${round + 1})` : name);
}

function describeProgress({ state, attempts }: JobStatus, { stage }: Phase): string {
  const parts = [
    // A task that has read all its input may still take long.
    `${Math.min(Math.floor(stage.fraction * 100), stage.accepted < stage.tasks ? 99 : 100)}%`,
    `${formatCount(stage.accepted)}/${formatCount(stage.tasks)} tasks`,
  ];
  if (stage.running > 0) parts.push(`${stage.running} running`);
  if (attempts.failed > 0) parts.push(`${formatCount(attempts.failed)} retried`);
  if (state === 'publishing') parts.push('publishing');
  return parts.join(', ');
}

function bar(fraction: number): string {
  return '█'.repeat(Math.floor(Math.min(1, fraction) * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
}
