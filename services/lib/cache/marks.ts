// Keeps jobs and pruning apart with no lock. Each side puts down its own mark and then looks for the other's, so at
// least one sees the other. Pruning then passes the entry by, and a job waits.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { errorCode } from '../job/failure.js';
import { joinLocation } from '../storage/locations.js';
import { type Cache, kindFolder, readJson, writeJson } from './layout.js';

export type Purpose = 'use' | 'prune';

const RENEW_MS = 30_000;
/** Long enough for clocks that differ, and for a process that is busy. */
const LIFE_MS = 300_000;

interface Owner {
  host: string;
  pid: number;
  expiresAt: number;
}

/** Marks the entry that has this folder name, until the function that is returned is called. That never rejects. */
export async function mark(cache: Cache, folderName: string, purpose: Purpose): Promise<() => Promise<void>> {
  const location = joinLocation(kindFolder(cache, 'marks'), `${folderName}.${purpose}.${randomUUID()}`);
  const write = (): Promise<void> =>
    writeJson(cache, location, { host: hostname(), pid: process.pid, expiresAt: Date.now() + LIFE_MS });
  let writing = write();
  await writing;
  // A renewal that fails is made up for by the next, and a mark that cannot be removed runs out.
  const timer = setInterval(() => void (writing = writing.then(write).catch(() => {})), RENEW_MS).unref();
  return async () => {
    clearInterval(timer);
    await writing.then(() => cache.storage.remove([location])).catch(() => {});
  };
}

/** Whether a live process has such a mark on the entry. It clears away those of dead ones. */
export async function isMarked(cache: Cache, folderName: string, purpose: Purpose): Promise<boolean> {
  for (const { name, location } of await cache.storage.list(kindFolder(cache, 'marks'))) {
    if (!name.startsWith(`${folderName}.${purpose}.`)) continue;
    const owner = await readJson<Owner>(cache, location);
    if (owner !== undefined && isAlive(owner)) return true;
    await cache.storage.remove([location]);
  }
  return false;
}

function isAlive({ host, pid, expiresAt }: Owner): boolean {
  if (!(expiresAt > Date.now())) return false;
  if (host !== hostname() || !(pid > 0)) return true;
  try {
    // Signal 0 sends nothing.
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== 'ESRCH';
  }
}
