import { MillraceError } from '../lib/job/failure.js';
import type { JobSpec } from '../lib/job/spec.js';

const REDUCE_LOCALITY = 'spark.shuffle.reduceLocality.enabled';

export interface SparkSettings {
  master?: string;
  /** Each is NAME=VALUE. */
  conf: string[];
  scratch?: string;
}

/** The options of `spark-submit`. Refuses settings under which the job would not mean the same. */
export function submitArguments(spec: JobSpec, { master, conf, scratch }: SparkSettings): string[] {
  const { maxAttempts, incremental } = spec.settings;
  if (incremental) {
    throw new MillraceError('refused', '--incremental does not work on Spark, which keeps the map output to itself', {
      hint: 'Leave out the flag, or --engine spark.',
    });
  }
  const given = new Map(conf.map(splitSetting));
  const required = new Map([['spark.submit.deployMode', { value: 'client', why: 'mr itself plans and publishes' }]]);
  const { steps, graph } = spec.shape!;
  const withoutBackups = steps.find((step) => !step.backups);
  if (withoutBackups) {
    const why = `step "${withoutBackups.name}" says backups: false`;
    required.set('spark.speculation', { value: 'false', why });
  }
  if (graph?.nodes.some(({ backups }) => backups === false)) {
    required.set('spark.speculation', { value: 'false', why: "two attempts would run write.to's commit at once" });
  }
  if (spec.shape!.services) {
    required.set('spark.speculation', { value: 'false', why: 'a second attempt would pay for the same calls' });
    // With it, Spark would group the reduce tasks into lanes by host, and they could not tell whose turn it is.
    if (!given.has(REDUCE_LOCALITY)) given.set(REDUCE_LOCALITY, 'false');
  }
  for (const [name, { value, why }] of required) {
    if ((given.get(name) ?? value).toLowerCase() !== value) {
      throw new MillraceError('refused', `--conf ${name}=${given.get(name)} is not supported: ${why}`);
    }
    given.set(name, value);
  }

  const settings = new Map([
    ['spark.app.name', `millrace ${spec.name}`],
    ['spark.task.maxFailures', String(maxAttempts)],
    ...(scratch === undefined ? [] : [['spark.local.dir', scratch] as const]),
    ...given,
  ]);
  return [
    ...(master === undefined ? [] : ['--master', master]),
    ...[...settings].flatMap(([name, value]) => ['--conf', `${name}=${value}`]),
  ];
}

function splitSetting(setting: string): [string, string] {
  const match = /^([^=]+)=(.*)$/s.exec(setting);
  if (!match) throw new MillraceError('refused', `--conf ${setting} must be NAME=VALUE`);
  return [match[1], match[2]];
}
