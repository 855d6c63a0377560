import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { figuresOf } from '../../lib/calls/figures.js';
import type { ServiceFigures } from '../../lib/job/summary.js';
import { localShareOf } from '../../lib/job/local-share.js';
import type { JobApi } from '../../lib/rpc/api.js';
import { enumWord } from '../../lib/rpc/enum-word.js';
import type { Job, Stage, Worker } from '../../lib/rpc/generated/mr/v1/jobs.js';
import { passFraction } from './pass-fraction.js';

/** Each job is a set of series, so only live jobs and this many ended ones are exported. */
const ENDED_JOBS = 20;
const STATES = ['running', 'publishing', 'succeeded', 'failed', 'cancelled'];
const STAGES = ['map', 'reduce'] as const;

type Sample = [value: number, labels?: Record<string, string>];
type AddGauge = (name: string, help: string, samples: Sample[]) => void;

const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

const sum = <T>(items: T[], of: (item: T) => number): number => items.reduce((total, item) => total + of(item), 0);
const isLive = (job: Job): boolean => job.endedAtMs === 0;
const stagesOf = (job: Job, stage: (typeof STAGES)[number]): Stage[] => job.passes.flatMap((pass) => pass[stage] ?? []);

export async function renderMetrics(api: JobApi): Promise<{ type: string; body: string }> {
  const [{ jobs }, { workers }] = await Promise.all([api.listJobs({}), api.listWorkers({})]);
  const registry = Registry.merge([processRegistry]);
  const add: AddGauge = (name, help, samples) => {
    const labelNames = Object.keys(samples[0]?.[1] ?? {});
    const gauge = new Gauge({ name: `millrace_${name}`, help, labelNames, registers: [registry] });
    if (samples.length === 0) gauge.remove();
    for (const [value, labels = {}] of samples) gauge.set(labels, value);
  };
  addClusterGauges(add, jobs, workers);
  addJobGauges(add, [...jobs.filter(isLive), ...jobs.filter((job) => !isLive(job)).slice(0, ENDED_JOBS)]);
  return { type: registry.contentType, body: await registry.metrics() };
}

function addClusterGauges(add: AddGauge, jobs: Job[], workers: Worker[]): void {
  const jobsByState = STATES.map((state): Sample => [
    jobs.filter((job) => enumWord(job.state) === state).length,
    { state },
  ]);
  const tasks = STAGES.flatMap((stage): Sample[] => {
    const stages = jobs.filter(isLive).flatMap((job) => stagesOf(job, stage));
    return [
      [sum(stages, ({ tasks, accepted, running }) => tasks - accepted - running), { stage, state: 'pending' }],
      [sum(stages, ({ running }) => running), { stage, state: 'running' }],
      [sum(stages, ({ accepted }) => accepted), { stage, state: 'accepted' }],
    ];
  });
  add('jobs', 'Jobs that the coordinator remembers.', jobsByState);
  add('tasks', 'Tasks of the live jobs.', tasks);
  add('workers', 'Connected workers.', [[workers.length]]);
  add('workers_set_aside', 'Workers that get no work for now.', [[sum(workers, ({ setAside }) => Number(setAside))]]);
  add('slots', 'Slots of all workers.', [[sum(workers, ({ slots }) => slots)]]);
  add('slots_busy', 'Slots that run an attempt.', [[sum(workers, ({ running }) => running)]]);
}

function addJobGauges(add: AddGauge, jobs: Job[]): void {
  const addPerJob = (name: string, help: string, samplesOf: (job: Job) => Sample[]): void => {
    const withId = (job: Job): Sample[] =>
      samplesOf(job).map(([value, labels]) => [value, { job_id: job.jobId, ...labels }]);
    add(`job_${name}`, help, jobs.flatMap(withId));
  };
  const traffic = (job: Job, unit: 'records' | 'bytes'): Sample[] =>
    STAGES.flatMap((stage) =>
      (['In', 'Out'] as const).map((direction): Sample => [
        sum(stagesOf(job, stage), ({ stats }) => stats?.[`${unit}${direction}`] ?? 0),
        { stage, direction: direction.toLowerCase() },
      ]),
    );
  addPerJob('info', 'The name and state of a job.', (job) => [[1, { name: job.name, state: enumWord(job.state) }]]);
  addPerJob('progress_ratio', 'How far its current step is.', (job) => [[passFraction(job)]]);
  addPerJob('duration_seconds', 'From its submission to its end, or to now.', (job) => [
    [((job.endedAtMs || Date.now()) - job.submittedAtMs) / 1000],
  ]);
  addPerJob('attempts', 'Attempts started.', (job) => [[job.attempts]]);
  addPerJob('failed_attempts', 'Attempts that failed.', (job) => [[job.failedAttempts]]);
  addPerJob('backup_attempts', 'Attempts started beside a straggler.', (job) => [[job.backupAttempts]]);
  addPerJob('bad_records', 'Records skipped.', (job) => [[job.badRecords]]);
  addPerJob('skew_ratio', 'The input of the largest reduce task over the mean, in its worst step.', (job) => [
    [Math.max(0, ...job.passes.map(({ skew }) => skew))],
  ]);
  addPerJob('local_ratio', 'The share of shuffled and broadcast bytes that were read locally.', (job) => {
    const share = localShareOf(job.tallies);
    return share === undefined ? [] : [[share]];
  });
  addPerJob('records', 'Records into and out of accepted attempts.', (job) => traffic(job, 'records'));
  addPerJob('bytes', 'Bytes into and out of accepted attempts.', (job) => traffic(job, 'bytes'));
  const perService =
    (figure: keyof ServiceFigures, unit = 1) =>
    (job: Job): Sample[] =>
      Object.entries(figuresOf(job.tallies)).map(([service, figures]) => [figures[figure] / unit, { service }]);
  addPerJob('service_calls', 'Calls made to a service, retries among them.', perService('calls'));
  addPerJob('service_remembered', 'Answers that took no call.', perService('remembered'));
  addPerJob('service_retries', 'Calls that were tried again.', perService('retries'));
  addPerJob('service_wait_seconds', 'How long calls waited, added up over tasks.', perService('waitedMs', 1000));
  addPerJob('counter', "The plugin's own counters.", (job) =>
    Object.entries(job.counters).map(([counter, total]) => [total, { counter }]),
  );
}
