// Uploads and copies of any size. S3 takes at most 5 GB in one request, and at most 10,000 parts of 5 MiB or more.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  UploadPartCopyCommand,
  type CompletedPart,
  type S3Client,
} from '@aws-sdk/client-s3';
import { MiB } from '../../job/units.js';
import { parseS3 } from '../locations.js';
import { mapInParallel } from '../parallel.js';
import type { PinnedFile } from '../storage.js';
import { unlessMissing } from './errors.js';

const MAX_PARTS = 10_000;
const PARALLEL_PARTS = 4;
const UPLOAD_PART_BYTES = 8 * MiB;
/** Far below the limit, as parts are copied side by side, and each ends before a silent request is given up. */
const COPY_PART_BYTES = 256 * MiB;
/** Names the upload that made an object. */
const UPLOAD_MARK = 'millrace-upload';

interface ByteRange {
  start: number;
  /** Inclusive, as in HTTP. */
  end: number;
}

export function partRanges(bytes: number, wantedPartBytes: number): ByteRange[] {
  const partBytes = Math.max(wantedPartBytes, Math.ceil(bytes / MAX_PARTS));
  return Array.from({ length: Math.ceil(bytes / partBytes) }, (_, index) => ({
    start: index * partBytes,
    end: Math.min(bytes, (index + 1) * partBytes) - 1,
  }));
}

export async function uploadFile(client: S3Client, path: string, to: string): Promise<void> {
  const { Upload } = await import('@aws-sdk/lib-storage');
  const partSize = Math.max(UPLOAD_PART_BYTES, Math.ceil((await stat(path)).size / MAX_PARTS));
  await despiteLostReply(client, to, async (Metadata) => {
    const Body = createReadStream(path, { highWaterMark: MiB });
    const upload = new Upload({
      client,
      params: { ...parseS3(to), Body, Metadata },
      partSize,
      queueSize: PARALLEL_PARTS,
    });
    await upload.done().finally(() => Body.destroy());
  });
}

export async function copyObject(
  client: S3Client,
  from: PinnedFile,
  to: string,
  partBytes = COPY_PART_BYTES,
): Promise<void> {
  const { Bucket, Key } = parseS3(from.location);
  const source = {
    CopySource: [Bucket, ...Key.split('/')].map(encodeURIComponent).join('/'),
    CopySourceIfMatch: from.version,
  };
  const ranges = partRanges(from.bytes, partBytes);
  if (ranges.length <= 1) {
    await client.send(new CopyObjectCommand({ ...parseS3(to), ...source }));
    return;
  }
  await despiteLostReply(client, to, async (Metadata) => {
    const { UploadId } = await client.send(new CreateMultipartUploadCommand({ ...parseS3(to), Metadata }));
    const upload = { ...parseS3(to), UploadId };
    try {
      const Parts = await mapInParallel(
        ranges,
        PARALLEL_PARTS,
        async ({ start, end }, index): Promise<CompletedPart> => {
          const part = { ...upload, ...source, PartNumber: index + 1, CopySourceRange: `bytes=${start}-${end}` };
          const { CopyPartResult } = await client.send(new UploadPartCopyCommand(part));
          return { PartNumber: part.PartNumber, ETag: CopyPartResult?.ETag };
        },
      );
      await client.send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } }));
    } catch (error) {
      // Parts are billed until their upload is aborted. If that fails too, the first error is the one to report.
      await Promise.allSettled([client.send(new AbortMultipartUploadCommand(upload))]);
      throw error;
    }
  });
}

/** When the reply to a completion is lost, the retry finds no such upload, although it succeeded. */
async function despiteLostReply(
  client: S3Client,
  to: string,
  upload: (metadata: Record<string, string>) => Promise<void>,
): Promise<void> {
  const mark = randomUUID();
  try {
    await upload({ [UPLOAD_MARK]: mark });
  } catch (error) {
    const head = await unlessMissing(client.send(new HeadObjectCommand(parseS3(to))));
    if (head?.Metadata?.[UPLOAD_MARK] !== mark) throw error;
  }
}
