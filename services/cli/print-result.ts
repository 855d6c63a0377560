import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { errorCode } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { MiB } from '../lib/job/units.js';
import { terminal } from './terminal.js';
import { printable } from './text.js';

const [QUOTE, LF] = Buffer.from('"\n');

const BINARY = /\.(parquet|gz|zst)$/;

/** Copies the result in `folder` to stdout, as one stream. */
export async function printResult(folder: string, { outputs, steps }: Summary, signal?: AbortSignal): Promise<void> {
  const names = outputs.map(({ name }) => name);
  // A job's folders are parts of one result, and a pipeline's are results of their own.
  const isPipeline = steps.some(({ operators }) => operators);
  const titleOf = (name: string): string => (isPipeline ? name.replace(/(^|\/)([^/]*=.*|[^/]*)$/, '') : '');
  const hasTitles = new Set(names.map(titleOf)).size > 1;
  const keepsBytes = !process.stdout.isTTY && !hasTitles && !(names.length > 1 && names[0].endsWith('.parquet'));
  if (names.some((name) => /=[^/]*\//.test(name))) {
    terminal.log(
      'warn',
      'the fields that name partition folders are not in the printed rows; pass -o DIR to keep them',
    );
  }
  const files = names.map((name) => ({ path: join(folder, name), title: hasTitles ? titleOf(name) : '' }));
  const chunks = concatenate(files, keepsBytes);
  try {
    await pipeline(process.stdout.isTTY ? escaped(chunks) : chunks, process.stdout, { end: false, signal });
  } catch (error) {
    // A reader such as `head` has all that it wants.
    if (errorCode(error) !== 'EPIPE') throw error;
  }
}

/** Every CSV file has a header. One that repeats the header before it would read as a row, so it is left out. */
async function* concatenate(files: { path: string; title: string }[], keepsBytes: boolean): AsyncGenerator<Buffer> {
  let header: Buffer | undefined;
  for (const [place, { path, title }] of files.entries()) {
    if (title !== (files[place - 1]?.title ?? '')) {
      yield Buffer.from(`${place > 0 ? '\n' : ''}==> ${title} <==\n`);
      header = undefined;
    }
    const isDecoded = BINARY.test(path) && !keepsBytes;
    let expectsHeader = /\.[ct]sv$/.test(isDecoded ? path.replace(BINARY, '') : path);
    const chunks: AsyncIterable<Buffer> = isDecoded
      ? (await import('./printed-rows.js')).asText(path)
      : createReadStream(path, { highWaterMark: MiB });
    for await (const chunk of chunks) {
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
