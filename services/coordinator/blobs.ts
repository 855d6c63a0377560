import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import { formatBytes, MiB } from '../lib/job/units.js';
import { RpcError, type BlobApi } from '../lib/rpc/api.js';
import { storage } from '../lib/storage/index.js';

/** A client puts its blobs before it submits the job that names them, so a blob that no job uses is kept a while. */
export const UNUSED_GRACE_MS = 10 * 60_000;

/** Plugin bundles and side files, each in a file named by its SHA-256. They are as durable as the journal. */
export class BlobStore implements BlobApi {
  constructor(private readonly dir: string) {}

  /** Stores a copy of a local file, and returns its digest. */
  async add(path: string): Promise<string> {
    return (await this.putBlob(readChunks(path))).digest;
  }

  /** A damaged blob counts as absent, so that the client puts its good copy over it. */
  async hasBlob({ digest }: { digest: string }): Promise<{ present: boolean }> {
    try {
      // Whoever asks is about to rely on the answer, so the grace period starts again.
      await utimes(this.pathOf(digest), new Date(), new Date());
      const hash = createHash('sha256');
      for await (const { data } of readChunks(this.pathOf(digest))) hash.update(data);
      return { present: hash.digest('hex') === digest };
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return { present: false };
      throw error;
    }
  }

  async putBlob(chunks: AsyncIterable<{ data: Buffer }>): Promise<{ digest: string }> {
    await storage.makeFolder(this.dir);
    const partial = join(this.dir, `${randomUUID()}.partial`);
    const file = storage.create(partial, this.dir);
    const hash = createHash('sha256');
    let bytes = 0;
    try {
      for await (const { data } of chunks) {
        bytes += data.length;
        if (bytes > LIMITS.blobBytes) {
          throw new RpcError('RESOURCE_EXHAUSTED', `a shipped file may be at most ${formatBytes(LIMITS.blobBytes)}`);
        }
        hash.update(data);
        file.write(data);
      }
      await file.commit();
      const digest = hash.digest('hex');
      await storage.move([{ from: partial, to: this.pathOf(digest) }]);
      return { digest };
    } catch (error) {
      await file.discard();
      throw error;
    }
  }

  async *getBlob({ digest }: { digest: string }): AsyncIterable<{ data: Buffer }> {
    try {
      yield* readChunks(this.pathOf(digest));
    } catch (error) {
      throw errorCode(error) === 'ENOENT' ? new RpcError('NOT_FOUND', `there is no blob ${digest}`) : error;
    }
  }

  /** Removes the blobs, and the remains of broken uploads, that nobody has wanted for a while. */
  async sweep(inUse: ReadonlySet<string>): Promise<void> {
    for (const { name, location } of await storage.list(this.dir)) {
      if (inUse.has(name)) continue;
      const touchedMs = (await stat(location).catch(() => undefined))?.mtimeMs ?? Infinity;
      if (Date.now() - touchedMs > UNUSED_GRACE_MS) await rm(location, { force: true });
    }
  }

  private pathOf(digest: string): string {
    if (!/^[0-9a-f]{64}$/.test(digest)) throw new RpcError('INVALID_ARGUMENT', 'a digest is 64 lower-case hex digits');
    return join(this.dir, digest);
  }
}

async function* readChunks(path: string): AsyncIterable<{ data: Buffer }> {
  for await (const data of createReadStream(path, { highWaterMark: MiB })) yield { data };
}
