import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { errorCode, MillraceError } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { MiB } from '../lib/job/units.js';
import { terminal } from './terminal.js';
import { printable } from './text.js';

const [QUOTE, LF] = Buffer.from('"\n');

/** Copies the result in `folder` to stdout, as one stream. */
export async function printResult(folder: string, { outputs }: Summary, signal?: AbortSignal): Promise<void> {
  const names = outputs.map(({ name }) => name);
  const isParquet = names.some((name) => name.endsWith('.parquet'));
  const isBinary = isParquet || names.some((name) => /\.(gz|zst)$/.test(name));
  if ((isBinary && process.stdout.isTTY) || (isParquet && names.length > 1)) {
    throw new MillraceError('refused', 'this result cannot be printed', { hint: 'Pass -o DIR to save it.' });
  }
  if (names.some((name) => /=[^/]*\//.test(name))) {
    terminal.log(
      'warn',
      'the fields that name partition folders are not in the printed rows; pass -o DIR to keep them',
    );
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
      const firstRow = expectsHeader ? firstRowOf(chunk) : undefined;
      yield firstRow && header?.equals(firstRow) ? chunk.subarray(firstRow.length) : chunk;
      header = firstRow ?? header;
      expectsHeader = false;
    }
  }
}

function firstRowOf(chunk: Buffer): Buffer {
  let isQuoted = false;
  const end = chunk.findIndex((byte) => !(isQuoted = isQuoted !== (byte === QUOTE)) && byte === LF);
  return chunk.subarray(0, end + 1);
}

async function* escaped(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new StringDecoder();
  for await (const chunk of chunks) yield printable(decoder.write(chunk));
}
