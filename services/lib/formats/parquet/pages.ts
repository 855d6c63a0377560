// The numbers in brackets are those of the fields in the format's parquet.thrift.
import { crc32 } from 'node:zlib';
import { unreadable } from '../byte-ranges.js';
import type { Allocate } from './buffers.js';
import { decompress } from './codecs.js';
import type { Chunk } from './footer.js';
import type { JoinedReads } from './joined-reads.js';
import type { PageMemory } from './page-memory.js';
import { ENCODING } from './plain.js';
import type { Leaf } from './schema.js';
import { areCounts, CutShort, type Struct, ThriftReader } from './thrift.js';

const DATA_PAGE = 0;
const DICTIONARY_PAGE = 2;
const DATA_PAGE_V2 = 3;
/** parquet-mr before 1.2.9 left the dictionary's header out of a chunk's size. */
const UNCOUNTED_HEADER_BYTES = 100;

/** A page that has been found, but neither fetched nor unpacked. */
export interface PageHeader {
  isDictionary: boolean;
  /** Of values and nulls. */
  entries: number;
  encoding: number;
  start: number;
  storedBytes: number;
  unpackedBytes: number;
  fields: Struct;
}

/** A page's parts. Levels are absent where the column has none. */
export interface PageBody {
  repetitions?: Buffer;
  definitions?: Buffer;
  values: Buffer;
}

/** Goes through the pages of one column chunk, with no more of it in memory than one read. */
export class PageReader {
  private window: Buffer = Buffer.alloc(0);
  private windowStart = 0;
  private at: number;

  constructor(
    private readonly reads: JoinedReads,
    private readonly memory: PageMemory,
    private readonly leaf: Leaf,
    private readonly chunk: Chunk,
  ) {
    this.at = chunk.start;
  }

  get isAtEnd(): boolean {
    return this.at >= this.chunk.end;
  }

  async nextHeader(): Promise<PageHeader> {
    for (;;) {
      if (this.isAtEnd) throw new Error('it has fewer values than rows');
      const fields = await this.readStruct();
      const { 1: type, 2: unpackedBytes, 3: storedBytes } = fields as number[];
      if (!areCounts(storedBytes, unpackedBytes)) throw new Error('a page has no size');
      const start = this.at;
      this.at += storedBytes;
      if (type !== DATA_PAGE && type !== DICTIONARY_PAGE && type !== DATA_PAGE_V2) continue;
      const own = fields[type === DATA_PAGE ? 5 : type === DICTIONARY_PAGE ? 7 : 8] as number[];
      const [entries, encoding] = [own[1], own[type === DATA_PAGE_V2 ? 4 : 2]];
      if (!areCounts(entries)) throw new Error('a page has no count of values');
      return { isDictionary: type === DICTIONARY_PAGE, entries, encoding, start, storedBytes, unpackedBytes, fields };
    }
  }

  async body({ start, storedBytes, unpackedBytes, fields }: PageHeader, allocate: Allocate): Promise<PageBody> {
    const { leaf, chunk } = this;
    const stored = (await this.bytesFrom(start, storedBytes)).subarray(0, storedBytes);
    // A page that took a read of its own must not stay beside its unpacked form.
    if (storedBytes > this.memory.readBytes) this.window = Buffer.alloc(0);
    if (fields[4] !== undefined && (crc32(stored) | 0) !== ((fields[4] as number) | 0)) {
      const cause = `it is damaged: a page of its column ${leaf.path} does not match its checksum`;
      throw unreadable(this.reads.ranges.file, cause);
    }
    if (fields[1] === DATA_PAGE_V2) {
      const { 5: definitionBytes, 6: repetitionBytes } = fields[8] as number[];
      const levelBytes = repetitionBytes + definitionBytes;
      const codec = (fields[8] as Struct)[7] === false ? 0 : chunk.codec;
      return {
        repetitions: leaf.depth > 0 ? stored.subarray(0, repetitionBytes) : undefined,
        definitions: leaf.defined > 0 ? stored.subarray(repetitionBytes, levelBytes) : undefined,
        values: await decompress(codec, stored.subarray(levelBytes), unpackedBytes - levelBytes, allocate),
      };
    }

    let values = await decompress(chunk.codec, stored, unpackedBytes, allocate);
    if (fields[1] === DICTIONARY_PAGE) return { values };
    const takeLevels = (encoding: number): Buffer => {
      if (encoding !== ENCODING.rle) throw new Error(`a page's levels have the encoding ${encoding}`);
      const levels = values.subarray(4, 4 + values.readUInt32LE(0));
      values = values.subarray(4 + levels.length);
      return levels;
    };
    const { 3: definitionEncoding, 4: repetitionEncoding } = fields[5] as number[];
    const repetitions = leaf.depth > 0 ? takeLevels(repetitionEncoding) : undefined;
    const definitions = leaf.defined > 0 ? takeLevels(definitionEncoding) : undefined;
    return { repetitions, definitions, values };
  }

  /** A header's length is known only once it is parsed. */
  private async readStruct(): Promise<Struct> {
    for (let wanted = 1; ;) {
      const bytes = await this.bytesFrom(this.at, wanted);
      const reader = new ThriftReader(bytes);
      try {
        const fields = reader.struct();
        this.at += reader.at;
        return fields;
      } catch (error) {
        if (!(error instanceof CutShort) || this.at + bytes.length >= this.chunk.end) throw error;
        wanted = Math.min(2 * bytes.length, this.chunk.end - this.at);
      }
    }
  }

  /** At least `count` bytes. */
  private async bytesFrom(start: number, count: number): Promise<Buffer> {
    const { chunk, reads } = this;
    if (start < this.windowStart || start + count > this.windowStart + this.window.length) {
      const end = Math.max(start + count, Math.min(chunk.end, start + this.memory.readBytes));
      if (!(start >= 0 && end <= Math.min(chunk.end + UNCOUNTED_HEADER_BYTES, reads.ranges.file.bytes))) {
        throw new Error('a page lies outside its column');
      }
      this.window = await reads.read(start, end);
      this.windowStart = start;
    }
    return this.window.subarray(start - this.windowStart);
  }
}
