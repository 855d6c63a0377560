import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetObjectCommand, HeadObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { MillraceError } from '../../job/failure.js';
import { KiB, MiB } from '../../job/units.js';
import { parseS3 } from '../locations.js';
import { inputChanged, unreachable } from '../pinning.js';
import type { PinnedFile, ReadableFile } from '../storage.js';
import { awaitingStore } from '../waiting.js';
import { explain, statusOf, unlessMissing } from './errors.js';

const MIN_WINDOW_BYTES = 256 * KiB;
const MAX_WINDOW_BYTES = 4 * MiB;
const BODY_ATTEMPTS = 5;
const BODY_BACKOFF_MS = 50;

interface Window {
  start: number;
  bytes: Buffer;
}

const endOf = ({ start, bytes }: Window): number => start + bytes.length;

/** The SDK retries a request, but not a reply that breaks off after its headers. */
export async function retryingBody<Reply, Result>(
  request: () => Promise<Reply>,
  consume: (reply: Reply) => Promise<Result>,
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    const reply = await request();
    try {
      return await consume(reply);
    } catch (error) {
      if (error instanceof MillraceError || attempt === BODY_ATTEMPTS) throw error;
      await sleep(BODY_BACKOFF_MS * 2 ** attempt);
    }
  }
}

export async function openObject(client: S3Client, file: PinnedFile): Promise<ReadableFile> {
  const head = await unlessMissing(client.send(new HeadObjectCommand(parseS3(file.location))));
  if (head === undefined) throw unreachable(file.location, 'there is no such object');
  const version = file.version || (head.ETag ?? '');
  if (head.ContentLength !== file.bytes || head.ETag !== version) throw inputChanged(file.location);
  return new ObjectReader(client, { ...file, version });
}

/**
 * A request costs tens of milliseconds, so reads are served from a window that doubles while they run in order.
 * Once it is at its largest, the next one is fetched while this one is used.
 */
class ObjectReader implements ReadableFile {
  private window: Window = { start: 0, bytes: Buffer.alloc(0) };
  private ahead?: { start: number; window: Promise<Window> };
  private readonly closed = new AbortController();

  constructor(
    private readonly client: S3Client,
    private readonly file: PinnedFile,
  ) {}

  async read(target: Buffer, position: number): Promise<number> {
    const end = Math.min(this.file.bytes, position + target.length);
    let next = position;
    while (next < end) {
      const isInHand = next >= this.window.start && next < endOf(this.window);
      const window = isInHand ? this.window : await this.moveWindow(next, end - next);
      next += window.bytes.copy(target, next - position, next - window.start);
    }
    return next - position;
  }

  /** Every request was pinned, so there is nothing left to check. */
  async close(): Promise<void> {
    this.closed.abort();
  }

  private async moveWindow(start: number, neededBytes: number): Promise<Window> {
    const grownBytes = start === endOf(this.window) ? this.window.bytes.length * 2 : 0;
    const bytes = Math.min(MAX_WINDOW_BYTES, Math.max(MIN_WINDOW_BYTES, neededBytes, grownBytes));
    const window = await awaitingStore(() =>
      this.ahead?.start === start ? this.ahead.window : this.fetch(start, bytes),
    );
    if (grownBytes >= MAX_WINDOW_BYTES && endOf(window) < this.file.bytes) {
      this.ahead = { start: endOf(window), window: this.fetch(endOf(window), MAX_WINDOW_BYTES) };
      // Its failure is reported by the read that needs it, if one does.
      void Promise.allSettled([this.ahead.window]);
    }
    return (this.window = window);
  }

  private async fetch(start: number, wantedBytes: number): Promise<Window> {
    const length = Math.min(wantedBytes, this.file.bytes - start);
    const { location, version } = this.file;
    const range = { ...parseS3(location), Range: `bytes=${start}-${start + length - 1}`, IfMatch: version };
    try {
      return await retryingBody(
        () => this.client.send(new GetObjectCommand(range), { abortSignal: this.closed.signal }),
        async ({ Body, ETag }) => {
          const bytes = Buffer.concat(await (Body as Readable).toArray());
          // Some stores pass over If-Match.
          if (ETag !== version) throw inputChanged(location);
          if (bytes.length !== length) throw new Error(`asked for ${length} bytes and got ${bytes.length}`);
          return { start, bytes };
        },
      );
    } catch (error) {
      throw [404, 412, 416].includes(statusOf(error) ?? 0) ? inputChanged(location) : explain(error, location);
    }
  }
}
