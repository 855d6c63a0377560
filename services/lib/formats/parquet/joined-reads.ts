import { KiB, MiB } from '../../job/units.js';
import type { ByteRanges } from '../byte-ranges.js';

const MAX_GAP_BYTES = 16 * KiB;
const MAX_JOINED_BYTES = 4 * MiB;

interface Request {
  from: number;
  to: number;
  resolve(bytes: Promise<Buffer>): void;
}

/** Joins the reads of neighbouring columns that are asked for together, as each is a request on S3. */
export class JoinedReads {
  private waiting: Request[] = [];

  constructor(readonly ranges: ByteRanges) {}

  read(from: number, to: number): Promise<Buffer> {
    return new Promise((resolve) => {
      if (this.waiting.push({ from, to, resolve }) === 1) queueMicrotask(() => this.send());
    });
  }

  private send(): void {
    const requests = this.waiting.sort((a, b) => a.from - b.from);
    this.waiting = [];
    for (let first = 0, next = 1; first < requests.length; first = next++) {
      const start = requests[first].from;
      let end = requests[first].to;
      for (; next < requests.length; next++) {
        const { from, to } = requests[next];
        if (from - end > MAX_GAP_BYTES || to - start > MAX_JOINED_BYTES) break;
        end = Math.max(end, to);
      }
      const joined = this.ranges.read(start, end);
      for (const { from, to, resolve } of requests.slice(first, next)) {
        resolve(joined.then((bytes) => bytes.subarray(from - start, to - start)));
      }
    }
  }
}
