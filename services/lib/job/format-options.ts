import type { ColumnTypes } from './column-types.js';

/** `blocks` gives `map` a Buffer of many whole lines, for plugins that parse bytes themselves. */
export type InputFormat = 'lines' | 'jsonl' | 'json' | 'csv' | 'tsv' | 'parquet' | 'file' | 'blocks';

type Comparable = string | number | bigint | boolean | Date;

export interface InputOptions {
  format: InputFormat;
  /** Of the text. UTF-8 by default. */
  encoding?: string;
  /** Between CSV fields, where it is found from the header by default; or between the records of `lines`. */
  delimiter?: string;
  /** Lines to pass over at the start of each file, such as a title above a CSV header. */
  skipRows?: number;
  /** With `encoding: 'bytes'`: leave out the UTF-8 byte order mark that a file starts with. */
  dropMark?: boolean;
  /** Parquet: the columns to read. CSV: the names of the columns, for files with no header. */
  columns?: readonly string[];
  /** The columns to convert, and to what. In CSV the others stay strings. */
  types?: ColumnTypes;
  /** Of typed numbers in text; `.` by default. */
  decimalMark?: string;
  /** Of typed numbers in text; none by default. */
  thousandsMark?: string;
  /** Of typed dates and times in text, as in strftime; ISO 8601 by default. */
  dateFormat?: string;
  /** Of typed times that state none; UTC by default. */
  timeZone?: string;
  /** Texts that stand for null in a typed column, such as `N/A`. */
  nulls?: readonly string[];
  /** CSV's quote character, or false for none. */
  quote?: string | false;
  /** The character that escapes CSV's quote. By default a quote is doubled. */
  escape?: string;
  /** In `json`, where the array of records lies, such as `Records`. */
  path?: string;
  /** Folders named `name=value` give each row those fields. On in pipelines, and off in jobs. */
  partitions?: boolean;
  /** Keeps only the rows with these values, and skips the folders and Parquet row groups that hold none. */
  where?: Readonly<Record<string, Comparable | null | { from?: Comparable; before?: Comparable }>>;
  /** `none` takes the bytes as they are. `auto` is the default, but with the encoding `bytes`, where only gzip is undone. */
  compression?: 'auto' | 'none';
}

/** `bytes` writes what is passed to `write` as it is, with no line breaks added. */
export type OutputFormat = 'text' | 'jsonl' | 'csv' | 'tsv' | 'parquet' | 'bytes';

export interface OutputOptions {
  format: OutputFormat;
  compression?: 'gzip' | 'zstd';
  /** Of CSV and Parquet. By default they follow from the rows. */
  columns?: readonly string[];
  /** The types of some or all columns. The others follow from the rows. */
  types?: ColumnTypes;
  /** Keep CSV cells that a spreadsheet would run as formulas as text. True by default. */
  escapeFormulas?: boolean;
}
