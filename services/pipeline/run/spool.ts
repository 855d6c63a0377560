import { closeSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { ByteWriter, viewOf } from '../../lib/records/bytes.js';
import { ValueDecoder } from '../../lib/records/value-decoder.js';
import { writeValue } from '../../lib/records/value-encoder.js';

/** Any number of values, which can be gone through any number of times. What does not fit in memory is on disk. */
export class Spool implements Iterable<unknown> {
  private readonly tail = new ByteWriter();
  /** The sizes of the pieces in the file. */
  private pieces: number[] = [];

  constructor(
    private readonly path: string,
    private readonly memoryBytes: number,
  ) {}

  get isEmpty(): boolean {
    return this.tail.position === 0 && this.pieces.length === 0;
  }

  /** If it refuses the value, nothing has changed. */
  add(value: unknown): void {
    const { tail } = this;
    const start = tail.position;
    try {
      writeValue(tail, value);
    } catch (error) {
      tail.position = start;
      throw error;
    }
  }

  /** Call it after each `add`. It stands apart since its errors are no value's fault. */
  makeRoom(): void {
    if (this.tail.position < this.memoryBytes) return;
    writeFileSync(this.path, this.tail.written(), { flag: 'a' });
    this.pieces.push(this.tail.position);
    this.tail.position = 0;
  }

  clear(): void {
    if (this.pieces.length > 0) rmSync(this.path);
    this.pieces = [];
    this.tail.position = 0;
  }

  *[Symbol.iterator](): Generator<unknown> {
    let position = 0;
    for (const size of this.pieces) {
      yield* valuesIn(this.read(position, size));
      position += size;
    }
    yield* valuesIn(this.tail.written());
  }

  private read(position: number, size: number): Buffer {
    const piece = Buffer.allocUnsafe(size);
    const file = openSync(this.path, 'r');
    try {
      if (readSync(file, piece, 0, size, position) < size) throw new Error(`${this.path} was cut short`);
      return piece;
    } finally {
      closeSync(file);
    }
  }
}

function* valuesIn(bytes: Buffer): Generator<unknown> {
  const decoder = new ValueDecoder({ bytes, view: viewOf(bytes) });
  while (decoder.position < bytes.length) yield decoder.value();
}
