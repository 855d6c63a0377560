import { KiB, MiB } from '../../job/units.js';
import { instantiate, type WasmMemory } from '../../job/wasm.js';

type Unpack = (from: number, fromEnd: number, start: number, end: number) => number;
type Kernel = { unsnappy: Unpack; unlz4: Unpack; memory: WasmMemory };

const PAGE_BYTES = 64 * KiB;
/** The kernel may run this far over its input and its output. */
const SPARE_BYTES = 32;
/** A WebAssembly memory never shrinks, so a larger block gets one of its own, which goes when its bytes do. */
const MAX_SHARED_BYTES = 16 * MiB;

let shared: Kernel | undefined;

/** Unpacks a raw block that gives at most `mostBytes`. Undefined if it is damaged. */
export function unpackBlock(
  codec: 'snappy' | 'lz4',
  packed: Uint8Array,
  mostBytes: number,
  allocate = (bytes: number): ArrayBuffer => Buffer.allocUnsafeSlow(bytes).buffer,
): Buffer | undefined {
  const start = packed.length + SPARE_BYTES;
  const needed = start + mostBytes + SPARE_BYTES;
  const kernel = needed > MAX_SHARED_BYTES ? instantiate<Kernel>('blocks') : (shared ??= instantiate<Kernel>('blocks'));
  const { memory } = kernel;
  if (needed > memory.buffer.byteLength) memory.grow(Math.ceil((needed - memory.buffer.byteLength) / PAGE_BYTES));
  new Uint8Array(memory.buffer).set(packed);
  const end = (codec === 'snappy' ? kernel.unsnappy : kernel.unlz4)(0, packed.length, start, start + mostBytes) >>> 0;
  if (end === 0) return undefined;
  const output = Buffer.from(memory.buffer, start, end - start);
  if (kernel !== shared) return output;
  const copy = Buffer.from(allocate(output.length), 0, output.length);
  copy.set(output);
  return copy;
}
