import { MillraceError } from '../../job/failure.js';
import { LIMITS } from '../../job/limits.js';
import type { InputFile } from '../../job/spec.js';
import { formatBytes, KiB } from '../../job/units.js';
import { type ByteRanges, HEAD_BYTES } from '../byte-ranges.js';
import { type Contents, openContents } from '../contents.js';
import type { ReadOptions } from '../format.js';
import { countLines } from '../scan/scanner.js';
import { checkFirstBytes, encodeAscii, encodingName, RAW_BYTES, toUtf8 } from './encoding.js';
import { LineNotes } from './line-notes.js';

export const LF = 0x0a;
export const CR = 0x0d;

/** Whole lines of a file, as offsets into the file. A file that cannot be split has one range: all of it. */
export interface LineRange {
  from: number;
  to: number;
}

export interface TextSource {
  ranges: ByteRanges;
  contents: Contents;
  options: ReadOptions;
}

export async function openSource(ranges: ByteRanges, options: ReadOptions): Promise<TextSource> {
  return { ranges, contents: await openContents(ranges, options), options };
}

/** Shows any text file, whatever its compression, encoding and line ends, as blocks of whole UTF-8 lines. */
export class TextFile {
  readonly ranges: ByteRanges;
  readonly file: InputFile;
  readonly encoding: string;
  /** The first read in a search for a line's end. */
  protected readonly probeBytes = KiB;
  private readonly unpacked: Contents['unpacked'];
  private readonly options: ReadOptions;
  private readonly markBytes: number;
  private readonly endsLinesWithCr: boolean;
  private readonly lineEnd: Buffer;

  constructor({ ranges, contents: { head, unpacked }, options }: TextSource) {
    const encoding = (this.encoding = encodingName(options.encoding));
    this.ranges = ranges;
    this.file = ranges.file;
    this.unpacked = unpacked;
    this.options = options;
    this.markBytes = checkFirstBytes(this.file, head, encoding, options.dropMark);
    const holds = (code: number, bytes: Buffer): boolean => indexOfUnit(bytes, encodeAscii(code, encoding)) >= 0;
    // The LF of a CRLF may lie just beyond a full head.
    this.endsLinesWithCr = encoding !== RAW_BYTES && !holds(LF, head) && holds(CR, head.subarray(0, HEAD_BYTES - 2));
    this.lineEnd = encodeAscii(this.endsLinesWithCr ? CR : LF, encoding);
  }

  static async open(ranges: ByteRanges, options: ReadOptions): Promise<TextFile> {
    return new TextFile(await openSource(ranges, options));
  }

  /** Whether the file is compressed. */
  get isPacked(): boolean {
    return this.unpacked !== undefined;
  }

  /** The lines that start in `[start, end)`. */
  async linesIn(start: number, end: number): Promise<LineRange> {
    const { bytes } = this.file;
    if (!this.canSplit) return { from: start === 0 ? 0 : bytes, to: bytes };
    const from = await this.lineStart(start, end);
    return { from, to: from < end ? await this.lineStart(end, bytes) : from };
  }

  /** Each block ends with LF. */
  async *blocks(range: LineRange): AsyncGenerator<Buffer> {
    let unfinished: Buffer[] = [];
    let unfinishedBytes = 0;
    for await (const decoded of this.contents(range)) {
      const chunk = this.endsLinesWithCr ? (decoded.map((byte) => (byte === CR ? LF : byte)) as Buffer) : decoded;
      const lastEnd = chunk.lastIndexOf(LF) + 1;
      const firstEnd = unfinishedBytes > 0 ? chunk.indexOf(LF) + 1 : 0;
      if (firstEnd > 0) {
        if (unfinishedBytes + firstEnd - 1 > LIMITS.recordBytes) throw this.lineTooLong();
        yield Buffer.concat([...unfinished, chunk.subarray(0, firstEnd)]);
        unfinished = [];
        unfinishedBytes = 0;
      }
      if (lastEnd > firstEnd) yield chunk.subarray(firstEnd, lastEnd);
      if (lastEnd < chunk.length) unfinished.push(chunk.subarray(lastEnd));
      unfinishedBytes += chunk.length - lastEnd;
      if (unfinishedBytes > LIMITS.recordBytes) throw this.lineTooLong();
    }
    if (unfinishedBytes > 0) yield Buffer.concat([...unfinished, Buffer.of(LF)]);
  }

  /** UTF-8 with no byte order mark, cut anywhere. */
  contents(range: LineRange): AsyncIterable<Buffer> {
    const chunks = this.undecoded(range);
    return this.encoding === 'utf-8' || this.encoding === RAW_BYTES ? chunks : toUtf8(chunks, this.encoding, this.file);
  }

  passLines(bytes: Buffer, most: number): { lines: number; end: number } {
    return passLines(bytes, most);
  }

  /** How many of the file's first `most` lines lie before this line start. */
  async firstLinesBefore(offset: number, most: number): Promise<number> {
    if (offset === 0 || most === 0) return 0;
    let lines = 0;
    for await (const block of this.blocks({ from: 0, to: offset })) {
      lines += this.passLines(block, most - lines).lines;
      if (lines === most) break;
    }
    return lines;
  }

  /** How many lines lie before this line start. It reads only the ranges that no task has counted yet. */
  async linesBefore(offset: number): Promise<number> {
    if (offset === 0) return 0;
    const notes = this.notes();
    const known = await notes?.read();
    let lines = 0;
    for (let to = offset; to > 0;) {
      let range = known?.get(to);
      if (range === undefined) {
        range = { from: 0, lines: 0 };
        for (const end of known?.keys() ?? []) if (end < to && end > range.from) range.from = end;
        for await (const block of this.blocks({ from: range.from, to })) range.lines += this.countLines(block);
      }
      lines += range.lines;
      to = range.from;
    }
    await notes?.add(0, offset, lines);
    return lines;
  }

  async noteLines({ from, to }: LineRange, lines: number): Promise<void> {
    if (from < to && to < this.file.bytes) await this.notes()?.add(from, to, lines);
  }

  /** In ISO-2022-JP, what a byte means depends on escapes that may lie anywhere before it. */
  protected get canSplit(): boolean {
    return !this.isPacked && this.encoding !== 'iso-2022-jp';
  }

  protected countLines(block: Buffer): number {
    return countLines(block);
  }

  private notes(): LineNotes | undefined {
    const { sharedScratch, format, delimiter } = this.options;
    const { location, version, detail } = this.file;
    if (sharedScratch === undefined) return undefined;
    return new LineNotes(sharedScratch, [location, version, detail, this.encoding, format, delimiter]);
  }

  private async *undecoded({ from, to }: LineRange): AsyncGenerator<Buffer> {
    if (from >= to) return;
    if (!this.unpacked) return yield* this.ranges.chunks(Math.max(from, this.markBytes), to);
    let toDrop = this.markBytes;
    for await (const chunk of this.unpacked()) {
      yield chunk.subarray(toDrop);
      toDrop = Math.max(0, toDrop - chunk.length);
    }
  }

  /** The first line start at or after `offset`. If there is none before `limit`, the answer is `limit` or more. */
  protected async lineStart(offset: number, limit: number): Promise<number> {
    if (offset === 0 || offset >= limit) return offset;
    const width = this.lineEnd.length;
    let at = Math.ceil(offset / width) * width - width;
    for await (const chunk of this.ranges.chunks(at, limit, this.probeBytes)) {
      const index = indexOfUnit(chunk, this.lineEnd);
      if (index >= 0) return at + index + width;
      at += chunk.length;
      if (at - offset > LIMITS.recordBytes * width) throw this.lineTooLong();
    }
    return limit;
  }

  protected lineTooLong(): MillraceError {
    const message = `${this.file.path} has a line of more than ${formatBytes(LIMITS.recordBytes)}, the limit for a record`;
    return new MillraceError('limit-exceeded', message, {
      hint: "To read files whole, set the job's input to 'file'.",
    });
  }
}

/** Goes over at most `most` lines, and tells how many there were and where they end. */
export function passLines(bytes: Buffer, most: number): { lines: number; end: number } {
  let lines = 0;
  let end = 0;
  for (let next; lines < most && (next = bytes.indexOf(LF, end)) >= 0; lines++) end = next + 1;
  return { lines, end };
}

/** Joins chunks until there are at least `wanted` bytes, or no more. */
export async function firstBytes(chunks: AsyncIterable<Buffer>, wanted: number): Promise<Buffer> {
  const taken: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    taken.push(chunk);
    bytes += chunk.length;
    if (bytes >= wanted) break;
  }
  return Buffer.concat(taken);
}

/** In UTF-16, a match that straddles two characters is no match. */
function indexOfUnit(bytes: Buffer, unit: Buffer): number {
  let index = bytes.indexOf(unit);
  while (index > 0 && index % unit.length !== 0) index = bytes.indexOf(unit, index + 1);
  return index;
}
