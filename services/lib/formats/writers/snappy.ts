import { KiB } from '../../job/units.js';
import { instantiate } from '../../job/wasm.js';
import { ByteWriter } from '../../records/bytes.js';

interface Kernel {
  packBlock(start: number, end: number, to: number): number;
}

const BLOCK_BYTES = 64 * KiB;
/** The kernel's table comes first, and packing can make a block a sixth longer. */
const INPUT_AT = 64 * KiB;
const OUTPUT_AT = INPUT_AT + BLOCK_BYTES + 64;
const MORE_PAGES = 3;

const kernel = instantiate<Kernel>('snappy');
kernel.memory.grow(MORE_PAGES);
const memory = new Uint8Array(kernel.memory.buffer);

export function packSnappy(bytes: Uint8Array): Uint8Array {
  const out = new ByteWriter(bytes.length);
  out.varint(bytes.length);
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
    const block = bytes.subarray(at, at + BLOCK_BYTES);
    memory.set(block, INPUT_AT);
    out.raw(memory.subarray(OUTPUT_AT, kernel.packBlock(INPUT_AT, INPUT_AT + block.length, OUTPUT_AT)));
  }
  return out.written();
}
