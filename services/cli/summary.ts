import { describeFigures } from '../lib/calls/figures.js';
import type { StepSummary, Summary } from '../lib/job/summary.js';
import { counted, formatBytes, formatCount, formatDuration } from '../lib/job/units.js';
import { stepLabel } from './progress.js';
import { shorten, table } from './text.js';

const HOT_KEYS_SHOWN = 5;
const KEY_WIDTH = 40;
const OPERATOR_WIDTH = 40;
const ROUNDS_SHOWN = 8;

/** The closing summary. `output` is the folder as the user typed it, unless the result was printed instead. */
export function describeSummary(summary: Summary, output: string | undefined): string {
  const { name, tasks, attempts, outputs, badRecords, counters, steps, sampleRecords } = summary;
  // The command's own time. The job's would include however long it lay interrupted.
  const elapsed = formatDuration(performance.now());
  const written = `${counted(outputs.length, 'file')}, ${formatBytes(outputs.reduce((sum, { bytes }) => sum + bytes, 0))}`;
  const taskCounts = [`${formatCount(tasks.map)} map`, `${formatCount(tasks.reduce)} reduce`];
  if (summary.reusedTasks !== undefined) taskCounts.push(`${formatCount(summary.reusedTasks)} reused`);
  if (attempts.failed > 0) taskCounts.push(counted(attempts.failed, 'failed attempt'));
  if (attempts.backups > 0) taskCounts.push(counted(attempts.backups, 'backup'));

  const rows = [['tasks', taskCounts.join(', ')]];
  const finalRounds = new Map(steps.map(({ name, round }) => [name, round]));
  for (const step of steps) {
    const hidden = finalRounds.get(step.name)! + 1 - ROUNDS_SHOWN;
    if (step.round >= hidden) rows.push(...stepRows(step, steps.length > 1 ? stepLabel(step) : 'records'));
    else if (step.round === 0) rows.push([step.name, `(${counted(hidden, 'earlier round')} not shown)`]);
  }
  if (summary.localShare !== undefined) {
    const percent = Math.round(100 * summary.localShare);
    rows.push(['locality', `${percent}% of the shuffled and broadcast bytes were read locally`]);
  }
  rows.push(...counterRows(counters));
  for (const [service, figures] of Object.entries(summary.services ?? {})) {
    rows.push(['service', `${shorten(service, KEY_WIDTH)}: ${describeFigures(figures)}`]);
  }
  if (badRecords.count > 0) {
    const saved = output === undefined ? 'pass -o to save them' : `saved in ${placeOfBadRecords(summary, output)}`;
    rows.push(['bad records', `${formatCount(badRecords.count)} skipped; ${saved}`]);
  }
  if (sampleRecords !== undefined) rows.push(['sample', `only the first ${counted(sampleRecords, 'record')}`]);
  const isPipeline = steps.some(({ operators }) => operators);
  if (!isPipeline && steps[0].recordsIn > 0 && steps.at(-1)!.recordsOut === 0) {
    rows.push(['no output', 'map must call emit or write, and gets lines of text unless the job sets "input"']);
  }
  if (output !== undefined) rows.push(['output', `${output} (${written})`]);
  return [`${name} succeeded in ${elapsed}`, ...table(rows).map((line) => `  ${line}`)].join('\n');
}

/** For a plugin that moves blocks of lines, whose records and keys would mean nothing to the user. */
export function withoutRecords(summary: Summary): Summary {
  return { ...summary, steps: summary.steps.map((step) => ({ ...step, recordsIn: 0, recordsOut: 0, hotKeys: [] })) };
}

export function counterRows(counters: Record<string, number>): string[][] {
  const lines = table(
    Object.keys(counters)
      .toSorted()
      .map((name) => [name, formatCount(counters[name])]),
  );
  return lines.map((line, index) => [index === 0 ? 'counters' : '', line]);
}

function stepRows(step: StepSummary, label: string): string[][] {
  // Input that is read in blocks has no count of records.
  const bytesIn = formatBytes(step.bytesIn);
  const flow = [step.recordsIn > 0 ? `${formatCount(step.recordsIn)} in (${bytesIn})` : `${bytesIn} in`];
  if (step.shuffledBytes > 0) flow.push(`${formatBytes(step.shuffledBytes)} shuffled`);
  if (step.recordsOut > 0 || step.recordsIn > 0) flow.push(`${formatCount(step.recordsOut)} out`);
  const time = step.ms === undefined ? '' : `, in ${formatDuration(step.ms)}`;
  // A pipeline's stage is named after its first operator, which has a row of its own.
  const rows = [[step.operators?.length ? 'stage' : label, flow.join(', ') + time], ...operatorRows(step)];
  const hotKeys = step.hotKeys.filter(({ hot }) => hot).slice(0, HOT_KEYS_SHOWN);
  if (hotKeys.length > 0) {
    const listed = hotKeys.map(({ key, values }) => `${shorten(key, KEY_WIDTH)} (${formatCount(values)})`);
    rows.push(['hottest keys', listed.join(', ')]);
  }
  if (step.reducers > 1 && step.skew > 0) {
    rows.push(['skew', `the largest reduce task read ${step.skew.toFixed(1)} times the mean`]);
  }
  return rows;
}

function operatorRows({ operators = [] }: StepSummary): string[][] {
  const widthOf = (side: 'rowsIn' | 'rowsOut'): number =>
    Math.max(...operators.map((each) => formatCount(each[side]).length));
  const [inWidth, outWidth] = [widthOf('rowsIn'), widthOf('rowsOut')];
  const lines = table(
    operators.map(({ name, at, rowsIn, rowsOut }) => [
      shorten(name, OPERATOR_WIDTH),
      `${formatCount(rowsIn).padStart(inWidth)} in`,
      `${formatCount(rowsOut).padStart(outWidth)} out`,
      at,
    ]),
  );
  return lines.map((line) => ['', `  ${line}`]);
}

function placeOfBadRecords({ badRecords: { files } }: Summary, output: string): string {
  const more = files.length > 1 ? ` and ${counted(files.length - 1, 'more file')}` : '';
  return `${output.replace(/\/$/, '')}/${files[0]?.name ?? ''}${more}`;
}
