// The objects of a journal in S3. Each is laid out as a log, which gives it a version and checksums.
import { damagedJournal, newerJournal } from './journal.js';
import { decodeLog, encodeFrame, encodeLogStart, totalLength } from './log-format.js';

/** An object that is written once: a snapshot, or records that have left the head. */
export interface Piece {
  name: string;
  bytes: number;
}

/** The one object that changes. Whoever replaced it last leads. */
export interface Head {
  term: number;
  /** A random token, and words for people. Absent once the leader has stepped down. */
  leader?: { token: string; description: string };
  /** Rises with each write, so that no ETag comes twice. */
  serial: number;
  pieces: Piece[];
  /** The records after those of the pieces. */
  tail: Buffer[];
}

export interface Contents {
  snapshot?: Buffer;
  records: Buffer[];
}

export const EMPTY_HEAD: Head = { term: 0, serial: 0, pieces: [], tail: [] };

export function encodePiece(snapshot: readonly Buffer[] | undefined, records: readonly Buffer[]): Buffer {
  const start = encodeLogStart(snapshot);
  return Buffer.concat([...start, encodeFrame(records, totalLength(start))]);
}

export function decodePiece(location: string, bytes: Buffer): Contents {
  const decoded = decodeLog(bytes);
  if (decoded.status === 'newer') throw newerJournal(location, decoded.version);
  if (decoded.status === 'damaged') throw damagedJournal(location, decoded);
  // An object is written whole, so no crash explains a last frame that is torn or missing.
  if (decoded.end !== bytes.length || decoded.end === decoded.snapshotEnd) {
    throw damagedJournal(location, { offset: decoded.end });
  }
  return decoded;
}

export function encodeHead({ tail, ...rest }: Head): Buffer {
  return encodePiece([Buffer.from(JSON.stringify(rest))], tail);
}

export function decodeHead(location: string, bytes: Buffer): Head {
  const { snapshot, records } = decodePiece(location, bytes);
  if (snapshot === undefined) throw damagedJournal(location, {});
  return { ...(JSON.parse(snapshot.toString()) as Head), tail: records };
}

export function bytesOf(pieces: readonly Piece[]): number {
  return pieces.reduce((sum, { bytes }) => sum + bytes, 0);
}
