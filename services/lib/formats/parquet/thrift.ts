// Thrift's compact protocol, in which Parquet writes its footer and page headers.

/** A struct's fields by their numbers. A 64-bit integer is a number, which holds any size or offset. */
export type Struct = (Field | undefined)[];
type Field = boolean | number | Buffer | Struct;

const TRUE = 1;
const FALSE = 2;
const BYTE = 3;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const SET = 10;
const STRUCT = 12;

/** The bytes ended inside a value. */
export class CutShort extends Error {
  constructor() {
    super('a header or a page is cut short');
  }
}

/** In a damaged file, any field may be missing or of another type. */
export function areCounts(...fields: Struct): boolean {
  return fields.every((field) => Number.isSafeInteger(field) && (field as number) >= 0);
}

export class ThriftReader {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  /** `readers` take over the fields with their numbers, which saves building what is not wanted. */
  struct(readers?: Record<number, () => Field | undefined>): Struct {
    const fields: Struct = [];
    for (let id = 0, header; (header = this.byte()) !== 0;) {
      id = header >> 4 === 0 ? this.signed() : id + (header >> 4);
      const reader = readers?.[id];
      fields[id] = reader ? reader() : this.value(header & 15);
    }
    return fields;
  }

  /** Reads the head of a list, after which its items follow. */
  listLength(): number {
    const short = this.byte() >> 4;
    return short === 15 ? this.unsigned() : short;
  }

  skipStruct(): void {
    for (let header; (header = this.byte()) !== 0;) {
      if (header >> 4 === 0) this.unsigned();
      this.skip(header & 15);
    }
  }

  private value(type: number): Field {
    if (type === TRUE || type === FALSE) return type === TRUE;
    if (type === BYTE) return this.byte();
    if (type < DOUBLE) return this.signed();
    if (type === STRUCT) return this.struct();
    if (type === DOUBLE) return this.bytes.readDoubleLE(this.pass(8));
    if (type === BINARY) return this.bytes.subarray(this.pass(this.unsigned()), this.at);
    const itemType = this.itemType(type);
    const items: Struct = [];
    for (let left = this.listLength(); left > 0; left--) items.push(this.value(itemType));
    return items;
  }

  private skip(type: number): void {
    if (type === TRUE || type === FALSE) return;
    if (type === BYTE) this.pass(1);
    else if (type < DOUBLE) while (this.byte() > 127);
    else if (type === STRUCT) this.skipStruct();
    else if (type === DOUBLE) this.pass(8);
    else if (type === BINARY) this.pass(this.unsigned());
    else for (let itemType = this.itemType(type), left = this.listLength(); left > 0; left--) this.skip(itemType);
  }

  /** In a list, a boolean takes a byte of its own. */
  private itemType(listType: number): number {
    if (listType !== LIST && listType !== SET) throw new Error('its metadata is not valid Thrift');
    return Math.max(BYTE, this.bytes[this.at] & 15);
  }

  byte(): number {
    if (this.at >= this.bytes.length) throw new CutShort();
    return this.bytes[this.at++];
  }

  /** Returns where the bytes start. */
  pass(count: number): number {
    if (!(this.at + count <= this.bytes.length)) throw new CutShort();
    return (this.at += count) - count;
  }

  unsigned(): number {
    for (let value = 0, weight = 1; ; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }

  private signed(): number {
    const folded = this.unsigned();
    // Shifts give small integers, where a division would give doubles that slow down every loop that they bound.
    if (folded < 2 ** 31) return (folded >>> 1) ^ -(folded & 1);
    return folded % 2 === 0 ? folded / 2 : -(folded + 1) / 2;
  }
}
