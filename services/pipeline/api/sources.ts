import { fileURLToPath } from 'node:url';
import type { ColumnTypes } from '../../lib/job/column-types.js';
import type { InputFormat, InputOptions } from '../../lib/job/format-options.js';
import type { Paths } from '../operators.js';
import { code, isObject, optionsOf, refuse } from './arguments.js';
import type { TaskContext } from './contexts.js';
import { Dataset } from './dataset.js';
import { operatorOf } from './definition.js';
import type { Flat, RowOf } from './row-types.js';

/** An input that the command binds with `--input NAME=PATH`. */
export interface NamedInput {
  readonly input: string;
}

/** Files, folders, globs or `s3://` URLs, as on the command line. If undefined, the command's own inputs. */
type Where = string | URL | readonly (string | URL)[] | NamedInput | undefined;

/** A job's input options. `partitions` is on unless it is turned off. */
export type ReadOptions<Types = ColumnTypes> = Partial<Omit<InputOptions, 'types'>> & { types?: Types };

type RowType<Given, Types, Untyped> = [Given] extends [never]
  ? ColumnTypes extends Types
    ? Untyped
    : Flat<RowOf<Types>>
  : Given;

/** Reads rows with fields. Their type is the type argument or, with none, follows from `types`. */
export interface TableReader<Untyped> {
  <Row = never, const Types extends ColumnTypes = ColumnTypes>(
    paths?: Where,
    options?: ReadOptions<Types>,
  ): Dataset<NoInfer<RowType<Row, Types, Untyped>>>;
  <Row = never, const Types extends ColumnTypes = ColumnTypes>(
    options: ReadOptions<Types>,
  ): Dataset<NoInfer<RowType<Row, Types, Untyped>>>;
}

export interface Readers {
  lines: (paths?: Where | ReadOptions, options?: ReadOptions) => Dataset<string>;
  jsonl: TableReader<Record<string, unknown>>;
  json: TableReader<Record<string, unknown>>;
  csv: TableReader<Record<string, string>>;
  tsv: TableReader<Record<string, string>>;
  parquet: TableReader<Record<string, unknown>>;
  /** A row for each file. With `encoding: 'bytes'`, its contents are a Buffer. */
  files: {
    (paths: Where, options: ReadOptions & { encoding: 'bytes' }): Dataset<{ path: string; contents: Buffer }>;
    (paths?: Where, options?: ReadOptions): Dataset<{ path: string; contents: string }>;
  };
}

/** Rows from anywhere else, such as a database. */
export interface Source<Split, Row> {
  /** Runs once, at planning. Each JSON value that it gives becomes a task. */
  splits: () => Iterable<Split> | Promise<Iterable<Split>>;
  read: (split: Split, context: TaskContext) => Iterable<Row> | AsyncIterable<Row> | Promise<Iterable<Row>>;
}

function reader(format: InputFormat): (paths?: unknown, options?: unknown) => never {
  const name = `read.${format === 'file' ? 'files' : format}`;
  return (paths, options = {}) => {
    if (isObject(paths) && !('input' in paths) && !('href' in paths)) [paths, options] = [undefined, paths];
    // What `mr schema` prints names its format.
    const { format: stated = format, ...given } = optionsOf(name, options);
    if (stated !== format) refuse(`the option format of ${name}`, `'${format}' or nothing`, stated);
    const reading = { partitions: true, ...given, format };
    return new Dataset(operatorOf({ kind: 'read', from: pathsOf(name, paths), reading })) as never;
  };
}

function pathsOf(operator: string, given: unknown): Paths {
  if (given === undefined) return { input: '' };
  if (isObject(given) && typeof given.input === 'string') return { input: given.input };
  const paths = [given].flat().map((path) => {
    if (typeof path === 'string') return path;
    if (!isObject(path) || typeof path.href !== 'string') refuse(operator, 'paths, or input(name)', path);
    return path.protocol === 'file:' ? fileURLToPath(path.href) : path.href;
  });
  return paths.length > 0 ? { paths } : refuse(operator, 'at least one path', given);
}

/** Datasets from files. */
export const read: Readers = {
  lines: /* @__PURE__ */ reader('lines'),
  jsonl: /* @__PURE__ */ reader('jsonl'),
  json: /* @__PURE__ */ reader('json'),
  csv: /* @__PURE__ */ reader('csv'),
  tsv: /* @__PURE__ */ reader('tsv'),
  parquet: /* @__PURE__ */ reader('parquet'),
  files: /* @__PURE__ */ reader('file'),
};

/** Stands for the paths of `--input NAME=PATH`. */
export function input(name: string): NamedInput {
  return typeof name === 'string' && /^[^=#]+$/.test(name) ? { input: name } : refuse('input', 'a name', name);
}

/** A dataset of a few values. */
export function from<Row>(values: Iterable<Row>): Dataset<Row> {
  if (typeof values !== 'object' || !(Symbol.iterator in Object(values))) refuse('from', 'an array', values);
  const rows = [...values];
  return new Dataset(operatorOf({ kind: 'from', values: code('from', () => rows) }));
}

/** A dataset from anywhere else, read in parallel. */
export function source<Split, Row>(definition: Source<Split, Row>): Dataset<Row> {
  const { splits, read } = optionsOf('source', definition);
  const parts = { splits: code("source's splits", splits), read: code("source's read", read) };
  return new Dataset(operatorOf({ kind: 'source', ...parts }));
}
