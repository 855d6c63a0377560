import { MiB } from '../../job/units.js';
import { BadRecord } from '../format.js';
import { daySharer } from '../types/shared-dates.js';
import { type Allocate, allocateAnew } from './buffers.js';
import type { Conversion } from './conversion.js';
import { type Decoder, ready, type Values } from './decoder.js';
import type { Chunk } from './footer.js';
import { HybridReader } from './hybrid.js';
import type { JoinedReads } from './joined-reads.js';
import { SLICE_ENTRIES } from './kernel.js';
import type { PageMemory } from './page-memory.js';
import { type PageHeader, PageReader } from './pages.js';
import { ENCODING, PlainReader, toPlain } from './plain.js';
import type { Leaf } from './schema.js';
import { type Dictionary, PageSlicer, type Slice, type ValueSource } from './slices.js';

/** A larger dictionary stays bytes, outside the heap. */
const MAX_CONVERTED_BYTES = 2 * MiB;
const BOOLEANS = ready([false, true]);

/** A stored column, and how to read it. */
export interface ColumnPlan {
  leaf: Leaf;
  decode: Decoder;
  conversion?: Conversion;
  /** Rows may share one Date or array. */
  shareable: boolean;
}

/** Gives the slices of one column of one row group. It fetches nothing until it is asked for one. */
export class ChunkReader {
  private readonly pages: PageReader;
  private page?: PageSlicer;
  private dictionaryPage?: PageHeader;
  private dictionary?: Dictionary;
  /** Entries that have been read or passed over. */
  private position = 0;
  private readonly heldBytes = { page: 0, dictionary: 0 };

  constructor(
    private readonly plan: ColumnPlan,
    private readonly chunk: Chunk,
    reads: JoinedReads,
    private readonly memory: PageMemory,
    private readonly allocate: Allocate,
  ) {
    this.pages = new PageReader(reads, memory, plan.leaf, chunk);
  }

  get isAtEnd(): boolean {
    return !this.page?.left && (this.position >= this.chunk.entries || this.pages.isAtEnd);
  }

  /** Pages that end before the entry `from` are not unpacked. Slices end where those of the other columns do. */
  async read(from = this.position): Promise<Slice> {
    if (this.page === undefined || from >= this.position + this.page.left) await this.openPageAt(from);
    const page = this.page!;
    page.skip(from - this.position);
    const count = Math.min(page.left, SLICE_ENTRIES - (from % SLICE_ENTRIES));
    this.position = from + count;
    return page.read(count);
  }

  release(): void {
    this.memory.hold(-this.heldBytes.page - this.heldBytes.dictionary);
  }

  private async openPageAt(entry: number): Promise<void> {
    const { pages } = this;
    this.position += this.page?.left ?? 0;
    this.page = undefined;
    this.reserve('page', -this.heldBytes.page);
    let header = await pages.nextHeader();
    for (; header.isDictionary || entry >= this.position + header.entries; header = await pages.nextHeader()) {
      if (header.isDictionary) this.dictionaryPage = header;
      else this.position += header.entries;
    }
    const usesDictionary = header.encoding === ENCODING.dictionary || header.encoding === ENCODING.plainDictionary;
    const dictionary = usesDictionary ? (this.dictionary ??= await this.readDictionary()) : undefined;
    this.reserve('page', Math.max(header.unpackedBytes, header.storedBytes));
    const body = await pages.body(header, this.allocate);
    const source = dictionary ? indexesInto(dictionary, body.values) : await this.ownValues(header, body.values);
    this.page = new PageSlicer(this.plan.leaf, header.entries, body, source, this.allocate);
  }

  private async ownValues({ encoding, entries }: PageHeader, bytes: Buffer): Promise<ValueSource> {
    const { leaf } = this.plan;
    if (leaf.physical === 'boolean') {
      const indexes =
        encoding === ENCODING.rle ? new HybridReader(bytes.subarray(4), 1, 2) : HybridReader.ofBits(bytes);
      return { dictionary: { values: this.converted(BOOLEANS), count: 2 }, indexes };
    }
    const plain = await toPlain(bytes, { encoding, leaf, maxCount: entries }, (size) => this.reserve('page', size));
    const decode: Decoder = (stored) => this.converted(this.plan.decode(stored));
    return { plain: new PlainReader(plain, leaf, this.allocate), decode };
  }

  /** A column of nulls alone may have no dictionary page. */
  private async readDictionary(): Promise<Dictionary> {
    const { dictionaryPage: header, plan } = this;
    if (header === undefined) return { values: ready([]), count: 0 };
    this.reserve('dictionary', Math.max(header.unpackedBytes, header.storedBytes));
    const bytes = (await this.pages.body(header, allocateAnew)).values;
    const count = header.entries;
    const values = this.converted(plan.decode(new PlainReader(bytes, plan.leaf, allocateAnew).read(count)));
    const converts = !values.array && (plan.shareable || !values.mutable) && bytes.length <= MAX_CONVERTED_BYTES;
    return { values: converts ? convertAll(values, count) : values, count };
  }

  private converted(values: Values): Values {
    return this.plan.conversion?.(values) ?? values;
  }

  private reserve(use: 'page' | 'dictionary', bytes: number): void {
    this.heldBytes[use] += bytes;
    this.memory.hold(bytes);
  }
}

function indexesInto(dictionary: Dictionary, bytes: Buffer): ValueSource {
  return { dictionary, indexes: new HybridReader(bytes.subarray(1), bytes[0] ?? 0, dictionary.count) };
}

/** Each row group's dictionary has the same days again. */
const sharedDay = daySharer();

function convertAll(values: Values, count: number): Values {
  try {
    const array = [];
    for (let index = 0; index < count; index++) {
      const value = values.make(index);
      array.push(value instanceof Date ? sharedDay(value.getTime()) : value);
    }
    return { ...ready(array), makeStored: values.makeStored };
  } catch (error) {
    // Only the rows that hold the bad value are bad.
    if (error instanceof BadRecord) return values;
    throw error;
  }
}
