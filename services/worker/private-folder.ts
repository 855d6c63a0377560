// A temporary folder that does not outlive its process for long, even after kill -9. Its owner listens on a socket
// inside it, which the kernel answers for a frozen process and refuses for a dead one. A process id would prove
// nothing where containers share a disk.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { connect, createServer, type Server } from 'node:net';
import { hostname } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { errorCode, errorMessage, MillraceError, toFailure } from '../lib/job/failure.js';
import { IS_WINDOWS } from '../lib/storage/windows.js';
import { isAbandoned, JOB_FOLDER_PREFIX } from './job-folder.js';

const SOCKET_NAME = 'owner';
/** A longer path is silently cut short by the system. */
const MAX_SOCKET_PATH_BYTES = 103;

export interface PrivateFolder {
  path: string;
  remove(): Promise<void>;
}

/** Makes a folder in `parent`, and removes those that dead processes and abandoned jobs left there. */
export async function claimPrivateFolder(parent: string): Promise<PrivateFolder> {
  // A socket on a network disk refuses every other machine, so each machine judges only its own folders.
  const prefix = `millrace-${createHash('sha256').update(hostname()).digest('hex').slice(0, 6)}-`;
  let path: string;
  try {
    await mkdir(parent, { recursive: true });
    path = await mkdtemp(resolve(parent, prefix));
  } catch (error) {
    if (toFailure(error).code === 'disk-full') throw MillraceError.from({ ...toFailure(error), code: 'refused' });
    throw new MillraceError('refused', `cannot use ${parent} for scratch files: ${errorMessage(error)}`, {
      hint: 'Point --scratch at a folder that can be written to.',
    });
  }
  const owner = createServer((socket) => socket.destroy()).unref();
  // Neither is needed for the work at hand. A folder without a socket is merely never swept.
  const chores = Promise.allSettled([listenIn(path, owner), sweep(parent, prefix)]);
  return {
    path,
    async remove() {
      await chores;
      await removeTree(path);
      owner.close();
    },
  };
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

async function listenIn(folder: string, owner: Server): Promise<void> {
  if (IS_WINDOWS) {
    await once(owner.listen(pipeOf(folder)), 'listening');
    return writeFile(join(folder, SOCKET_NAME), '');
  }
  if (Buffer.byteLength(join(folder, SOCKET_NAME)) > MAX_SOCKET_PATH_BYTES) return;
  // A socket refuses between bind and listen, so it gets its name only afterwards.
  await once(owner.listen(join(folder, 'new')), 'listening');
  await rename(join(folder, 'new'), join(folder, SOCKET_NAME));
}

async function sweep(parent: string, prefix: string): Promise<void> {
  const names = await readdir(parent);
  const removeIf = (start: string, isUseless: (folder: string) => Promise<boolean>): Promise<unknown> => {
    const folders = names.filter((name) => name.startsWith(start)).map((name) => join(parent, name));
    return Promise.allSettled(folders.map(async (folder) => (await isUseless(folder)) && removeTree(folder)));
  };
  await removeIf(prefix, isOwnerDead);
  await removeIf(JOB_FOLDER_PREFIX, isAbandoned);
}

/** Windows has named pipes in place of such sockets. One goes with its owner, so a file says that there was one. */
function pipeOf(folder: string): string {
  return `\\\\.\\pipe\\${basename(folder)}`;
}

async function isOwnerDead(folder: string): Promise<boolean> {
  if (IS_WINDOWS && !existsSync(join(folder, SOCKET_NAME))) return false;
  const probe = connect(IS_WINDOWS ? pipeOf(folder) : join(folder, SOCKET_NAME));
  try {
    await once(probe, 'connect');
    return false;
  } catch (error) {
    return errorCode(error) === (IS_WINDOWS ? 'ENOENT' : 'ECONNREFUSED');
  } finally {
    probe.destroy();
  }
}
