import type { Cluster } from '../client/cluster.js';
import { hasEnded, type JobStatus } from '../client/job-status.js';
import { withCluster } from '../client/remote.js';
import { formatFailure, MillraceError } from '../lib/job/failure.js';
import { counted, formatBytes, formatDuration } from '../lib/job/units.js';
import { enumWord } from '../lib/rpc/enum-word.js';
import type { Task } from '../lib/rpc/generated/mr/v1/jobs.js';
import { EXIT } from './exit.js';
import { DEFAULT_COORDINATOR, securityOf, type Flags } from './flags.js';
import { parseCommand, wrongCall, type CommandSyntax } from './parse.js';
import { phaseOf } from './progress.js';
import { counterRows } from './summary.js';
import { SYNTAX } from './syntax.js';
import { printJson, printLines, terminal } from './terminal.js';
import { oneLine, table } from './text.js';

const NOTICES_SHOWN = 10;

export function statusCommand(args: string[]): Promise<number> {
  return callCluster(SYNTAX.status, args, async (cluster, jobId, { json }) => {
    if (jobId === '') {
      const [jobs, workers] = await Promise.all([cluster.jobs(), cluster.workers()]);
      if (json) return printJson({ jobs, workers });
      const slots = workers.reduce((sum, worker) => sum + worker.slots, 0);
      terminal.log('info', `${counted(workers.length, 'worker')} with ${counted(slots, 'slot')}`);
      if (jobs.length === 0) terminal.log('info', 'no jobs');
      else printLines(table([['JOB', 'NAME', 'STATE', 'PROGRESS', 'STARTED', 'TIME', 'OUTPUT'], ...jobs.map(jobRow)]));
      return;
    }
    const [job, tasks] = await Promise.all([cluster.status(jobId), cluster.tasks(jobId)]);
    if (json) printJson({ ...job, tasks: tasks.map(taskStatus) });
    else printLines(describeJob(job, tasks));
  });
}

export function cancelCommand(args: string[]): Promise<number> {
  return callCluster(SYNTAX.cancel, args, async (cluster, jobId) => {
    const { state } = await cluster.cancel(jobId);
    if (state === 'cancelled' || state === 'running') return terminal.log('info', `job ${jobId} is cancelled`);
    const reason = state === 'publishing' ? 'its result is being published' : `it has already ${state}`;
    throw new MillraceError('refused', `job ${jobId} cannot be cancelled: ${reason}`);
  });
}

export function logsCommand(args: string[]): Promise<number> {
  return callCluster(SYNTAX.logs, args, async (cluster, jobId, { attempt, json }) => {
    const logs = await cluster.logs(jobId, attempt);
    if (json) return printJson({ logs });
    if (logs.length === 0) terminal.log('info', 'nothing was printed');
    for (const { task, attemptId, workerId, text, droppedBytes } of logs) {
      const dropped = droppedBytes > 0 ? `, without its first ${formatBytes(droppedBytes)}` : '';
      printLines([oneLine(`--- ${task}, attempt #${attemptId} on ${workerId}${dropped}`), text.replace(/\n$/, '')]);
    }
  });
}

async function callCluster(
  syntax: CommandSyntax,
  args: string[],
  work: (cluster: Cluster, jobId: string, flags: Flags) => Promise<void>,
): Promise<number> {
  const { operands, flags } = parseCommand(syntax, args);
  const [jobId = '', extra] = operands;
  if (extra !== undefined) throw wrongCall(`unexpected argument '${extra}'`, `mr ${syntax.name}`);
  if (jobId === '' && syntax !== SYNTAX.status)
    throw wrongCall('name a job; `mr status` lists them', `mr ${syntax.name}`);
  const { coordinator = DEFAULT_COORDINATOR } = flags;
  await withCluster({ ...securityOf(flags), coordinator, log: terminal.log }, (cluster) => work(cluster, jobId, flags));
  return EXIT.success;
}

function jobRow(job: JobStatus): string[] {
  const started = `${job.startedAt.slice(0, 19)}Z`;
  return [job.job, job.name, job.state, progressOf(job), started, elapsedOf(job), job.output];
}

function describeJob(job: JobStatus, tasks: Task[]): string[] {
  const { attempts, failure } = job;
  const facts = table([
    ['job', `${job.job} (${job.name})`],
    ['state', `${job.state} ${hasEnded(job) ? 'after' : 'for'} ${elapsedOf(job)}`],
    ['progress', progressOf(job)],
    ['attempts', `${attempts.total}, of which ${attempts.failed} failed and ${attempts.backups} were backups`],
    ['output', job.output],
    ...counterRows(job.counters),
  ]);
  const problem = failure ? ['', `${hasEnded(job) ? 'error' : 'last failure'}: ${formatFailure(failure)}`] : [];
  const rows = tasks.map(taskStatus).map(({ step, kind, index, state, worker, attempts, ageMs, inputs }) => {
    const input = inputs.length > 1 ? `${inputs[0]} and ${inputs.length - 1} more` : (inputs[0] ?? '');
    return [
      step,
      `${kind} ${index}`,
      state,
      worker || '-',
      String(attempts),
      attempts > 0 ? formatDuration(ageMs) : '-',
      input,
    ];
  });
  const heading = ['STEP', 'TASK', 'STATE', 'WORKER', 'ATTEMPTS', 'AGE', 'INPUT'];
  const notices = table(job.notices.slice(-NOTICES_SHOWN).map(({ at, message }) => [`${at.slice(0, 19)}Z`, message]));
  return [
    ...facts,
    ...(notices.length > 0 ? ['', ...notices] : []),
    ...problem,
    ...(rows.length > 0 ? ['', ...table([heading, ...rows])] : []),
  ];
}

type TaskStatus = Pick<Task, 'step' | 'index' | 'attempts' | 'ageMs' | 'inputs'> &
  Record<'kind' | 'state' | 'worker', string>;

function taskStatus({ step, kind, index, state, workerId, attempts, ageMs, inputs }: Task): TaskStatus {
  return { step, kind: enumWord(kind), index, state: enumWord(state), worker: workerId, attempts, ageMs, inputs };
}

function progressOf(job: JobStatus): string {
  const phase = phaseOf(job);
  return phase ? `${phase.label} ${phase.stage.accepted}/${phase.stage.tasks}` : 'waiting for a worker';
}

function elapsedOf({ startedAt, finishedAt }: JobStatus): string {
  return formatDuration(Math.max(0, (finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt)));
}
