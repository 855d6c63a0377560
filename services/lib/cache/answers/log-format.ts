// A log is a row of frames, which only ever grows:
//
//   "MRa1" | the answer's length | CRC-32 of key and answer | key | answer       (numbers are 32 bits, little-endian)
//
// A frame proves itself, so nothing that points to one has to be trusted.
import { crc32 } from 'node:zlib';
import { KiB } from '../../job/units.js';
import { type AnswerKey, KEY_BYTES, wordOf } from './answer-key.js';
import type { OpenFile } from './shelf.js';

const MARKER = Buffer.from('MRa1');
const LENGTH_AT = 4;
const CHECKSUM_AT = 8;
const KEY_AT = 12;
const HEAD_BYTES = KEY_AT + KEY_BYTES;
const PEEK_BYTES = 512;
const READ_AHEAD_BYTES = 64 * KiB;

export function frameOf(key: AnswerKey, answer: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(HEAD_BYTES + answer.length);
  frame.set(MARKER);
  frame.writeUInt32LE(answer.length, LENGTH_AT);
  frame.write(key, KEY_AT, KEY_BYTES, 'binary');
  frame.set(answer, HEAD_BYTES);
  frame.writeUInt32LE(crc32(frame.subarray(KEY_AT)), CHECKSUM_AT);
  return frame;
}

/** Visits each sound frame with its key's first two words. After damage, it goes on from the next marker. */
export function scanLog(log: Buffer, visit: (high: number, low: number, offset: number) => void): void {
  for (let at = log.indexOf(MARKER); at >= 0 && at + HEAD_BYTES <= log.length;) {
    const end = at + HEAD_BYTES + log.readUInt32LE(at + LENGTH_AT);
    const isSound = end <= log.length && crc32(log.subarray(at + KEY_AT, end)) === log.readUInt32LE(at + CHECKSUM_AT);
    if (isSound) visit(log.readUInt32LE(at + KEY_AT), log.readUInt32LE(at + KEY_AT + 4), at);
    at = log.indexOf(MARKER, isSound ? end : at + 1);
  }
}

/** Reads single frames. A rerun asks in the order that the answers were stored, so it reads ahead when it sees that. */
export class FrameReader {
  private readonly window = Buffer.allocUnsafeSlow(READ_AHEAD_BYTES);
  private file?: OpenFile;
  private start = 0;
  private end = 0;
  /** Where the frame that was last read ends. */
  private next = 0;

  /** As `read`, if the answer follows the last one and has been read ahead. That takes no index and no I/O. */
  readNext(key: AnswerKey): Buffer | undefined {
    const { file, next, window } = this;
    const at = next - this.start;
    if (file === undefined || at < 0 || next + HEAD_BYTES > this.end) return undefined;
    return next + HEAD_BYTES + window.readUInt32LE(at + LENGTH_AT) <= this.end ? this.read(file, next, key) : undefined;
  }

  /** The answer, valid until the next call; undefined unless a sound frame with this key is there. */
  read(file: OpenFile, offset: number, key: AnswerKey): Buffer | undefined {
    const { window } = this;
    if (!this.load(file, offset, HEAD_BYTES)) return undefined;
    const at = offset - this.start;
    for (let word = 0; word < KEY_BYTES / 4; word++) {
      if (window.readUInt32LE(at + KEY_AT + word * 4) !== wordOf(key, word)) return undefined;
    }
    const checksum = window.readUInt32LE(at + CHECKSUM_AT);
    const bytes = HEAD_BYTES + window.readUInt32LE(at + LENGTH_AT);
    if (offset + bytes > file.bytes) return undefined;
    this.next = offset + bytes;
    let checked: Buffer;
    if (bytes > window.length) checked = file.slice(offset + KEY_AT, offset + bytes);
    else if (!this.load(file, offset, bytes)) return undefined;
    else checked = window.subarray(offset - this.start + KEY_AT, offset - this.start + bytes);
    return crc32(checked) === checksum ? checked.subarray(KEY_BYTES) : undefined;
  }

  private load(file: OpenFile, offset: number, bytes: number): boolean {
    const isAhead = file === this.file && offset >= this.start;
    if (isAhead && offset + bytes <= this.end) return true;
    const follows = isAhead && offset > this.start && offset <= this.end;
    const wanted = follows ? READ_AHEAD_BYTES : Math.max(bytes, PEEK_BYTES);
    this.file = undefined;
    this.end = offset + file.read(this.window, wanted, offset);
    this.start = offset;
    this.file = file;
    return offset + bytes <= this.end;
  }
}
