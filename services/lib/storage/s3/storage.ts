import { DeleteObjectCommand, HeadObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { MillraceError } from '../../job/failure.js';
import { parseS3 } from '../locations.js';
import { mapInParallel } from '../parallel.js';
import type { Entry, PinnedFile, ReadableFile, Storage } from '../storage.js';
import { awaitingStore } from '../waiting.js';
import { Clients } from './client.js';
import { explain, mayPass, statusOf, unlessMissing } from './errors.js';
import { abortUploadsUnder, entriesUnder, entryOf, listUnder } from './listing.js';
import { getObject, putIf } from './objects.js';
import { patiently } from './patience.js';
import { openObject } from './reader.js';
import { copyObject, uploadFile } from './transfer.js';

const PARALLEL_REQUESTS = 16;
const CONDITIONAL_PUT_ATTEMPTS = 5;

/** S3 has no folders: here one is there for as long as some key starts with its name and a slash. */
export class S3Storage implements Omit<Storage, 'create'> {
  private readonly patient = new Clients({ patient: true });
  private readonly hasty = new Clients({ patient: false });

  stat(location: string): Promise<Entry | undefined> {
    return this.on(location, async (client) => {
      const [head] = await Promise.allSettled([
        parseS3(location).Key === '' ? undefined : headObject(client, location),
      ]);
      if (head.status === 'fulfilled' && head.value !== undefined) return head.value;
      // A policy that grants `logs/*` denies the key `logs`, so a denial counts only if this is no folder either.
      if (head.status === 'rejected' && statusOf(head.reason) !== 403) throw head.reason;
      const { done: isEmpty } = await entriesUnder(client, location, { MaxKeys: 1 }).next();
      if (!isEmpty || parseS3(location).Key === '') return entryOf(location);
      if (head.status === 'rejected') throw head.reason;
      return undefined;
    });
  }

  async identify(location: string): Promise<string> {
    return location;
  }

  list(folder: string): Promise<Entry[]> {
    return this.on(folder, async (client) => {
      // A key that ends in a slash is how consoles mark an empty folder. Between two slashes lies a folder with no name.
      return (await listUnder(client, folder, '/')).filter(({ name, isFolder }) => isFolder || name !== '');
    });
  }

  open(file: PinnedFile): Promise<ReadableFile> {
    return this.on(file.location, (client) => openObject(client, file));
  }

  upload(path: string, location: string): Promise<void> {
    return this.on(location, (client) => uploadFile(client, path, location));
  }

  readWhole(location: string): Promise<Buffer | undefined> {
    return this.on(location, async (client) => (await getObject(client, location))?.contents);
  }

  async writeWhole(location: string, contents: Buffer): Promise<void> {
    await this.on(location, (client) => client.send(new PutObjectCommand({ ...parseS3(location), Body: contents })));
  }

  createExclusive(location: string, contents: Buffer): Promise<boolean> {
    const create = async (client: S3Client): Promise<boolean> => {
      for (let attempt = 1; attempt <= CONDITIONAL_PUT_ATTEMPTS; attempt++) {
        const [put] = await Promise.allSettled([putIf(client, location, contents, undefined)]);
        if (put.status === 'fulfilled' && put.value !== undefined) return true;
        if (put.status === 'rejected' && statusOf(put.reason) && !mayPass(put.reason)) throw put.reason;
        const standing = await getObject(client, location);
        if (standing !== undefined) return standing.contents.equals(contents);
        if (put.status === 'rejected') throw put.reason;
      }
      throw new Error('the store refuses to create the object, and does not have it');
    };
    return this.on(location, (client) => patiently(() => create(client)), this.hasty);
  }

  async move(moves: readonly { from: string; to: string }[]): Promise<void> {
    await mapInParallel(moves, PARALLEL_REQUESTS, ({ from, to }) =>
      this.on(to, async (client) => {
        const source = await headObject(client, from);
        if (source !== undefined) {
          await copyObject(client, source, to);
          await client.send(new DeleteObjectCommand(parseS3(from)));
        } else if ((await headObject(client, to)) === undefined) {
          throw new MillraceError('storage-error', `cannot move ${from}: there is no such object`);
        }
      }),
    );
  }

  async makeFolder(): Promise<void> {}

  async removeFolderIfEmpty(): Promise<void> {}

  async remove(locations: readonly string[]): Promise<void> {
    // One at a time, since stores disagree on the checksum that a batch delete must carry.
    await mapInParallel(locations, PARALLEL_REQUESTS, (location) =>
      this.on(location, (client) => unlessMissing(client.send(new DeleteObjectCommand(parseS3(location))))),
    );
  }

  removeIfHolds(location: string, contents: Buffer): Promise<void> {
    return this.on(location, async (client) => {
      const standing = await getObject(client, location);
      if (!standing?.contents.equals(contents)) return;
      const remove = (IfMatch?: string): Promise<unknown> =>
        unlessMissing(client.send(new DeleteObjectCommand({ ...parseS3(location), IfMatch })));
      try {
        await remove(standing.version);
      } catch (error) {
        if (statusOf(error) === 412) return;
        if (statusOf(error) !== 501 && statusOf(error) !== 400) throw error;
        // The store has no conditional delete. Looking once more leaves a rival only the time of one request.
        if ((await getObject(client, location))?.contents.equals(contents)) await remove();
      }
    });
  }

  removeTree(folder: string): Promise<void> {
    return this.on(folder, async (client) => {
      await abortUploadsUnder(client, folder);
      await this.remove((await listUnder(client, folder)).map(({ location }) => location));
    });
  }

  private async on<Result>(
    location: string,
    action: (client: S3Client) => Promise<Result>,
    clients = this.patient,
  ): Promise<Result> {
    try {
      return await awaitingStore(() => clients.use(location, action));
    } catch (error) {
      throw explain(error, location);
    }
  }
}

async function headObject(client: S3Client, location: string): Promise<Entry | undefined> {
  const head = await unlessMissing(client.send(new HeadObjectCommand(parseS3(location))));
  return head && entryOf(location, { bytes: head.ContentLength, etag: head.ETag });
}
