import { MillraceError } from '../../job/failure.js';
import { type TableField, withDetail } from '../../job/file-detail.js';
import type { InputFile } from '../../job/spec.js';
import { mapInParallel } from '../../storage/parallel.js';
import type { Found, Tree } from '../inputs/tree.js';
import { type AddedFile, readSnapshot, type Snapshot } from './delta-log.js';

const PARALLEL_LOOKUPS = 16;
const MAX_READER_VERSION = 3;
/** Column mapping is judged by its mode. */
const READER_FEATURES = ['timestampNtz', 'v2Checkpoint', 'vacuumProtocolCheck', 'columnMapping'];
const FEATURE_WORDS: Record<string, string | undefined> = {
  deletionVectors: 'deletion vectors',
  columnMapping: 'column mapping',
  typeWidening: 'type widening',
};
/** A partition's type in the vocabulary of `types`, where its name there is another. */
const TYPES: Record<string, string | undefined> = {
  byte: 'int32',
  short: 'int32',
  integer: 'int32',
  long: 'bigint',
  float: 'float32',
  double: 'number',
  binary: 'bytes',
  timestamp_ntz: 'timestamp',
};

interface SchemaField {
  name: string;
  type: unknown;
}

/** The files of a Delta table's latest version, or those of them that are wanted. */
export async function deltaFiles(
  table: Found,
  log: Found,
  tree: Tree,
  isWanted: (file: Pick<InputFile, 'path' | 'detail'>) => boolean,
): Promise<Found[]> {
  const snapshot = await readSnapshot(log, tree);
  const feature = unsupportedFeature(snapshot);
  if (feature) {
    const words = FEATURE_WORDS[feature] ? `${FEATURE_WORDS[feature]} (${feature})` : feature;
    throw new MillraceError('refused', `the Delta table ${table.path} uses ${words}, which is not supported`, {
      hint: 'Drop that feature from the table, or export the table as plain Parquet.',
    });
  }
  const { schemaString, partitionColumns = [] } = snapshot.metaData;
  const { fields } = JSON.parse(schemaString) as { fields: SchemaField[] };
  const found = await mapInParallel([...snapshot.files], PARALLEL_LOOKUPS, async ([name, added]) => {
    const tableFields = tableFieldsOf(added, fields, partitionColumns);
    if (!isWanted(withDetail<Pick<InputFile, 'path' | 'detail'>>({ path: `${table.path}/${name}` }, { tableFields })))
      return [];
    const isAbsolute = /^([a-z\d+]+:)?\//i.test(name);
    const file = await (isAbsolute ? tree.find(name.replace(/^file:\/*/, '/'), '/') : tree.child(table, name));
    if (file?.entry.bytes === added.size) return [withDetail(file, { tableFields })];
    const fault = file ? `has another size for ${name}` : `lists ${name}, which is missing`;
    throw new MillraceError('refused', `the log of the Delta table ${table.path} ${fault}`);
  });
  return found.flat();
}

function unsupportedFeature({ protocol, metaData, files }: Snapshot): string | undefined {
  if (protocol.minReaderVersion > MAX_READER_VERSION) return `reader version ${protocol.minReaderVersion}`;
  if ([...files.values()].some(({ deletionVector }) => deletionVector)) return 'deletionVectors';
  const mapping = metaData.configuration?.['delta.columnMapping.mode'] ?? 'none';
  if (mapping !== 'none' && protocol.minReaderVersion > 1) return 'columnMapping';
  return protocol.readerFeatures?.find((feature) => !READER_FEATURES.includes(feature));
}

/** A file lacks the partition columns, and those that the table gained after it was written. */
function tableFieldsOf(added: AddedFile, schema: SchemaField[], partitionColumns: string[]): TableField[] {
  const { nullCount: surelyHeld } = JSON.parse(added.stats || '{}') as { nullCount?: object };
  return schema.flatMap(({ name, type }): TableField[] => {
    if (!partitionColumns.includes(name)) return Object.hasOwn(surelyHeld ?? {}, name) ? [] : [[name]];
    return [[name, added.partitionValues?.[name] || null, TYPES[String(type)] ?? String(type)]];
  });
}
