// The bytes of a log: a line that names the version, a frame for the snapshot, then a frame for each append.
// docs/journal.md has the layout.
import { crc32 } from 'node:zlib';
import { extendChecksum } from '../../lib/job/checksum.js';

/** Version 2 has the frames of version 1, and facts that the first release would misread. */
export const JOURNAL_VERSION = 2;

const FIRST_LINE = Buffer.from(`millrace journal ${JOURNAL_VERSION}\n`);
/** No UTF-8 text holds 0xFF, so the records seldom hold this. */
const FRAME_MARK = Buffer.from([0xff, 0x4d, 0x52, 0x4a]);
const LENGTH_AT = 4;
const BODY_CRC_AT = 8;
const HEADER_CRC_AT = 12;
const HEADER_BYTES = 16;
const RECORD_LENGTH_BYTES = 4;
/** A disk writes a sector whole or not at all, but the sectors of one write in any order. */
const SECTOR_BYTES = 512;

export type DecodedLog =
  | {
      status: 'sound';
      snapshot?: Buffer;
      records: Buffer[];
      snapshotEnd: number;
      /** Without a torn tail. */ end: number;
    }
  | { status: 'damaged'; offset: number }
  | { status: 'newer'; version: number };

/** A large job's snapshot is over 100 MiB, so it comes in pieces, and they are passed on without a copy. */
export function encodeLogStart(snapshot?: readonly Buffer[]): Buffer[] {
  return [FIRST_LINE, ...frameOf(snapshot ? recordOf(snapshot) : [], FIRST_LINE.length)];
}

export function totalLength(pieces: readonly Buffer[]): number {
  return pieces.reduce((sum, piece) => sum + piece.length, 0);
}

/** The same log, for today's facts to be appended to. */
export function inThisVersion(log: Buffer): Buffer[] {
  return [FIRST_LINE, log.subarray(FIRST_LINE.length)];
}

/** One frame holds a whole append, which is what makes that all or nothing. */
export function encodeFrame(records: readonly Buffer[], offset: number): Buffer {
  const body = records.flatMap((record) => recordOf([record]));
  return Buffer.concat(frameOf(body, offset));
}

function recordOf(pieces: readonly Buffer[]): Buffer[] {
  const length = Buffer.allocUnsafe(RECORD_LENGTH_BYTES);
  length.writeUInt32LE(totalLength(pieces));
  return [length, ...pieces];
}

function frameOf(body: readonly Buffer[], offset: number): Buffer[] {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  FRAME_MARK.copy(header);
  header.writeUInt32LE(totalLength(body), LENGTH_AT);
  header.writeUInt32LE(body.reduce(extendChecksum, 0), BODY_CRC_AT);
  header.writeUInt32LE(headerCrc(header, offset), HEADER_CRC_AT);
  return [header, ...body];
}

export function decodeLog(log: Buffer): DecodedLog {
  const version = Number(/^millrace journal (\d+)\n/.exec(log.toString('latin1', 0, 64))?.[1]);
  if (version > JOURNAL_VERSION) return { status: 'newer', version };
  if (!(version >= 1)) return { status: 'damaged', offset: 0 };

  // A log gets its name only once its start is synced, so the snapshot cannot be torn.
  const first = bodyAt(log, FIRST_LINE.length);
  if (first === undefined) return { status: 'damaged', offset: FIRST_LINE.length };
  const snapshotEnd = FIRST_LINE.length + HEADER_BYTES + first.length;

  const appends: Buffer[][] = [];
  let end = snapshotEnd;
  for (let body = bodyAt(log, end); body !== undefined; body = bodyAt(log, end)) {
    appends.push(splitRecords(body));
    end += HEADER_BYTES + body.length;
  }
  if (!isTornFrom(log, end)) return { status: 'damaged', offset: end };
  return { status: 'sound', snapshot: splitRecords(first).at(0), records: appends.flat(), snapshotEnd, end };
}

/** It starts from the frame's offset, so that a frame in the wrong place does not pass. */
function headerCrc(frame: Buffer, offset: number): number {
  return crc32(frame.subarray(0, HEADER_CRC_AT), offset % 2 ** 32);
}

/** Where the frame ends by its header, if that is sound. */
function frameEnd(log: Buffer, offset: number): number | undefined {
  const frame = log.subarray(offset);
  if (frame.length < HEADER_BYTES || frame.readUInt32LE(HEADER_CRC_AT) !== headerCrc(frame, offset)) return undefined;
  return offset + HEADER_BYTES + frame.readUInt32LE(LENGTH_AT);
}

function bodyAt(log: Buffer, offset: number): Buffer | undefined {
  const end = frameEnd(log, offset);
  if (end === undefined || end > log.length) return undefined;
  const body = log.subarray(offset + HEADER_BYTES, end);
  return crc32(body) === log.readUInt32LE(offset + BODY_CRC_AT) ? body : undefined;
}

function splitRecords(body: Buffer): Buffer[] {
  const records: Buffer[] = [];
  for (let next = 0; next < body.length;) {
    const start = next + RECORD_LENGTH_BYTES;
    next = start + body.readUInt32LE(next);
    records.push(body.subarray(start, next));
  }
  return records;
}

/**
 * Whether a crash in the last append explains the bytes from `offset` on. If it does not, they may have been
 * acknowledged, and dropping them would break a promise in silence.
 */
function isTornFrom(log: Buffer, offset: number): boolean {
  const tail = log.subarray(offset);
  if (tail.length < HEADER_BYTES) return true;

  // An append starts only after the one before it is synced, so nothing can follow a torn frame.
  const end = frameEnd(log, offset);
  if (end !== undefined) return end > log.length || (end === log.length && hasBlankSector(log, offset));
  for (let at = log.indexOf(FRAME_MARK, offset + 1); at !== -1; at = log.indexOf(FRAME_MARK, at + 1)) {
    if (frameEnd(log, at) !== undefined || hasWholeBody(log.subarray(at))) return false;
  }

  // The header is bad. If either of its fields still fits the body, the frame was once whole.
  const body = tail.subarray(HEADER_BYTES);
  const fitsToEnd = tail.readUInt32LE(LENGTH_AT) === body.length || tail.readUInt32LE(BODY_CRC_AT) === crc32(body);
  return !(fitsToEnd || hasWholeBody(tail)) || hasBlankSector(log, offset);
}

/** True also of a frame that lies in the wrong place. */
function hasWholeBody(frame: Buffer): boolean {
  if (frame.length < HEADER_BYTES) return false;
  const body = frame.subarray(HEADER_BYTES, HEADER_BYTES + frame.readUInt32LE(LENGTH_AT));
  return crc32(body) === frame.readUInt32LE(BODY_CRC_AT);
}

/** A sector that never reached the disk reads as zeros. */
function hasBlankSector(log: Buffer, offset: number): boolean {
  for (let start = offset; start < log.length;) {
    const end = start - (start % SECTOR_BYTES) + SECTOR_BYTES;
    if (log.subarray(start, end).every((byte) => byte === 0)) return true;
    start = end;
  }
  return false;
}
