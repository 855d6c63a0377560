import { constants } from 'node:fs';
import { copyFile, mkdtemp, rm, stat, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Failure, failure } from '../lib/job/failure.js';
import { formatBytes, MiB } from '../lib/job/units.js';
import { stampOf } from '../lib/storage/files.js';

/** A copy of a larger file for every process would cost too much disk, and too much of the page cache. */
const MAX_COPIED_BYTES = 64 * MiB;
/** A file's time is coarse, so a write just after the copying would not show unless the copy seemed older. */
const BACKDATE_MS = 2000;

interface Lent {
  source: string;
  path: string;
  stamp: string | undefined;
}

/** One runner's own copies of the side files. What an attempt writes to one, no other attempt sees. */
export class SideFileCopies {
  private readonly lent = new Map<string, Lent>();

  /** The paths for the next attempt. A copy is made anew only if the last attempt changed it. */
  async lend(sources: Record<string, string>): Promise<Record<string, string>> {
    for (const [name, source] of Object.entries(sources)) {
      const known = this.lent.get(name);
      if (known?.source === source && known.stamp === stampOf(known.path)) continue;
      if (known) await discard(known);
      const isShared = (await stat(source)).size > MAX_COPIED_BYTES;
      const path = isShared ? source : join(await mkdtemp(join(dirname(source), 'copy-')), basename(source));
      const entry: Lent = { source, path, stamp: undefined };
      this.lent.set(name, entry);
      if (!isShared) {
        await copyFile(source, path, constants.COPYFILE_FICLONE);
        await utimes(path, new Date(), new Date(Date.now() - BACKDATE_MS));
      }
      entry.stamp = stampOf(path);
    }
    return Object.fromEntries(Object.keys(sources).map((name) => [name, this.lent.get(name)!.path]));
  }

  /** A file that was too large to copy is shared with other attempts, so none may change it. */
  misuse(): Failure | undefined {
    for (const [name, { source, path, stamp }] of this.lent) {
      if (path !== source || stamp === stampOf(path)) continue;
      return failure('input-changed', `the side file ${name} was changed while tasks were reading it`, {
        hint: `Tasks share a side file of over ${formatBytes(MAX_COPIED_BYTES)}. To write to it, copy it into context.task.scratch.`,
      });
    }
    return undefined;
  }

  /** What cannot be removed now goes with the folder that holds the sources. */
  async remove(): Promise<void> {
    await Promise.allSettled([...this.lent.values()].map(discard));
  }
}

async function discard({ source, path }: Lent): Promise<void> {
  if (path !== source) await rm(dirname(path), { recursive: true, force: true });
}
