// How each column type is stored in Parquet, with the format's own numbers.
import type { Scalar, ScalarKind } from '../scalars.js';

export const PHYSICAL_TYPES = { BOOLEAN: 0, INT32: 1, INT64: 2, FLOAT: 4, DOUBLE: 5, BINARY: 6, FIXED: 7 } as const;
export const CONVERTED_TYPES = { UTF8: 0, LIST: 3, DECIMAL: 5, DATE: 6, TIMESTAMP_MILLIS: 9, JSON: 19 } as const;

export interface Storage {
  physical: keyof typeof PHYSICAL_TYPES;
  /** Of each value, in bytes; 0 if each starts with its length. */
  width: number;
  converted: keyof typeof CONVERTED_TYPES | undefined;
}

const stored = (physical: Storage['physical'], width: number, converted?: Storage['converted']): Storage => ({
  physical,
  width,
  converted,
});

const STORAGE: Record<Exclude<ScalarKind, 'decimal'>, Storage> = {
  null: stored('INT32', 4),
  boolean: stored('BOOLEAN', 1),
  int32: stored('INT32', 4),
  bigint: stored('INT64', 8),
  float32: stored('FLOAT', 4),
  number: stored('DOUBLE', 8),
  date: stored('INT32', 4, 'DATE'),
  timestamp: stored('INT64', 8, 'TIMESTAMP_MILLIS'),
  string: stored('BINARY', 0, 'UTF8'),
  json: stored('BINARY', 0, 'JSON'),
  bytes: stored('BINARY', 0),
};

export function storageOf({ kind, precision }: Scalar): Storage {
  if (kind !== 'decimal') return STORAGE[kind];
  if (precision <= 9) return stored('INT32', 4, 'DECIMAL');
  if (precision <= 18) return stored('INT64', 8, 'DECIMAL');
  return stored('FIXED', Math.ceil((precision * Math.log2(10) + 1) / 8), 'DECIMAL');
}
