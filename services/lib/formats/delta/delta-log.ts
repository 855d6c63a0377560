// Replays a Delta table's log, as https://github.com/delta-io/delta/blob/master/PROTOCOL.md lays down.
import { unescape } from 'node:querystring';
import { errorMessage, MillraceError } from '../../job/failure.js';
import type { InputOptions } from '../../job/format-options.js';
import { BadRecord, DRAINED } from '../format.js';
import { type Found, inputFileOf, type Tree } from '../inputs/tree.js';
import { openSplit } from '../read.js';

const COMMIT = /^(\d{20})\.json$/;
/** In one part, in several with their count, or of the second kind, under a UUID. */
const CHECKPOINT = /^(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10})|(\.[\da-f-]{36}))?\.(?:parquet|json)$/;
const ACTIONS = ['add', 'metaData', 'protocol', 'sidecar'];

export interface AddedFile {
  /** A URI, mostly relative to the table. */
  path: string;
  size: number;
  partitionValues?: Record<string, string | null> | null;
  deletionVector?: object | null;
  /** JSON. */
  stats?: string | null;
}

export interface Snapshot {
  protocol: { minReaderVersion: number; readerFeatures?: string[] | null };
  metaData: { schemaString: string; partitionColumns?: string[]; configuration?: Record<string, string> | null };
  /** By decoded path. */
  files: Map<string, AddedFile>;
}

type Action = Partial<
  Omit<Snapshot, 'files'> & { add: AddedFile; remove: { path: string }; sidecar: { path: string } }
>;

/** The table's latest version. */
export async function readSnapshot(log: Found, tree: Tree): Promise<Snapshot> {
  const { checkpoint, commits } = latestSegment(log, await tree.children(log));
  const state: Partial<Snapshot> = {};
  const files = new Map<string, AddedFile>();
  const pending = [...checkpoint, ...commits];
  for (let part; (part = pending.shift());) {
    const added = new Set<string>();
    for await (const { add, remove, sidecar, protocol, metaData } of actionsIn(part, tree)) {
      state.protocol = protocol ?? state.protocol;
      state.metaData = metaData ?? state.metaData;
      if (add) {
        files.set(unescape(add.path), add);
        added.add(unescape(add.path));
      }
      // The actions of a commit have no order, and one that changes a file's deletion vector has both for it.
      if (remove && !added.has(unescape(remove.path)) && !checkpoint.includes(part))
        files.delete(unescape(remove.path));
      if (!sidecar) continue;
      const name = `_sidecars/${unescape(sidecar.path).split('/').at(-1)}`;
      pending.unshift((await tree.child(log, name)) ?? refuseLog(log, `it lacks ${name}`));
    }
  }
  const { protocol, metaData } = state;
  return protocol && metaData ? { protocol, metaData, files } : refuseLog(log, 'it has no protocol or no schema');
}

/** The files of the latest checkpoint that is whole, and the commits after it. */
function latestSegment(log: Found, children: Found[]): { checkpoint: Found[]; commits: Found[] } {
  const commits = new Map<number, Found>();
  const groups = new Map<string, Found[]>();
  let [checkpoint, version]: [Found[], number] = [[], -1];
  let latest = 0;
  for (const child of children) {
    const { name, bytes } = child.entry;
    if (COMMIT.test(name)) {
      commits.set(parseInt(name, 10), child);
      latest = Math.max(latest, parseInt(name, 10));
    }
    const [, number, partCount = '1', id] = CHECKPOINT.exec(name) ?? [];
    if (number === undefined || bytes === 0) continue;
    const key = [number, partCount, id].join();
    const parts = [...(groups.get(key) ?? []), child];
    groups.set(key, parts);
    if (parts.length === Number(partCount) && Number(number) > version) [checkpoint, version] = [parts, Number(number)];
  }
  const after: Found[] = [];
  while (++version <= latest) after.push(commits.get(version) ?? refuseLog(log, `it lacks version ${version}`));
  return { checkpoint, commits: after };
}

async function* actionsIn(part: Found, tree: Tree): AsyncGenerator<Action> {
  const file = inputFileOf(part);
  const options: InputOptions = { format: file.path.endsWith('.json') ? 'jsonl' : 'parquet' };
  const demand = {
    fields: new Map(
      [...ACTIONS, ...(options.format === 'jsonl' ? ['remove'] : [])].map((name) => [name, 'all' as const]),
    ),
  };
  const split = { ...file, source: '', start: 0, end: file.bytes, fromStep: false };
  const cursor = await openSplit(split, { ...options, demand }, tree.storage);
  try {
    while (await cursor.refill())
      for (let action; (action = cursor.next()) !== DRAINED;) yield (action ?? {}) as Action;
  } catch (error) {
    throw error instanceof BadRecord ? refuseLog(part, errorMessage(error)) : error;
  } finally {
    await cursor.close();
  }
}

function refuseLog({ path }: Found, cause: string): never {
  throw new MillraceError('refused', `cannot read the Delta log ${path}: ${cause}`);
}
