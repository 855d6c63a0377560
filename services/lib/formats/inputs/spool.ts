import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { withPath } from '../../job/disk-full.js';
import { errorCode, MillraceError } from '../../job/failure.js';

const STDIN_NAMES = ['-', '/dev/stdin', '/dev/fd/0'];
/** Even if such a name leads to a plain file, it means another one in each process. */
const DESCRIPTOR_NAME = /^\/(dev|proc\/self)\/fd\/\d+$/;

/** A stream, if the local name stands for something that can be read only once, or only by this process. */
export function openStream(location: string, stdin: Readable | undefined): Readable | undefined {
  if (STDIN_NAMES.includes(location)) {
    const stream = stdin ?? process.stdin;
    if (stream.readableEnded) throw new MillraceError('refused', 'standard input can be named only once');
    return stream;
  }
  try {
    const stats = statSync(location);
    const isStream = stats.isFIFO() || stats.isCharacterDevice() || DESCRIPTOR_NAME.test(location);
    return isStream ? createReadStream(location) : undefined;
  } catch (error) {
    if (errorCode(error) === 'EACCES') throw error;
    return undefined;
  }
}

/** Copies a stream to a new file, which tasks can split and read again. */
export async function spool(stream: Readable, spoolDir: string): Promise<string> {
  await mkdir(spoolDir, { recursive: true });
  const path = join(await mkdtemp(join(spoolDir, 'piped-')), 'input');
  await pipeline(stream, createWriteStream(path)).catch((error: unknown) => {
    throw withPath(error, path);
  });
  return path;
}
