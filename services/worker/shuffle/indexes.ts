import { MiB } from '../../lib/job/units.js';
import type { ByteRange } from '../../lib/records/segment-format.js';
import { readIndex } from '../../lib/records/segment.js';

const MAX_BYTES = 64 * MiB;
const BYTES_PER_SEGMENT = 256;

/** Remembers where segments' partitions lie, or every reader of a shuffle would open every segment just to ask. */
export class SegmentIndexes {
  /** By path: the start of each run, and the end of the last. */
  private readonly edges = new Map<string, Uint32Array | Float64Array>();
  private bytes = 0;

  /** Undefined if the segment is missing or damaged. A promise only if it must be opened. */
  locate(path: string, first: number, count: number): ByteRange[] | undefined | Promise<ByteRange[] | undefined> {
    const edges = this.edges.get(path);
    if (edges === undefined)
      return this.load(path).then((runs) =>
        runs && first + count <= runs.length ? runs.slice(first, first + count) : undefined,
      );
    const runs: ByteRange[] = [];
    for (let at = first; at < first + count; at++) runs.push({ start: edges[at], end: edges[at + 1] });
    return first + count < edges.length ? runs : undefined;
  }

  forgetUnder(folder: string): void {
    for (const [path, { byteLength }] of this.edges) {
      if (path.startsWith(folder) && this.edges.delete(path)) this.bytes -= byteLength + BYTES_PER_SEGMENT;
    }
  }

  private async load(path: string): Promise<ByteRange[] | undefined> {
    const runs = await readIndex(path);
    // Readers go through the segments in order, so dropping the oldest would drop each just before it is wanted.
    if (runs === undefined || this.bytes > MAX_BYTES || this.edges.has(path)) return runs;
    const offsets = [runs[0].start, ...runs.map(({ end }) => end)];
    const edges = offsets[runs.length] < 2 ** 32 ? Uint32Array.from(offsets) : Float64Array.from(offsets);
    this.edges.set(path, edges);
    this.bytes += edges.byteLength + BYTES_PER_SEGMENT;
    return runs;
  }
}
