// What an output folder already holds, and whether a job may replace it.
import { unbatched } from '../../lib/job/file-batch.js';
import type { JobSpec } from '../../lib/job/spec.js';
import { SUMMARY_VERSION, type Summary } from '../../lib/job/summary.js';
import { isS3, joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Entry, Storage } from '../../lib/storage/storage.js';
import { inTheWay, isResultName, refusal, SUCCESS_NAME } from './obstacles.js';
import { STAGING_NAME } from './staging.js';

const OUTPUT_NAME = /^mr-out-\d+(\.(jsonl|csv|tsv|parquet))?(\.gz|\.zst)?$/;
const PARALLEL_CALLS = 16;

export interface OldResult {
  /** Of its files, those of bad records included. */
  names: string[];
  /** Absent in Hadoop's layout. */
  summary?: Summary;
}

/** Refuses a job that could not be published, before it has done or changed anything. */
export async function checkOutput(storage: Storage, spec: JobSpec): Promise<void> {
  const { location, layout, overwritePartitions } = spec.output;
  // In S3 an object of that name is no obstacle, and a policy that grants only what is under it hides it.
  const folder = isS3(location) ? undefined : await storage.stat(location);
  if (folder?.isFolder === false)
    throw refusal(`the output ${location} is a file, not a folder`, 'Choose another output.');

  const entries = await storage.list(location);
  if (folder === undefined && entries.length === 0) return;
  const holdsOnlyStaging = entries.length === 1 && entries[0].name === STAGING_NAME;
  if (layout === 'hadoop' && !holdsOnlyStaging) {
    throw refusal(`the output folder ${location} already exists`, 'Remove it, or choose another.');
  }

  const old = await readOldResult(storage, spec);
  if (old !== undefined) return assertSparesInputs(storage, spec, old);
  const lookalike = entries.find(({ name }) => OUTPUT_NAME.test(name));
  if (lookalike) throw inTheWay(lookalike.location);
  if (overwritePartitions) await assertNoUnlistedPartitions(storage, location, entries);
}

/** The result in the folder, if there is one. It is refused unless the job may replace it. */
export async function readOldResult(storage: Storage, spec: JobSpec): Promise<OldResult | undefined> {
  const { location, overwrite, overwritePartitions } = spec.output;
  const marker = joinLocation(location, SUCCESS_NAME);
  const contents = await storage.readWhole(marker);
  if (contents === undefined) return undefined;
  const old = parseSummary(contents);
  if (!overwrite && !overwritePartitions) assertIsUpdate(spec, old?.summary);
  if (old !== undefined) return old;
  // In Hadoop's layout the marker is empty, and only the names tell.
  if (contents.length === 0 && !overwritePartitions) {
    return { names: (await storage.list(location)).filter(isHadoopPart).map(({ name }) => name) };
  }
  throw refusal(
    `cannot tell which files belong to the result in ${location}: ${marker} is not a summary that this release can read`,
    'Remove that result yourself, or choose another folder.',
  );
}

function assertIsUpdate({ name, origin, output, settings }: JobSpec, old: Summary | undefined): void {
  const hint = 'Pass --overwrite to replace it, or choose another folder.';
  if (!settings.incremental || old === undefined) throw refusal(`${output.location} already holds a result`, hint);
  // There is no origin in a summary of the first release, for a bundled plugin, or where the workers bring the plugin.
  if (old.name === name && (old.origin === undefined || origin === undefined || old.origin === origin)) return;
  const plugin = old.name === name ? `one that is also called "${name}"` : JSON.stringify(old.name);
  throw refusal(`${output.location} holds the result of another plugin, ${plugin}`, hint);
}

async function assertSparesInputs(storage: Storage, { output, inputs }: JobSpec, old: OldResult): Promise<void> {
  const identify = (locations: string[]): Promise<(string | undefined)[]> =>
    mapInParallel(locations, PARALLEL_CALLS, (location) => storage.identify(location));
  const doomed = new Set(
    await identify([SUCCESS_NAME, ...old.names].map((name) => joinLocation(output.location, name))),
  );
  doomed.delete(undefined);
  const entries = Object.values(inputs).flat();
  // A few at a time, as an entry may be a batch of many files.
  for (let at = 0; at < entries.length; at += PARALLEL_CALLS) {
    const files = [...unbatched(entries.slice(at, at + PARALLEL_CALLS))];
    const index = (await identify(files.map(({ location }) => location))).findIndex((identity) => doomed.has(identity));
    if (index < 0) continue;
    const message = `overwriting ${output.location} would remove the input ${files[index].path}`;
    throw refusal(message, 'Choose another output folder.');
  }
}

/** With the old summary lost, the new one would leave these out, and whoever trusts it would miss their rows. */
async function assertNoUnlistedPartitions(storage: Storage, output: string, top: Entry[]): Promise<void> {
  for (let level = top; level.length > 0;) {
    const unlisted = level.find(({ name }) => OUTPUT_NAME.test(name));
    if (unlisted) {
      throw refusal(
        `${output} holds output files such as ${unlisted.location}, but no ${SUCCESS_NAME} that lists what is to be kept`,
        'If a job was interrupted there, run it again to finish it. Otherwise remove them, or choose another folder.',
      );
    }
    const folders = level.filter(({ isFolder, name }) => isFolder && !name.startsWith('.'));
    level = (await mapInParallel(folders, PARALLEL_CALLS, ({ location }) => storage.list(location))).flat();
  }
}

function isHadoopPart({ name, isFolder }: Entry): boolean {
  return !isFolder && /^part-(?:[mr]-)?\d{5}/.test(name);
}

function parseSummary(contents: Buffer): OldResult | undefined {
  try {
    const summary = JSON.parse(contents.toString()) as Summary;
    const names = [...summary.outputs, ...summary.badRecords.files].map(({ name }) => name);
    return summary.version === SUMMARY_VERSION && names.every(isResultName) ? { names, summary } : undefined;
  } catch {
    return undefined;
  }
}
