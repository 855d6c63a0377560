import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { errorCode, MillraceError } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { MiB } from '../lib/job/units.js';
import { printable } from './text.js';

/** Copies the result in `folder` to stdout, as one stream. */
export async function printResult(folder: string, { outputs }: Summary, signal?: AbortSignal): Promise<void> {
  const names = outputs.map(({ name }) => name);
  const isParquet = names.some((name) => name.endsWith('.parquet'));
  const isBinary = isParquet || names.some((name) => /\.(gz|zst)$/.test(name));
  if ((isBinary && process.stdout.isTTY) || (isParquet && names.length > 1)) {
    throw new MillraceError('refused', 'this result cannot be printed', { hint: 'Pass -o DIR to save it.' });
  }
  const chunks = concatenate(names.map((name) => join(folder, name)));
  try {
    await pipeline(process.stdout.isTTY ? escaped(chunks) : chunks, process.stdout, { end: false, signal });
  } catch (error) {
    // A reader such as `head` has all that it wants.
    if (errorCode(error) !== 'EPIPE') throw error;
  }
}

/** Every CSV file has a header. One that repeats the header before it would read as a row, so it is left out. */
async function* concatenate(paths: string[]): AsyncGenerator<Buffer> {
  let header: Buffer | undefined;
  for (const path of paths) {
    let expectsHeader = /\.[ct]sv$/.test(path);
    for await (const chunk of createReadStream(path, { highWaterMark: MiB }) as AsyncIterable<Buffer>) {
      const firstLine = expectsHeader ? chunk.subarray(0, chunk.indexOf('\n') + 1) : undefined;
      yield firstLine && header?.equals(firstLine) ? chunk.subarray(firstLine.length) : chunk;
      header = firstLine ?? header;
      expectsHeader = false;
    }
  }
}

async function* escaped(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  for await (const chunk of chunks) yield printable(decoder.write(chunk));
}
