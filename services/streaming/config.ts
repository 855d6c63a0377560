/**
 * What the tasks of a Streaming job need to know, as JSON.
 *
 * Hadoop works on bytes. So data and separators are held as Latin-1 strings here, one character per byte: any bytes
 * pass through unchanged, and the strings sort as the bytes do.
 */
export interface StreamingConfig {
  /** A program and its arguments. Absent: lines pass as they are. */
  mapper?: string[];
  combiner?: string[];
  reducer?: string[];
  reducers: number;
  /** Where relative inputs start. */
  inputBase: string;
  /** Absent: the mapper reads bare lines. */
  mapInput?: KeySplit & { joiner: string };
  mapOutput: KeySplit;
  reduceInputSeparator: string;
  reduceOutput: KeySplit;
  outputSeparator: string;
  /** Of KeyFieldBasedPartitioner. Absent: HashPartitioner. */
  partitionBy?: KeyFields;
  /** Of KeyFieldBasedComparator. Absent: keys sort by their bytes. */
  sortBy?: KeyFields;
  gzip: boolean;
  backups: boolean;
  failOnExitCode: boolean;
  reporterPrefix: string;
  environment: [name: string, value: string][];
}

/** The key of a line is its first `keyFields` fields, or all of it if nothing follows them. */
export interface KeySplit {
  separator: string;
  keyFields: number;
}

export interface KeyFields {
  separator: string;
  ranges: KeyRange[];
}

/** One `-k` option. Fields and characters count from 1; an end of 0 is the end of the key, or of the field. */
export interface KeyRange {
  startField: number;
  startChar: number;
  endField: number;
  endChar: number;
  numeric: boolean;
  reverse: boolean;
}

export const toByteString = (text: string): string => Buffer.from(text).toString('latin1');
export const fromByteString = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
