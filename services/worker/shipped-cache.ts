import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { withPath } from '../lib/job/disk-full.js';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { silentLog } from '../lib/job/log.js';
import type { Shipped } from '../lib/job/spec.js';
import { GiB } from '../lib/job/units.js';
import { RpcError, type BlobApi } from '../lib/rpc/api.js';
import { stampOf } from '../lib/storage/files.js';
import { IS_WINDOWS, whyWindowsForbids } from '../lib/storage/windows.js';
import type { Waiter } from './waiter.js';
import { Link } from './link.js';
import { removeTree } from './private-folder.js';

const DEFAULT_BOUNDS = { bytes: 2 * GiB, files: 64 };

interface Entry {
  folder: string;
  bytes: number;
  /** The attempts that use the file, or wait for it. */
  waiters: Set<Waiter>;
  download: AbortController;
  path: Promise<string>;
  /** Of the file as it was written, once it is whole. */
  written?: { path: string; stamp: string | undefined };
}

/** Local copies of plugin bundles and side files. Beyond its bounds, it drops those that were not used for longest. */
export class ShippedCache {
  /** The most recently used comes last. */
  private readonly entries = new Map<string, Entry>();
  private readonly link = new Link({ log: silentLog, onGiveUp() {} });
  private foldersMade = 0;

  constructor(
    private readonly dir: string,
    private readonly blobs: BlobApi,
    private readonly bounds = DEFAULT_BOUNDS,
  ) {}

  async pathOf(file: Shipped, waiter: Waiter): Promise<string> {
    const { signal } = waiter;
    signal.throwIfAborted();
    const key = `${file.digest}/${file.fileName}`;
    const entry = this.intactEntry(key) ?? this.fetch(key, file);
    this.entries.delete(key);
    this.entries.set(key, entry);
    entry.waiters.add(waiter);
    const over = once(signal, 'abort').then(() => {
      entry.waiters.delete(waiter);
      if (entry.written && this.entries.get(key) !== entry) this.dropUnlessUsed(entry);
      this.trim();
      throw signal.reason;
    });
    return Promise.race([entry.path, over]);
  }

  /** A cleaner of temporary files may have removed the copy, or a plugin may have written to it. */
  private intactEntry(key: string): Entry | undefined {
    const entry = this.entries.get(key);
    if (!entry?.written || entry.written.stamp === stampOf(entry.written.path)) return entry;
    this.dropUnlessUsed(entry);
    return undefined;
  }

  private dropUnlessUsed(entry: Entry): void {
    if (entry.waiters.size > 0) return;
    entry.download.abort();
    // A download that fails removes its own folder. Whatever else stays goes when the worker exits.
    entry.path.then(() => removeTree(entry.folder)).catch(() => {});
  }

  private fetch(key: string, file: Shipped): Entry {
    const download = new AbortController();
    const folder = join(this.dir, String(this.foldersMade++));
    const path = this.link
      // Begun a moment later, when the entry exists.
      .persist(
        () => mkdir(folder, { recursive: true, mode: 0o700 }).then(() => this.download(file, entry)),
        download.signal,
      )
      .catch(async (error) => {
        if (this.entries.get(key) === entry) this.entries.delete(key);
        await removeTree(folder);
        if (!(error instanceof RpcError)) throw error;
        throw new MillraceError('storage-error', `cannot fetch ${file.fileName}: ${errorMessage(error)}`);
      });
    const entry: Entry = { folder, bytes: 0, waiters: new Set(), download, path };
    return entry;
  }

  private async download({ digest, fileName }: Shipped, entry: Entry): Promise<string> {
    const name = basename(fileName);
    // The plugin knows the file by the path that it is given, so one that Windows cannot name gets a name that it can.
    const path = join(
      entry.folder,
      IS_WINDOWS && whyWindowsForbids(name) ? `_${name.replace(/[^\w.-]|\.$/g, '_')}` : name,
    );
    const hash = createHash('sha256');
    const responses = this.blobs.getBlob({ digest }, entry.download.signal);
    async function* chunks(): AsyncIterable<Buffer> {
      entry.bytes = 0;
      for await (const { data } of responses) {
        hash.update(data);
        entry.bytes += data.length;
        for (const waiter of entry.waiters) waiter.onProgress();
        yield data;
      }
    }
    // A side file may be a program, and its mode does not travel.
    await writeFile(path, chunks(), { mode: 0o700 }).catch((error: unknown) => {
      throw withPath(error, path);
    });
    if (hash.digest('hex') !== digest) {
      throw new MillraceError('storage-error', `the coordinator's copy of ${fileName} is damaged`);
    }
    entry.written = { path, stamp: stampOf(path) };
    return path;
  }

  private trim(): void {
    let bytes = [...this.entries.values()].reduce((sum, entry) => sum + entry.bytes, 0);
    for (const [key, entry] of this.entries) {
      const fits = bytes <= this.bounds.bytes && this.entries.size <= this.bounds.files;
      if (entry.waiters.size > 0 || (entry.written && fits)) continue;
      this.entries.delete(key);
      bytes -= entry.bytes;
      this.dropUnlessUsed(entry);
    }
  }
}
