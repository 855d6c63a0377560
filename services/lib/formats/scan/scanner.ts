import { KiB, MiB } from '../../job/units.js';
import { instantiate } from '../../job/wasm.js';
import * as tape from './tape.js';

const PAGE_BYTES = 64 * KiB;
const TAPE_BYTES = 128 * KiB;
/** A memory never shrinks, so one that a huge record has grown is not kept. */
const MAX_IDLE_BYTES = 4 * MiB;

/** The exports of wasm/text, where each is described. */
interface Kernel {
  setLayout(plan: number, nodes: number, tape: number, text: number): void;
  bytesScanned(): number;
  linesScanned(): number;
  countLines(from: number, to: number): number;
  setDialect(delimiter: number, delimiterBytes: number, quote: number, escape: number, isPadded: boolean): void;
  setFieldList(address: number, room: number): void;
  setTable(namedFields: number, allFields: number, header: number, headerBytes: number, decimalMark: number): void;
  scanCsv(bytes: number, ownBytes: number): number;
  headersScanned(): number;
  passOpenRow(bytes: number): number;
  followQuotes(bytes: number, startsInQuotes: boolean): number;
  findClosingQuote(from: number, bytes: number): number;
  canCloseField(offset: number): number;
  scanJsonLines(bytes: number): number;
  scanJsonValues(bytes: number, areItems: boolean): number;
  passJsonValue(bytes: number): number;
  jsonFault(): number;
}

export interface PlanNode {
  kind: number;
  precision?: number;
  scale?: number;
  column?: number;
  name?: string;
  firstChild?: number;
  children?: number;
}

const idle: Scanner[] = [];

/** An instance of wasm/text. Its memory holds what `put` and `reserve` laid out, then the plan, the tape and the text. */
export class Scanner {
  readonly kernel = instantiate<Kernel>('text');
  bytes = Buffer.from(this.kernel.memory.buffer);
  words = new Int32Array(this.kernel.memory.buffer);
  doubles = new Float64Array(this.kernel.memory.buffer);
  /** The scanned text as Latin-1, from which ASCII strings are sliced with no native call. */
  latin1 = '';
  /** Both in words. */
  tapeStart = 0;
  recordWords = 0;
  textAddress = 0;
  private free = tape.FREE_MEMORY;

  /** An instance reserves gigabytes of address space, so they are used again. */
  static take(): Scanner {
    return idle.pop() ?? new Scanner();
  }

  static borrow<Result>(use: (scanner: Scanner) => Result): Result {
    const scanner = Scanner.take();
    try {
      return use(scanner);
    } finally {
      scanner.release();
    }
  }

  release(): void {
    this.free = tape.FREE_MEMORY;
    this.latin1 = '';
    if (this.bytes.length <= MAX_IDLE_BYTES) idle.push(this);
  }

  reserve(bytes: number): number {
    const address = this.free;
    this.free += Math.ceil(bytes / 16) * 16;
    this.ensure(this.free);
    return address;
  }

  put(bytes: Uint8Array): number {
    const address = this.reserve(bytes.length);
    this.bytes.set(bytes, address);
    return address;
  }

  /** Ends the layout. A scan then stops after `records`, if not before. */
  setPlan(nodes: readonly PlanNode[], records?: number): void {
    const plan = this.reserve(nodes.length * tape.NODE_WORDS * 4);
    nodes.forEach(({ kind, precision = 0, scale = 0, column = 0, name, firstChild = 0, children = 0 }, index) => {
      const nameAddress = name ? this.put(Buffer.from(name)) : 0;
      const node = this.words.subarray(plan / 4 + index * tape.NODE_WORDS);
      node[tape.NODE_KIND] = kind;
      node[tape.NODE_PRECISION] = precision;
      node[tape.NODE_SCALE] = scale;
      node[tape.NODE_COLUMN] = column;
      node[tape.NODE_NAME] = nameAddress;
      node[tape.NODE_NAME_BYTES] = Buffer.byteLength(name ?? '');
      node[tape.NODE_FIRST_CHILD] = firstChild;
      node[tape.NODE_CHILDREN] = children;
    });
    this.recordWords = tape.HEAD_WORDS + nodes.length * tape.CELL_WORDS;
    const recordBytes = this.recordWords * 4;
    const tapeAddress = this.reserve((records ?? Math.ceil(TAPE_BYTES / recordBytes)) * recordBytes);
    this.tapeStart = tapeAddress >> 2;
    this.textAddress = this.free;
    this.kernel.setLayout(plan, nodes.length, tapeAddress, this.textAddress);
  }

  /** Gives the text's size. */
  load(text: Uint8Array): number {
    this.ensure(this.textAddress + text.length);
    this.bytes.set(text, this.textAddress);
    this.bytes[this.textAddress + text.length] = 0;
    return text.length;
  }

  /** The text of a cell that has some. */
  textOf(cell: number): string {
    const { words } = this;
    const start = words[cell + tape.CELL_START];
    const end = words[cell + tape.CELL_END];
    if ((words[cell + tape.CELL_TAG] & tape.NOT_ASCII) === 0) return this.latin1.slice(start, end);
    return this.bytes.toString('utf8', this.textAddress + start, this.textAddress + end);
  }

  /** A record as it stands in the text. */
  sourceOf(record: number): Buffer {
    const { words, textAddress } = this;
    return this.bytes.subarray(
      textAddress + words[record + tape.HEAD_START],
      textAddress + words[record + tape.HEAD_END],
    );
  }

  private ensure(address: number): void {
    const lacking = address + tape.SLACK - this.bytes.length;
    if (lacking <= 0) return;
    const { memory } = this.kernel;
    memory.grow(Math.ceil(lacking / PAGE_BYTES));
    this.bytes = Buffer.from(memory.buffer);
    this.words = new Int32Array(memory.buffer);
    this.doubles = new Float64Array(memory.buffer);
  }
}

export function countLines(bytes: Buffer): number {
  return Scanner.borrow((scanner) => {
    const address = scanner.reserve(PAGE_BYTES);
    let lines = 0;
    for (let at = 0; at < bytes.length; at += PAGE_BYTES) {
      lines += scanner.kernel.countLines(address, address + bytes.copy(scanner.bytes, address, at, at + PAGE_BYTES));
    }
    return lines;
  });
}
