import { MiB } from '../../job/units.js';

const MAX_REUSED_BYTES = 4 * MiB;
const MAX_SPARE_BYTES = 32 * MiB;

type Use = 'page' | 'ids' | 'stored' | 'numbers';

/** Gives a column's buffers, which hold at least the bytes asked for and are not cleared. */
export type Allocate = (use: Use, bytes: number) => ArrayBuffer;

export const allocateAnew: Allocate = (_, bytes) => Buffer.allocUnsafeSlow(bytes).buffer;

/**
 * For a column that holds one page and one slice at a time. V8 counts buffers apart from its heap, and collects the
 * whole heap after every 64 MiB of new ones.
 */
export class ReusedBuffers {
  private static readonly spare: ReusedBuffers[] = [];
  private readonly buffers = new Map<Use, ArrayBuffer>();

  static take(): ReusedBuffers {
    return this.spare.shift() ?? new ReusedBuffers();
  }

  /** Overwrites the last buffer given for that use. */
  readonly allocate: Allocate = (use, bytes) => {
    const last = this.buffers.get(use);
    if (last !== undefined && last.byteLength >= bytes) return last;
    if (bytes > MAX_REUSED_BYTES) return allocateAnew(use, bytes);
    const buffer = allocateAnew(use, 2 ** Math.ceil(Math.log2(bytes + 1)));
    this.buffers.set(use, buffer);
    return buffer;
  };

  /** Leaves them to the process's next split. */
  giveBack(): void {
    const { spare } = ReusedBuffers;
    if (spare.reduce((sum, { bytes }) => sum + bytes, this.bytes) <= MAX_SPARE_BYTES && spare.length < 64)
      spare.push(this);
  }

  private get bytes(): number {
    return [...this.buffers.values()].reduce((sum, { byteLength }) => sum + byteLength, 0);
  }
}
