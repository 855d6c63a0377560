// A result's binary files as text, for where their bytes could not be read: a terminal, or a stream of several.
import { inspect } from 'node:util';
import { DRAINED } from '../lib/formats/format.js';
import { toJsonText } from '../lib/formats/json-text.js';
import { openSplit } from '../lib/formats/read.js';
import { storage } from '../lib/storage/index.js';

/** Parquet gives a line of JSON for each row. */
export async function* asText(path: string): AsyncGenerator<Buffer> {
  const { bytes, version } = (await storage.stat(path))!;
  const isParquet = path.endsWith('.parquet');
  const split = { path, location: path, bytes, version, source: '', start: 0, end: bytes, fromStep: false };
  const cursor = await openSplit(split, { format: isParquet ? 'parquet' : 'lines' }, storage);
  try {
    while (await cursor.refill()) {
      let text = '';
      for (let record; (record = cursor.next()) !== DRAINED;)
        text += `${isParquet ? rowText(record) : (record as string)}\n`;
      if (text !== '') yield Buffer.from(text);
    }
  } finally {
    await cursor.close();
  }
}

/** Parquet holds what JSON cannot, and this is only for reading. */
function rowText(row: unknown): string {
  try {
    return toJsonText(row);
  } catch {
    return inspect(row, { breakLength: Infinity, compact: true, depth: null });
  }
}
