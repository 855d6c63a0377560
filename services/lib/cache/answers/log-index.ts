// An index says where the answers of some logs lie. It is a hash table in a file that never changes:
//
//   entries | where each bucket starts | JSON: the logs, and how much of each | bits | JSON's length | CRC-32
//
// An entry is four words: two of its key, the log's number and the offset. The top `bits` of the first word choose
// the bucket. The checksum covers all but the entries. Of a large index, only the buckets' starts are in memory.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { OpenFile } from './shelf.js';

export const ENTRY_WORDS = 4;
const ENTRY_BYTES = ENTRY_WORDS * 4;
const TRAILER_BYTES = 12;
const ENTRIES_PER_BUCKET = 32;
/** Their starts then take 4 MiB, and buckets grow instead. */
const MAX_BITS = 20;
/** An index is written a slice at a time, each of about this many entries. */
const SLICE_ENTRIES = 65_536;

/** An index up to this size is read whole once it is in demand. Merging keeps such indexes few. */
const MAX_RESIDENT_ENTRIES = 524_288;
/** One lookup on disk costs about as much as reading this many entries in a row. */
const ENTRIES_PER_LOOKUP = 256;

/** A log's name, and how many of its bytes are indexed. */
export type Coverage = [log: string, bytes: number];

export interface Place {
  log: string;
  offset: number;
}

/** What an index is made from. */
export interface IndexSource {
  readonly logs: readonly Coverage[];
  readonly count: number;
  /** The entries whose first word starts with these `bits`, and perhaps others. */
  slice(prefix: number, bits: number): Uint32Array;
}

let bucket = new Uint32Array(ENTRIES_PER_BUCKET * ENTRY_WORDS);

export class LogIndex implements IndexSource {
  readonly count: number;
  private lookups = 0;
  private resident?: Uint32Array;

  private constructor(
    readonly name: string,
    readonly file: OpenFile,
    readonly logs: readonly Coverage[],
    private readonly bits: number,
    private readonly starts: Uint32Array,
  ) {
    this.count = starts[2 ** bits];
  }

  /** Undefined if it is damaged. */
  static read(name: string, file: OpenFile): LogIndex | undefined {
    const trailer = file.slice(Math.max(0, file.bytes - TRAILER_BYTES), file.bytes);
    if (trailer.length < TRAILER_BYTES) return undefined;
    const [bits, jsonBytes, checksum] = [0, 4, 8].map((at) => trailer.readUInt32LE(at));
    const startsBytes = (2 ** bits + 1) * 4;
    const footerAt = file.bytes - TRAILER_BYTES - jsonBytes - startsBytes;
    if (bits > MAX_BITS || footerAt < 0) return undefined;
    const footer = file.slice(footerAt, file.bytes - 4);
    if (crc32(footer) !== checksum) return undefined;
    const starts = new Uint32Array(footer.buffer, 0, startsBytes / 4);
    if (starts[2 ** bits] * ENTRY_BYTES !== footerAt) return undefined;
    const logs = JSON.parse(footer.toString('utf8', startsBytes, startsBytes + jsonBytes)) as Coverage[];
    return new LogIndex(name, file, logs, bits, starts);
  }

  /** Adds each place that may hold the key with these first words. */
  find(high: number, low: number, places: Place[]): void {
    const number = prefixOf(high, this.bits);
    const first = this.starts[number];
    const bytes = (this.starts[number + 1] - first) * ENTRY_BYTES;
    if (bytes === 0) return;
    if (++this.lookups * ENTRIES_PER_LOOKUP > this.count && this.count <= MAX_RESIDENT_ENTRIES) {
      this.resident ??= wordsOf(this.file.slice(0, this.count * ENTRY_BYTES));
    }
    if (!this.resident && bytes > bucket.byteLength) bucket = new Uint32Array(bytes / 2);
    const words = this.resident ?? bucket;
    const start = this.resident ? first * ENTRY_WORDS : 0;
    const end = start + (this.resident ? bytes : this.file.read(bucket, bytes, first * ENTRY_BYTES)) / 4;
    for (let at = start; at < end; at += ENTRY_WORDS) {
      const isMatch = words[at] === high && words[at + 1] === low && words[at + 2] < this.logs.length;
      if (isMatch) places.push({ log: this.logs[words[at + 2]][0], offset: words[at + 3] });
    }
  }

  slice(prefix: number, bits: number): Uint32Array {
    const scale = 2 ** (this.bits - bits);
    const [first, end] = [this.starts[Math.floor(prefix * scale)], this.starts[Math.ceil((prefix + 1) * scale)]];
    const bytes = this.file.slice(first * ENTRY_BYTES, end * ENTRY_BYTES);
    // An index that claimed these entries without holding them would hide their answers for good.
    if (bytes.length < (end - first) * ENTRY_BYTES) throw new IndexGone();
    return wordsOf(bytes);
  }
}

/** Another machine has merged the index and removed it, on a file system that then ends reads of it. */
export class IndexGone extends Error {}

/** The bytes of one index of all these sources. Of each log that `exists`, it takes the source that covers most. */
export async function* mergeIndexes(
  sources: readonly IndexSource[],
  exists: (log: string) => boolean,
): AsyncGenerator<Uint8Array> {
  const { logs, numbers } = chooseLogs(sources, exists);
  const total = sources.reduce((sum, { count }) => sum + count, 0);
  const bits = Math.min(MAX_BITS, bitsFor(total / ENTRIES_PER_BUCKET));
  const sliceBits = bitsFor(total / SLICE_ENTRIES);
  const starts = new Uint32Array(2 ** bits + 1);
  const buckets = 2 ** (bits - sliceBits);

  for (let prefix = 0; prefix < 2 ** sliceBits; prefix++) {
    const slices = sources.map((source) => source.slice(prefix, sliceBits));
    const eachEntry = (visit: (bucket: number, words: Uint32Array, at: number, log: number) => void): void => {
      for (const [source, words] of slices.entries()) {
        for (let at = 0; at < words.length; at += ENTRY_WORDS) {
          const log = numbers[source][words[at + 2]] ?? -1;
          if (log >= 0 && prefixOf(words[at], sliceBits) === prefix) visit(prefixOf(words[at], bits), words, at, log);
        }
      }
    };
    // A counting sort by bucket.
    const first = prefix * buckets;
    eachEntry((number) => starts[number + 1]++);
    for (let number = first; number < first + buckets; number++) starts[number + 1] += starts[number];
    const next = starts.slice(first, first + buckets);
    const sorted = new Uint32Array((starts[first + buckets] - starts[first]) * ENTRY_WORDS);
    eachEntry((number, words, at, log) => {
      const to = (next[number - first]++ - starts[first]) * ENTRY_WORDS;
      sorted[to] = words[at];
      sorted[to + 1] = words[at + 1];
      sorted[to + 2] = log;
      sorted[to + 3] = words[at + 3];
    });
    yield new Uint8Array(sorted.buffer);
    await nextTurn();
  }
  const json = Buffer.from(JSON.stringify(logs));
  const footer = Buffer.concat([new Uint8Array(starts.buffer), json, wordsToBytes(bits, json.length)]);
  yield Buffer.concat([footer, wordsToBytes(crc32(footer))]);
}

/** `numbers` gives each source's logs their numbers in the new index, or -1. */
function chooseLogs(
  sources: readonly IndexSource[],
  exists: (log: string) => boolean,
): { logs: Coverage[]; numbers: number[][] } {
  const best = new Map<string, Coverage>();
  const offered = sources.map(({ logs }) => logs);
  for (const coverage of offered.flat()) {
    const [log, bytes] = coverage;
    if (exists(log) && bytes > (best.get(log)?.[1] ?? -1)) best.set(log, coverage);
  }
  const logs = [...best.values()];
  const numberOf = new Map(logs.map((coverage, number) => [coverage, number]));
  return { logs, numbers: offered.map((each) => each.map((coverage) => numberOf.get(coverage) ?? -1)) };
}

function prefixOf(word: number, bits: number): number {
  return bits === 0 ? 0 : word >>> (32 - bits);
}

function bitsFor(count: number): number {
  return Math.ceil(Math.log2(Math.max(1, count)));
}

function wordsOf(bytes: Buffer): Uint32Array {
  return new Uint32Array(bytes.buffer, 0, bytes.length >> 2);
}

function wordsToBytes(...words: number[]): Uint8Array {
  return new Uint8Array(Uint32Array.from(words).buffer);
}
