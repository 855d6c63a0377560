import { KiB } from '../../job/units.js';

/** Many callers want only a file's first bytes, so nothing is read ahead until this much has been used. */
const READ_AHEAD_FROM_BYTES = 256 * KiB;

/** What a decoder found wrong with its input. The message completes "the gzip file is ...". */
export class CodecFault extends Error {
  constructor(
    message: string,
    readonly hint = '',
  ) {
    super(message);
  }
}

export const cutShort = (): CodecFault => new CodecFault('cut short');
export const damaged = (cause: string): CodecFault => new CodecFault(`damaged (${cause})`);

/** A decoder's input: chunks that are cut anywhere, taken in the sizes that the decoder wants. */
export class ChunkReader {
  private readonly chunks: AsyncIterator<Buffer>;
  private readonly held: Buffer[] = [];
  private ahead?: Promise<IteratorResult<Buffer>>;
  private pulledBytes = 0;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  /** At least one byte and at most `most`; undefined at the end. */
  async some(most = Infinity): Promise<Buffer | undefined> {
    const chunk = this.held.pop() ?? (await this.pull());
    if (chunk === undefined || chunk.length <= most) return chunk;
    this.unread(chunk.subarray(most));
    return chunk.subarray(0, most);
  }

  /** Fewer only at the end. */
  async upTo(bytes: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let part, wanted = bytes; wanted > 0 && (part = await this.some(wanted)); wanted -= part.length) {
      parts.push(part);
    }
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  }

  async exactly(bytes: number): Promise<Buffer> {
    const taken = await this.upTo(bytes);
    if (taken.length < bytes) throw cutShort();
    return taken;
  }

  unread(bytes: Buffer): void {
    if (bytes.length > 0) this.held.push(bytes);
  }

  async hasMore(): Promise<boolean> {
    const chunk = await this.some();
    if (chunk) this.unread(chunk);
    return chunk !== undefined;
  }

  /** Passes over zero padding. False if nothing follows it. */
  async hasMoreThanZeros(): Promise<boolean> {
    for (let chunk; (chunk = await this.some());) {
      const index = chunk.findIndex((byte) => byte !== 0);
      if (index < 0) continue;
      this.unread(chunk.subarray(index));
      return true;
    }
    return false;
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private async pull(): Promise<Buffer | undefined> {
    for (;;) {
      const next = await (this.ahead ?? this.chunks.next());
      this.ahead = undefined;
      if (next.done) return undefined;
      this.pulledBytes += next.value.length;
      if (this.pulledBytes > READ_AHEAD_FROM_BYTES) {
        this.ahead = this.chunks.next();
        // Its failure is reported when its bytes are wanted.
        this.ahead.catch(() => {});
      }
      if (next.value.length > 0) return next.value;
    }
  }
}
