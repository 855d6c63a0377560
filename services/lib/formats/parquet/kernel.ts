// wasm/parquet, which works on one slice at a time. Copying a slice in and out costs little beside decoding it.
import { instantiate } from '../../job/wasm.js';

/** Few enough that the slices of several columns stay in the processor's cache together. */
export const SLICE_ENTRIES = 16384;

interface Kernel {
  readRuns(state: number, end: number, width: number, to: number, count: number): number;
  largest(from: number, count: number): number;
  narrow(from: number, to: number, count: number, least: number): number;
  widen(from: number, to: number, count: number, least: number, most: number, divisor: number): number;
}

const SPARE_BYTES = 64;
/** The memory holds the state of `readRuns`, then the input, and then the output. */
export const INPUT = 16;
export const INPUT_BYTES = 8 * SLICE_ENTRIES;
export const OUTPUT = INPUT + INPUT_BYTES + SPARE_BYTES;

export const kernel = instantiate<Kernel>('parquet');
kernel.memory.grow(Math.ceil((OUTPUT + INPUT_BYTES + SPARE_BYTES) / 2 ** 16));
export const memory = new Uint8Array(kernel.memory.buffer);
export const words = new Int32Array(kernel.memory.buffer);
