import { constants, deflateRawSync } from 'node:zlib';
import { extendChecksum } from '../../job/checksum.js';
import { KiB, MiB } from '../../job/units.js';
import type { ByteSink } from '../format.js';
import type { Compress } from './codecs.js';

/** No name, time or operating system, so that equal contents give equal files. */
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);

/** Compresses a file in pieces of a fixed size, so that it does not depend on how its bytes arrive. */
export abstract class CompressedSink {
  heldBytes = 0;
  private held: Buffer[] = [];

  constructor(private readonly pieceBytes: number) {}

  readonly write: ByteSink = (bytes) => {
    for (let at = 0; at < bytes.length;) {
      const part = Buffer.from(bytes.subarray(at, at + this.pieceBytes - this.heldBytes));
      this.held.push(part);
      this.heldBytes += part.length;
      at += part.length;
      if (this.heldBytes === this.pieceBytes) this.flush();
    }
  };

  flush(): void {
    if (this.heldBytes > 0) this.compress(this.take(), false);
  }

  end(): void {
    this.compress(this.take(), true);
  }

  protected abstract compress(piece: Buffer, isLast: boolean): void;

  private take(): Buffer {
    this.heldBytes = 0;
    return Buffer.concat(this.held.splice(0));
  }
}

/** Writes one gzip member, synchronously, which zlib's streams cannot. Pieces are deflated alone and joined, as in pigz. */
export class GzipSink extends CompressedSink {
  private checksum = 0;
  private totalBytes = 0;

  constructor(private readonly sink: ByteSink) {
    super(256 * KiB);
    sink(GZIP_HEADER);
  }

  protected compress(piece: Buffer, isLast: boolean): void {
    this.checksum = extendChecksum(this.checksum, piece);
    this.totalBytes += piece.length;
    this.sink(deflateRawSync(piece, { finishFlush: isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH }));
    if (!isLast) return;
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(this.checksum, 0);
    trailer.writeUInt32LE(this.totalBytes % 2 ** 32, 4);
    this.sink(trailer);
  }
}

/** Writes a frame for each piece. */
export class ZstdSink extends CompressedSink {
  private hasFrame = false;

  constructor(
    private readonly sink: ByteSink,
    private readonly toFrame: Compress,
  ) {
    super(MiB);
  }

  protected compress(piece: Buffer): void {
    if (piece.length > 0 || !this.hasFrame) this.sink(this.toFrame(piece));
    this.hasFrame = true;
  }
}
