import {
  AbortMultipartUploadCommand,
  ListMultipartUploadsCommand,
  ListObjectsV2Command,
  type S3Client,
} from '@aws-sdk/client-s3';
import { parseS3 } from '../locations.js';
import type { Entry } from '../storage.js';
import { statusOf, unlessMissing } from './errors.js';

export function entryOf(location: string, object?: { bytes?: number; etag?: string }): Entry {
  const name = location.slice(location.lastIndexOf('/') + 1);
  return { location, name, isFolder: object === undefined, bytes: object?.bytes ?? 0, version: object?.etag ?? '' };
}

/** With no delimiter, the objects at every depth. A page may be empty and still not the last, as among deleted keys. */
export async function* entriesUnder(
  client: S3Client,
  folder: string,
  options: { Delimiter?: string; MaxKeys?: number } = {},
): AsyncGenerator<Entry, void> {
  const { Bucket, Key: Prefix } = parseS3(`${folder}/`);
  let ContinuationToken: string | undefined;
  do {
    // XML cannot carry every character that a key can, so keys are asked for URL-encoded.
    const request = { Bucket, Prefix, ContinuationToken, EncodingType: 'url' as const, ...options };
    const page = await client.send(new ListObjectsV2Command(request));
    const locate = (key = ''): string =>
      `s3://${Bucket}/${page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key}`;
    for (const { Key, Size, ETag } of page.Contents ?? []) yield entryOf(locate(Key), { bytes: Size, etag: ETag });
    for (const common of page.CommonPrefixes ?? []) yield entryOf(locate(common.Prefix).slice(0, -1));
    ContinuationToken = page.NextContinuationToken;
    if (page.IsTruncated && !ContinuationToken) throw new Error('the store cut a listing short, with no way to go on');
  } while (ContinuationToken);
}

export async function listUnder(client: S3Client, folder: string, Delimiter?: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of entriesUnder(client, folder, { Delimiter })) entries.push(entry);
  return entries;
}

/** A worker that died in mid-upload leaves parts that no listing of objects shows, and that are billed. */
export async function abortUploadsUnder(client: S3Client, folder: string): Promise<void> {
  const { Bucket, Key: Prefix } = parseS3(`${folder}/`);
  try {
    let from: { KeyMarker?: string; UploadIdMarker?: string } = {};
    do {
      const page = await client.send(new ListMultipartUploadsCommand({ Bucket, Prefix, ...from }));
      for (const { Key, UploadId } of page.Uploads ?? []) {
        await unlessMissing(client.send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId })));
      }
      from = page.IsTruncated ? { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker } : {};
    } while (from.KeyMarker);
  } catch (error) {
    // This takes permissions of its own, which a job does not otherwise need.
    if (statusOf(error) !== 403 && statusOf(error) !== 501) throw error;
  }
}
