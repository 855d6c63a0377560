// --overwrite-partitions: which of the old result's files stay, and whether the new ones can stand beside them.
import { posix } from 'node:path';
import { inspectTable, type StoredTable } from '../../lib/formats/writers/stored-table.js';
import type { StagedFile } from '../../lib/job/spec.js';
import type { PublishedFile } from '../../lib/job/summary.js';
import { tableOf } from '../../lib/job/table-schema.js';
import { joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Storage } from '../../lib/storage/storage.js';
import { foldersAbove, refusal } from './obstacles.js';

const PARALLEL_CALLS = 16;
const BAD_RECORDS = /^_bad-records\//;

/** What the files of one table have in common. Their compression may differ, as readers allow. */
interface Layout {
  table: string;
  format: string;
  partitionFields: string;
}

/** Its columns are absent unless it is a table with a header. */
type NewTable = Layout & { columns?: string[] };

export interface Divided {
  /** Those of the job's files that are published. */
  files: StagedFile[];
  kept: PublishedFile[];
  /** Both, by name, without the files of bad records. */
  outputs: PublishedFile[];
}

export class PartitionOverwrite {
  constructor(
    private readonly storage: Storage,
    private readonly output: string,
    private readonly staging: string,
  ) {}

  async divide(old: readonly PublishedFile[], staged: readonly StagedFile[]): Promise<Divided> {
    // A run with no rows leaves only empty files. Above partitions, they would keep other engines from reading those.
    const filled = new Set(staged.filter(({ empty }) => !empty).map(folderOf));
    const aboveOld = parentsOf(old);
    const files = staged.filter((file) => filled.has(folderOf(file)) || !aboveOld.has(folderOf(file)));
    const written = new Set(files.map(folderOf));
    const others = await this.stillStanding(old.filter((file) => !written.has(folderOf(file))));

    const results = files.filter(({ name }) => !BAD_RECORDS.test(name));
    const tables = await mapInParallel(samplesOf(results), PARALLEL_CALLS, async ({ file, ...layout }) => {
      const location = joinLocation(this.staging, file.staged);
      return { ...layout, columns: file.schema ? (await this.inspect(file, location)).columns : undefined };
    });
    const kept = await this.withoutEmptyParents(others, parentsOf(results), tables);
    await mapInParallel(samplesOf(kept), PARALLEL_CALLS, (sample) => this.assertFits(sample, tables));
    const outputs = [...kept, ...results].map(({ name, bytes, checksum }) => ({ name, bytes, checksum }));
    return { files, kept, outputs: outputs.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name)) };
  }

  /** People drop old partitions by removing their folders, so a missing file only leaves the list. */
  private async stillStanding(files: PublishedFile[]): Promise<PublishedFile[]> {
    const entries = await mapInParallel(files, PARALLEL_CALLS, (file) => this.storage.stat(this.locationOf(file)));
    return files.filter(({ bytes }, index) => {
      const entry = entries[index];
      if (entry === undefined || (entry.bytes === bytes && !entry.isFolder)) return entry !== undefined;
      const hint = 'Remove its folder, or have the job write that folder again.';
      throw refusal(`${entry.location} has changed since it was published, so it cannot be kept`, hint);
    });
  }

  /** Leaves out the empty files that a run with no rows, or the first release, left above the job's folders. */
  private async withoutEmptyParents(
    files: PublishedFile[],
    parents: ReadonlySet<string>,
    tables: readonly NewTable[],
  ): Promise<PublishedFile[]> {
    const isEmpty = await mapInParallel(files, PARALLEL_CALLS, async (file) => {
      if (!parents.has(folderOf(file))) return false;
      const { columns, hasRows } = await this.inspect(file);
      // The one line of a CSV file may be a record that the job wrote as text.
      const mayBeRecord = layoutOf(file.name).format !== 'parquet' && columns.length > 0;
      return !hasRows && (!mayBeRecord || tables.some((table) => table.columns !== undefined));
    });
    return files.filter((_, index) => !isEmpty[index]);
  }

  private async assertFits({ file, ...old }: Layout & { file: PublishedFile }, tables: NewTable[]): Promise<void> {
    const peers = peersOf(old, tables);
    const columns = peers.some((peer) => peer.columns) ? (await this.inspect(file)).columns : [];
    const differences = peers.map((peer) => layoutDifference(old, peer) ?? columnDifference(columns, peer.columns));
    if (peers.length === 0 || differences.includes(undefined)) return;
    throw refusal(
      `the job's schema differs from that of ${this.locationOf(file)}, which would be kept: ${differences[0]}`,
      `State the schema in the output's "columns" and "types", above all where a column may be null in every row.\n` +
        'To change it, write all folders again with --overwrite.',
    );
  }

  private inspect(file: PublishedFile, location = this.locationOf(file)): Promise<StoredTable> {
    return inspectTable({ path: this.locationOf(file), location, bytes: file.bytes, version: '' }, this.storage);
  }

  private locationOf({ name }: PublishedFile): string {
    return joinLocation(this.output, name);
  }
}

function folderOf({ name }: PublishedFile): string {
  return posix.dirname(name);
}

/** The folders above those that hold these files. */
function parentsOf(files: readonly PublishedFile[]): Set<string> {
  return new Set(files.map(folderOf).flatMap((folder) => (folder === '.' ? [] : ['.', ...foldersAbove(folder)])));
}

/** The largest file of each layout. In results of the first release, a file with no rows has columns of its own. */
function samplesOf<File extends PublishedFile>(files: readonly File[]): (Layout & { file: File })[] {
  const samples = new Map<string, Layout & { file: File }>();
  for (const file of files) {
    const layout = layoutOf(file.name);
    const key = JSON.stringify(layout);
    if (file.bytes > (samples.get(key)?.file.bytes ?? -1)) samples.set(key, { ...layout, file });
  }
  return [...samples.values()];
}

function layoutOf(name: string): Layout {
  const format = /\.(jsonl|csv|tsv|parquet)(\.gz|\.zst)?$/.exec(name)?.[1] ?? 'text';
  const partitionFields = Array.from(name.matchAll(/([^/=]*)=[^/]*\//g), ([, field]) => field).join(', ');
  return { table: tableOf(name), format, partitionFields };
}

/** An old table must be like one of these. Folders such as `2026-01-31` are partitions too, though they name no field. */
function peersOf(old: Layout, tables: readonly NewTable[]): NewTable[] {
  const same = tables.filter(({ table }) => table === old.table);
  const isPlainFolder = ({ table, partitionFields }: Layout): boolean => table !== '' && partitionFields === '';
  return same.length > 0 || !isPlainFolder(old) ? same : tables.filter(isPlainFolder);
}

function layoutDifference(old: Layout, next: Layout): string | undefined {
  if (old.format !== next.format) return `it is ${old.format}, and the job writes ${next.format}`;
  if (old.partitionFields === next.partitionFields) return undefined;
  return `it is partitioned by ${old.partitionFields || 'no field'}, and the job by ${next.partitionFields || 'no field'}`;
}

function columnDifference(old: readonly string[], next = old): string | undefined {
  for (let index = 0; index < Math.max(old.length, next.length); index++) {
    if (old[index] === next[index]) continue;
    return `column ${index + 1} is ${old[index] ?? 'absent'} there, and ${next[index] ?? 'absent'} in the job's files`;
  }
  return undefined;
}
