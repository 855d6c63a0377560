import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { RpcError, type BlobApi } from '../lib/rpc/api.js';
import { MiB } from '../lib/job/units.js';
import { storage } from '../lib/storage/index.js';
import type { Entry } from '../lib/storage/storage.js';
import { BlobStore, UNUSED_GRACE_MS } from './blobs.js';

/** Shipped files in S3, for one leader's term. It serves them from local copies, which it fetches when first asked. */
export class BucketBlobs implements BlobApi {
  private readonly copies: BlobStore;
  /** When each blob in the bucket was last wanted, or first seen. */
  private readonly wantedAtMs = new Map<string, number>();
  /** Those that this leader has written to the bucket, or read from it whole. */
  private readonly stored = new Set<string>();
  /** Only the leader adds blobs, so one listing spares a request for each new one. Undefined if that failed. */
  private readonly inherited: Promise<string[] | undefined>;
  private readonly fetching = new Map<string, Promise<boolean>>();

  constructor(
    private readonly folder: string,
    private readonly scratch: string,
    private readonly assertOwner: () => Promise<void>,
  ) {
    this.copies = new BlobStore(join(scratch, 'blobs'));
    this.inherited = storage.list(folder).then(
      (entries) => entries.map(({ name }) => name),
      () => undefined,
    );
  }

  async hasBlob({ digest }: { digest: string }): Promise<{ present: boolean }> {
    const hasCopy = (await this.copies.hasBlob({ digest })).present;
    this.wantedAtMs.set(digest, Date.now());
    return { present: (hasCopy && this.stored.has(digest)) || (await this.fetchOnce(digest)) };
  }

  async putBlob(chunks: AsyncIterable<{ data: Buffer }>): Promise<{ digest: string }> {
    const { digest } = await this.copies.putBlob(chunks);
    this.wantedAtMs.set(digest, Date.now());
    const spool = await mkdtemp(join(this.scratch, 'spool-'));
    try {
      // It is never discarded, as a job may rely on an earlier upload of the same bytes.
      const object = storage.create(`${this.folder}/${digest}`, spool);
      for await (const { data } of this.copies.getBlob({ digest })) object.write(data);
      await object.commit();
    } finally {
      await rm(spool, { recursive: true, force: true });
    }
    this.stored.add(digest);
    return { digest };
  }

  async *getBlob({ digest }: { digest: string }): AsyncIterable<{ data: Buffer }> {
    if (!(await this.hasBlob({ digest })).present) throw new RpcError('NOT_FOUND', `there is no blob ${digest}`);
    yield* this.copies.getBlob({ digest });
  }

  async sweep(inUse: ReadonlySet<string>): Promise<void> {
    await this.copies.sweep(inUse);
    const entries = await storage.list(this.folder);
    for (const { name } of entries)
      if (inUse.has(name) || !this.wantedAtMs.has(name)) this.wantedAtMs.set(name, Date.now());
    // A successor may have jobs of which this coordinator knows nothing.
    await this.assertOwner();
    const unwanted = [...this.wantedAtMs].flatMap(([name, atMs]) => (Date.now() - atMs > UNUSED_GRACE_MS ? name : []));
    for (const name of unwanted) {
      this.wantedAtMs.delete(name);
      this.stored.delete(name);
    }
    await storage.remove(unwanted.map((name) => `${this.folder}/${name}`));
  }

  private fetchOnce(digest: string): Promise<boolean> {
    if (!this.fetching.has(digest))
      this.fetching.set(
        digest,
        this.fetch(digest).finally(() => this.fetching.delete(digest)),
      );
    return this.fetching.get(digest)!;
  }

  private async fetch(digest: string): Promise<boolean> {
    if (!this.stored.has(digest) && (await this.inherited)?.includes(digest) === false) return false;
    const entry = await storage.stat(`${this.folder}/${digest}`);
    if (entry === undefined || (await this.copies.putBlob(chunksOf(entry))).digest !== digest) return false;
    this.stored.add(digest);
    return true;
  }
}

async function* chunksOf(entry: Entry): AsyncIterable<{ data: Buffer }> {
  const object = await storage.open(entry);
  try {
    for (let position = 0; position < entry.bytes; position += MiB) {
      const data = Buffer.allocUnsafe(MiB);
      yield { data: data.subarray(0, await object.read(data, position)) };
    }
  } finally {
    await object.close();
  }
}
