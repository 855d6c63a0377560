import { ByteWriter } from './bytes.js';
import type { Pair, PairSource } from './pair.js';
import type { RunReader } from './run-reader.js';

// A key's code tells how it follows an earlier key: at which three-byte word they part, and its own word there. Of two
// keys that follow the same one, that with the lower code comes first.
const WORD_BYTES = 3;
const CODED_WORDS = 126;
const CODED_BYTES = CODED_WORDS * WORD_BYTES;
/** The keys are equal, or part only after the coded bytes. */
const ALIKE = 0;
const ENDED = (CODED_WORDS + 1) << 24;

/**
 * Merges runs with a tree of losers. Of equal keys, the earlier run's wins. Each loser has an offset-value code against
 * the key that beat it, so most matches compare two integers, however long a start the keys share.
 */
export class Tournament implements PairSource {
  /** Node 0 holds the winner. The leaf of run i would be node `readers.length + i`. */
  private readonly losers: Int32Array;
  /** By run. */
  private readonly codes: Int32Array;
  /** A block's last key, which the next block overwrites. */
  private readonly lastKey = new ByteWriter(CODED_BYTES);
  private started = false;

  constructor(private readonly readers: readonly RunReader[]) {
    this.losers = new Int32Array(readers.length);
    this.codes = new Int32Array(readers.length);
  }

  next(): Pair | undefined {
    const { losers, codes, readers } = this;
    if (readers.length <= 1) return readers[0]?.advance() ? readers[0].pair : undefined;
    let winner = losers[0];
    if (this.started) {
      // All losers on the last winner's path are coded against it, as is the key that follows it in its run.
      let code = (codes[winner] = this.advance(readers[winner]));
      for (let node = (readers.length + winner) >> 1; node > 0; node >>= 1) {
        const rival = losers[node];
        const lead = codes[rival] - code;
        // A mask in place of a branch, which the processor would mispredict half of the time.
        const rivalWins = lead === 0 ? this.breakTie(rival, winner) : lead >> 31;
        const swap = (rival ^ winner) & rivalWins;
        losers[node] = rival ^ swap;
        winner ^= swap;
        code += lead & rivalWins;
      }
    } else {
      this.started = true;
      winner = this.play(1);
    }
    losers[0] = winner;
    return codes[winner] === ENDED ? undefined : readers[winner].pair;
  }

  private play(node: number): number {
    const { codes, readers } = this;
    if (node >= readers.length) {
      const run = node - readers.length;
      codes[run] = readers[run].advance() ? codeAt(readers[run].pair, 0) : ENDED;
      return run;
    }
    const left = this.play(node * 2);
    const right = this.play(node * 2 + 1);
    const leftWins = codes[left] === codes[right] ? this.breakTie(left, right) !== 0 : codes[left] < codes[right];
    this.losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  /** Gives the code of the run's next key against its last. */
  private advance(reader: RunReader): number {
    const { pair } = reader;
    let { view, keyStart } = pair;
    const lastLength = Math.min(pair.keyEnd - keyStart, CODED_BYTES);
    if (reader.isAtBlockEnd) {
      this.lastKey.position = 0;
      this.lastKey.copy(pair, keyStart, keyStart + lastLength);
      view = this.lastKey.view;
      keyStart = 0;
    }
    if (!reader.advance()) return ENDED;
    const length = Math.min(lastLength, pair.keyEnd - pair.keyStart);
    const at = firstDifference(view, keyStart, pair.view, pair.keyStart, 0, length);
    return at === length ? ALIKE : codeAt(pair, at);
  }

  /** For runs with equal codes: -1 if `a` wins, and otherwise 0. The loser is coded against the winner. */
  private breakTie(a: number, b: number): number {
    const { codes } = this;
    if (codes[a] === ENDED) return 0;
    const x = this.readers[a].pair;
    const y = this.readers[b].pair;
    const length = Math.min(x.keyEnd - x.keyStart, y.keyEnd - y.keyStart);
    const known = (CODED_WORDS - (codes[a] >> 24)) * WORD_BYTES;
    const at = firstDifference(x.view, x.keyStart, y.view, y.keyStart, known, length);
    // No key is the start of another, so those that do not differ are equal.
    const aWins = at === length ? a < b : x.bytes[x.keyStart + at] < y.bytes[y.keyStart + at];
    codes[aWins ? b : a] = at === length || at >= CODED_BYTES ? ALIKE : codeAt(aWins ? y : x, at);
    return aWins ? -1 : 0;
  }
}

/** The code of a key that parts from another at this byte. */
function codeAt({ view, keyStart, keyEnd }: Pair, offset: number): number {
  const index = (offset / WORD_BYTES) | 0;
  const start = keyStart + index * WORD_BYTES;
  const spareBits = 8 * Math.max(0, start + WORD_BYTES - keyEnd);
  return ((CODED_WORDS - index) << 24) | (((view.getInt32(start) >>> 8) >> spareBits) << spareBits);
}

/** The first offset from `from` on at which two ranges differ, or their `length`. */
function firstDifference(
  a: DataView,
  aStart: number,
  b: DataView,
  bStart: number,
  from: number,
  length: number,
): number {
  for (let at = from; at < length; at += 4) {
    const bits = a.getInt32(aStart + at) ^ b.getInt32(bStart + at);
    if (bits !== 0) return Math.min(length, at + (Math.clz32(bits) >> 3));
  }
  return length;
}
