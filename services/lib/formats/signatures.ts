// What a file really is, by its first bytes, for the message when it is not what the job reads.
import type { InputFormat } from '../job/format-options.js';
import type { InputFile } from '../job/spec.js';
import { unreadable } from './byte-ranges.js';

interface Signature {
  /** Of the first bytes as Latin-1. It must match nothing that people would write as text. */
  start: RegExp;
  kind: string;
  hint: string;
  /** The formats that do read it. */
  formats?: InputFormat[];
}

const SIGNATURE_BYTES = 512;
const UNPACK = 'Unpack it first.';
const CONVERT = 'Convert it to Parquet, CSV or JSON first.';
const AS_ARCHIVE = 'An archive is read as a folder if its name ends as usual and it lies in no other archive.';
const ANY_TEXT: InputFormat[] = ['lines', 'blocks', 'file'];

/* eslint-disable no-control-regex -- These are bytes, not text. */
export const ZIP_START = /^PK(\x03\x04|\x05\x06)/;
export const TAR_START = /^.{257}ustar(\x0000| {2}\x00)/s;

const SIGNATURES: Signature[] = [
  {
    start: /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(.*\n)*oid sha256:/,
    kind: 'a Git LFS pointer, not the data that it stands for',
    hint: 'Fetch the data with git lfs pull.',
  },
  {
    start: /^PAR1(\x15|.{0,4}[\0-\x08])/s,
    kind: 'a Parquet file',
    hint: "Read it as 'parquet'.",
    formats: ['parquet'],
  },
  { start: /^PARE.{0,60}[\0-\x08]/s, kind: 'an encrypted Parquet file', hint: 'Decrypt it first.' },
  {
    start: /^PK\x03\x04.{26}(\[Content_Types\]|_rels\/|docProps\/|xl\/|mimetype)/s,
    kind: 'an Excel workbook or another office document',
    hint: 'Save the sheet as CSV.',
  },
  { start: /^\xd0\xcf\x11\xe0/, kind: 'an Excel workbook or another office document', hint: 'Save the sheet as CSV.' },
  { start: ZIP_START, kind: 'a zip archive', hint: AS_ARCHIVE },
  { start: TAR_START, kind: 'a tar archive', hint: AS_ARCHIVE },
  { start: /^7z\xbc\xaf\x27\x1c/, kind: 'a 7z archive', hint: UNPACK },
  { start: /^Rar!\x1a\x07/, kind: 'a RAR archive', hint: UNPACK },
  { start: /^\x89LZO\0/, kind: 'compressed with LZO', hint: UNPACK },
  { start: /^\x82SNAPPY\0/, kind: "compressed in snappy-java's own framing", hint: UNPACK },
  { start: /^\x02\x21\x4c\x18/, kind: "compressed in LZ4's legacy format", hint: UNPACK },
  { start: /^\x5d\0\0/, kind: 'compressed with lzma', hint: UNPACK },
  { start: /^\x1f\x9d/, kind: 'compressed with compress (.Z)', hint: UNPACK },
  { start: /^Obj\x01/, kind: 'an Avro file', hint: CONVERT },
  { start: /^ORC.{0,8}[\0-\x08]/s, kind: 'an ORC file', hint: CONVERT },
  { start: /^ARROW1\0\0/, kind: 'an Arrow file', hint: CONVERT },
  { start: /^SEQ[\x04-\x06]/, kind: 'a Hadoop SequenceFile', hint: CONVERT },
  { start: /^SQLite format 3\0/, kind: 'an SQLite database', hint: CONVERT },
  { start: /^(\xff\xfe\0\0|\0\0\xfe\xff)/, kind: 'UTF-32 text', hint: 'Convert it to UTF-8 first.' },
  {
    start: /^\s*<(!doctype html|html[\s>])/i,
    kind: 'an HTML page',
    hint: 'If it was downloaded, the address gave a page in place of the data.',
    formats: ANY_TEXT,
  },
];
/* eslint-enable no-control-regex */

export function startOf(head: Buffer): string {
  return head.toString('latin1', 0, SIGNATURE_BYTES);
}

/** Refuses a file whose first bytes, once unpacked, show that this format does not read it. */
export function checkSignature(file: InputFile, head: Buffer, format: InputFormat): void {
  const first = startOf(head);
  const signature = SIGNATURES.find(({ start }) => start.test(first));
  if (signature && !signature.formats?.includes(format))
    throw unreadable(file, `it is ${signature.kind}`, signature.hint);
}
