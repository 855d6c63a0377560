// Stored rows lie in blocks, column by column, so that numbers and dates are copied and never parsed. A block is one
// record of a step file. Checkpoints hold blocks, so this is a stored format.
import { KiB } from '../../lib/job/units.js';
import { ByteWriter, viewOf } from '../../lib/records/bytes.js';
import { ValueDecoder } from '../../lib/records/value-decoder.js';
import { writeValue } from '../../lib/records/value-encoder.js';

const BLOCK_ROWS = 2048;
const BLOCK_BYTES = 128 * KiB;

/** What a column's number is: the value, nothing, a Date's time, or where in the block's bytes the value is encoded. */
const [NUMBER, ABSENT, DATE, ENCODED] = [0, 1, 2, 3];

type Numbers = Int32Array | Float64Array;
/** Null if no row has a value. One tag stands for all, if they are alike. */
type StoredColumn = [numbers: Numbers, tags: Uint8Array | number] | null;
export type Block = [rows: number, bytes: Buffer, columns: StoredColumn[]];

export class ColumnWriter {
  private readonly numbers = new Float64Array(BLOCK_ROWS);
  private readonly tags = new Uint8Array(BLOCK_ROWS).fill(ABSENT);
  private isEmpty = true;

  constructor(private readonly bytes: ByteWriter) {}

  set(row: number, value: unknown): void {
    if (value === undefined) return;
    this.isEmpty = false;
    if (typeof value === 'number') {
      this.numbers[row] = value;
      this.tags[row] = NUMBER;
    } else if (value instanceof Date && value.constructor === Date) {
      this.numbers[row] = value.getTime();
      this.tags[row] = DATE;
    } else {
      this.numbers[row] = this.bytes.position;
      this.tags[row] = ENCODED;
      writeValue(this.bytes, value);
    }
  }

  unset(row: number): void {
    this.numbers[row] = 0;
    this.tags[row] = ABSENT;
  }

  take(rows: number): StoredColumn {
    if (this.isEmpty) return null;
    const { numbers, tags } = this;
    let [areWhole, areAlike] = [true, true];
    for (let row = 0; row < rows; row++) {
      areWhole &&= Object.is(numbers[row] | 0, numbers[row]);
      areAlike &&= tags[row] === tags[0];
    }
    const column: StoredColumn = [
      areWhole ? new Int32Array(numbers.subarray(0, rows)) : numbers.slice(0, rows),
      areAlike ? tags[0] : tags.slice(0, rows),
    ];
    numbers.fill(0);
    tags.fill(ABSENT);
    this.isEmpty = true;
    return column;
  }
}

/** Set each column's value for the row numbered `rows`, and then call `endRow` or `dropRow`. */
export class BlockWriter {
  rows = 0;
  readonly columns: ColumnWriter[];
  private readonly bytes = new ByteWriter();

  constructor(
    columns: number,
    private readonly write: (block: Block) => void,
  ) {
    this.columns = Array.from({ length: columns }, () => new ColumnWriter(this.bytes));
  }

  endRow(): void {
    if (++this.rows === BLOCK_ROWS || this.bytes.position >= BLOCK_BYTES) this.flush();
  }

  dropRow(): void {
    for (const column of this.columns) column.unset(this.rows);
  }

  flush(): void {
    const { rows, bytes, columns } = this;
    if (rows > 0) this.write([rows, bytes.written(), columns.map((column) => column.take(rows))]);
    this.rows = bytes.position = 0;
  }
}

/** One column of a block, or of many. Each value that it gives is a new copy. */
export class Column {
  isEmpty = true;
  private numbers: Numbers = new Int32Array(0);
  private tags?: Uint8Array;
  private tag = ABSENT;
  private readonly decoder = new ValueDecoder(new ByteWriter(0));

  /** Shows the column at this place in the block. */
  show([, bytes, columns]: Block, place: number): this {
    const [numbers, tags] = columns[place] ?? [this.numbers, ABSENT];
    this.isEmpty = tags === ABSENT;
    this.numbers = numbers;
    this.tags = typeof tags === 'number' ? undefined : tags;
    this.tag = typeof tags === 'number' ? tags : ABSENT;
    this.decoder.source = { bytes, view: viewOf(bytes) };
    return this;
  }

  get(row: number): unknown {
    const tag = this.tags === undefined ? this.tag : this.tags[row];
    if (tag === NUMBER) return this.numbers[row];
    if (tag === ABSENT) return undefined;
    if (tag === DATE) return new Date(this.numbers[row]);
    this.decoder.position = this.numbers[row];
    return this.decoder.value();
  }
}

/** One block with the rows of all. */
export function joinBlocks(blocks: readonly Block[], columns: number): Block {
  const total = blocks.reduce((sum, [rows]) => sum + rows, 0);
  const joinColumn = (place: number): StoredColumn => {
    const parts = blocks.map(([, , stored]) => stored[place]);
    if (parts.every((part) => part === null)) return null;
    const areWhole = parts.every((part) => part === null || part[0].BYTES_PER_ELEMENT === 4);
    const numbers = areWhole ? new Int32Array(total) : new Float64Array(total);
    const tags = new Uint8Array(total).fill(ABSENT);
    let [start, byteOffset] = [0, 0];
    for (const [index, [rows, bytes]] of blocks.entries()) {
      const [ownNumbers, ownTags] = parts[index] ?? [[], ABSENT];
      numbers.set(ownNumbers, start);
      if (typeof ownTags === 'number') tags.fill(ownTags, start, start + rows);
      else tags.set(ownTags, start);
      if (ownTags === ENCODED || typeof ownTags !== 'number')
        moveEncoded(numbers, tags, start, start + rows, byteOffset);
      start += rows;
      byteOffset += bytes.length;
    }
    const [first] = parts;
    const areAlike = typeof first?.[1] === 'number' && parts.every((part) => part?.[1] === first[1]);
    return [numbers, areAlike ? first[1] : tags];
  };
  return [
    total,
    Buffer.concat(blocks.map(([, bytes]) => bytes)),
    Array.from({ length: columns }, (_, place) => joinColumn(place)),
  ];
}

function moveEncoded(numbers: Numbers, tags: Uint8Array, start: number, end: number, byteOffset: number): void {
  for (let row = start; row < end; row++) if (tags[row] === ENCODED) numbers[row] += byteOffset;
}
