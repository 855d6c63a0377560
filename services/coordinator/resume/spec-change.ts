import { isDeepStrictEqual } from 'node:util';
import { unbatched } from '../../lib/job/file-batch.js';
import type { InputFile, JobSpec, Settings } from '../../lib/job/spec.js';

/** Each setting's flag, or null if it cannot change the result. A new setting does not compile until it is here. */
const SETTING_FLAGS: Record<keyof Settings, string | null> = {
  reducers: '--reducers',
  splitBytes: '--split-size',
  // It sets the spill points, and so how `combine` associates.
  memoryBytes: '--memory',
  maxBadRecords: '--max-bad-records',
  sampleRecords: '--sample',
  read: '--encoding, --delimiter or --skip-rows',
  incremental: '--incremental',
  until: '--until',
  values: 'the form of the result',
  cache: null,
  fresh: null,
  maxAttempts: null,
  stallMs: null,
};

/** What differs, such as "the plugin", so that the work done for `before` is of no use; undefined if nothing does. */
export function describeChange(before: JobSpec, asked: JobSpec): string | undefined {
  // The journal's spec has been through JSON, which drops undefined.
  const now = unlessAhead(before, JSON.parse(JSON.stringify(asked)) as JobSpec);
  const differingKeys = (a: object, b: object): string[] => {
    const [first, second] = [new Map(Object.entries(a)), new Map(Object.entries(b))];
    const keys = new Set([...first.keys(), ...second.keys()]);
    return [...keys].filter((key) => !isDeepStrictEqual(first.get(key), second.get(key)));
  };
  // With no plugin in the spec, the shape is the first worker's, and no part of the command.
  const isSamePlugin =
    before.plugin?.digest === now.plugin?.digest && (!now.plugin || isDeepStrictEqual(outline(before), outline(now)));

  const changes = [
    !isSamePlugin && 'the plugin',
    ...differingKeys(before.params, now.params).map((name) => `the parameter ${name}`),
    ...differingKeys(before.files, now.files).map((name) => `the side file ${name}`),
    differingKeys(before.inputs, now.inputs).length > 0 && changedInput(before, now),
    ...differingKeys(before.settings, now.settings).map((name) => SETTING_FLAGS[name as keyof Settings]),
    (before.output.location !== now.output.location || before.output.layout !== now.output.layout) && 'the output',
    before.output.overwritePartitions !== now.output.overwritePartitions && '--overwrite-partitions',
  ].filter((change) => typeof change === 'string');
  return changes.length > 0 ? new Intl.ListFormat('en-GB').format(changes) : undefined;
}

/** A plan that reads the checkpoints that the earlier run has saved is that run's plan, further on. */
function unlessAhead(before: JobSpec, now: JobSpec): JobSpec {
  const made = before.shape?.graph?.nodes.map(({ checkpoint }) => checkpoint) ?? [];
  const saved = (now.shape?.checkpoints ?? []).filter((used) => made.some((own) => isDeepStrictEqual(own, used)));
  const known = Object.entries(now.inputs).filter(([name]) => Object.hasOwn(before.inputs, name));
  if (saved.length === 0 || known.length + saved.length !== Object.keys(now.inputs).length) return now;
  // Their keys vouch for the inputs that they hide.
  return { ...now, shape: before.shape, inputs: { ...before.inputs, ...Object.fromEntries(known) } };
}

/** A pipeline that was built from `now` has other notes on each run, and goes on with those that it had. */
function outline({ shape }: JobSpec): unknown {
  return [shape?.steps, shape?.graph, shape?.usesNow ?? shape?.notes];
}

function changedInput(before: JobSpec, now: JobSpec): string | false {
  // The first release batched no files, and noted nothing of them.
  const pinOf = ({ detail, ...file }: InputFile): InputFile => (before.version === 1 ? file : { ...file, detail });
  const listsOf = ({ inputs }: JobSpec): Record<string, InputFile[]> =>
    Object.fromEntries(Object.entries(inputs).map(([name, files]) => [name, [...unbatched(files)].map(pinOf)]));
  if (isDeepStrictEqual(listsOf(before), listsOf(now))) return false;
  const filesOf = (spec: JobSpec): InputFile[] => Object.values(listsOf(spec)).flat();
  const earlier = new Map(filesOf(before).map((file) => [file.location, file]));
  const edited = filesOf(now).find(({ location, bytes, version }) => {
    const file = earlier.get(location);
    return file !== undefined && (file.bytes !== bytes || file.version !== version);
  });
  return edited ? `the input ${edited.path}` : 'the list of inputs';
}

/** The settings that can change a result, in a fixed order. */
export function resultSettings(settings: Settings): unknown[] {
  return Object.entries(SETTING_FLAGS).flatMap(([name, flag]) =>
    flag === null ? [] : [settings[name as keyof Settings] ?? null],
  );
}
