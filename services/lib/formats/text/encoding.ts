import { errorCode } from '../../job/failure.js';
import type { InputFile } from '../../job/spec.js';
import { unreadable } from '../byte-ranges.js';
import { BadRecord } from '../format.js';

/** The encoding that neither checks nor decodes, for the formats that can give `map` a Buffer. */
export const RAW_BYTES = 'bytes';
export const ENCODING_HINT = "Name the file's encoding with --encoding, such as latin1, windows-1252 or utf-16le.";

const BYTE_ORDER_MARKS = [
  { encoding: 'utf-8', start: '\xef\xbb\xbf' },
  { encoding: 'utf-16le', start: '\xff\xfe' },
  { encoding: 'utf-16be', start: '\xfe\xff' },
];

/** The standard name for a label. Throws a RangeError if there is no such encoding. */
export function encodingName(label: string | undefined): string {
  if (label === undefined) return 'utf-8';
  return label === RAW_BYTES ? label : new TextDecoder(label).encoding;
}

/** An ASCII character as it stands in a file of this encoding. */
export function encodeAscii(code: number, encoding: string): Buffer {
  if (encoding === 'utf-16le') return Buffer.of(code, 0);
  return encoding === 'utf-16be' ? Buffer.of(0, code) : Buffer.of(code);
}

/** The length of a file's byte order mark. Refuses one that is another encoding's. */
export function checkFirstBytes(file: InputFile, head: Buffer, encoding: string, dropMark = false): number {
  const first = head.toString('latin1', 0, 3);
  const mark = BYTE_ORDER_MARKS.find(({ start }) => first.startsWith(start));
  if (mark === undefined) return 0;
  if (encoding === RAW_BYTES) return dropMark && mark.encoding === 'utf-8' ? mark.start.length : 0;
  if (mark.encoding === encoding) return mark.start.length;
  throw unreadable(file, `it starts like ${mark.encoding} text, not ${encoding}`, `Pass --encoding ${mark.encoding}.`);
}

export async function* toUtf8(
  chunks: AsyncIterable<Buffer>,
  encoding: string,
  file: InputFile,
): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  try {
    for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (error) {
    if (errorCode(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw unreadable(file, `it is not valid ${encoding}`, ENCODING_HINT);
  }
}

export function notUtf8(): BadRecord {
  return new BadRecord('the text is not valid UTF-8', ENCODING_HINT);
}
