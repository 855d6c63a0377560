import { KiB } from '../job/units.js';
import { ByteWriter } from './bytes.js';
import { PairSorter } from './pair-sort.js';
import { Pair } from './pair.js';
import type { SegmentWriter } from './segment-writer.js';

/** A pair's offset and partition, and its share of the arrays that sorting uses. */
const INDEX_BYTES_PER_PAIR = 22;
const PREFETCH_PAIRS = 64;
const CACHE_LINE_BYTES = 64;

/** Encoded pairs in the order they came, with an index that is sorted in their place. */
export class PairBuffer {
  /** Pairs are written here and then added. Pages that are never touched cost no memory. */
  readonly out: ByteWriter;
  count = 0;
  private offsets = new Uint32Array(KiB);
  private partitions = new Uint16Array(KiB);
  private sorted = new Uint32Array(KiB);
  /** Nothing reads it, but a load that goes nowhere would be optimised away. */
  private readonly fetched = new Uint8Array(PREFETCH_PAIRS);
  private readonly sorter = new PairSorter();

  constructor(readonly limitBytes: number) {
    this.out = new ByteWriter(limitBytes);
  }

  get isFull(): boolean {
    return this.out.position + this.count * INDEX_BYTES_PER_PAIR >= this.limitBytes;
  }

  add(offset: number, partition: number): void {
    if (this.count === this.offsets.length) this.growIndex();
    this.offsets[this.count] = offset;
    this.partitions[this.count++] = partition;
  }

  /** Writes each partition as a sorted run, and empties the buffer. */
  drainTo(segment: SegmentWriter, reducers: number): void {
    const ends = this.groupByPartition(reducers);
    const pair = new Pair(this.out);
    for (let partition = 0; partition < reducers; partition++) {
      const start = partition === 0 ? 0 : ends[partition - 1];
      if (ends[partition] > start) this.writeSorted(segment, this.sorted.subarray(start, ends[partition]), pair);
      segment.endRun();
    }
    this.count = 0;
    this.out.position = 0;
  }

  private writeSorted(segment: SegmentWriter, offsets: Uint32Array, pair: Pair): void {
    this.sorter.sort(this.out, offsets);
    for (let index = 0; index < offsets.length; index++) {
      if (index % PREFETCH_PAIRS === 0) this.prefetch(offsets, index);
      pair.moveTo(offsets[index]);
      segment.write(pair);
    }
  }

  /** Sorted pairs lie all over the buffer. Loads that do not depend on each other wait for memory together. */
  private prefetch(offsets: Uint32Array, first: number): void {
    const { bytes, position } = this.out;
    const count = Math.min(PREFETCH_PAIRS, offsets.length - first);
    const reach = Math.min(2 * CACHE_LINE_BYTES, Math.floor(position / this.count));
    for (let index = 0; index < count; index++) {
      const start = offsets[first + index];
      const end = Math.min(position, start + reach);
      this.fetched[index] = bytes[start] ^ bytes[(start + end) >>> 1] ^ bytes[end];
    }
  }

  /** A counting sort into `sorted`. Returns where each partition ends. */
  private groupByPartition(reducers: number): Uint32Array {
    const { count, offsets, partitions, sorted } = this;
    const places = new Uint32Array(reducers + 1);
    for (let index = 0; index < count; index++) places[partitions[index] + 1]++;
    for (let partition = 1; partition < reducers; partition++) places[partition] += places[partition - 1];
    for (let index = 0; index < count; index++) sorted[places[partitions[index]]++] = offsets[index];
    return places;
  }

  private growIndex(): void {
    const { offsets, partitions } = this;
    this.offsets = new Uint32Array(offsets.length * 4);
    this.partitions = new Uint16Array(offsets.length * 4);
    this.sorted = new Uint32Array(offsets.length * 4);
    this.offsets.set(offsets);
    this.partitions.set(partitions);
  }
}
