// Small objects, read whole and written on a condition.
import type { Readable } from 'node:stream';
import { GetObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { parseS3 } from '../locations.js';
import type { Versioned } from '../storage.js';
import { statusOf, unlessMissing } from './errors.js';
import { retryingBody } from './reader.js';

export function getObject(client: S3Client, location: string): Promise<Versioned | undefined> {
  return retryingBody(
    () => unlessMissing(client.send(new GetObjectCommand(parseS3(location)))),
    async (reply) =>
      reply && { contents: Buffer.concat(await (reply.Body as Readable).toArray()), version: reply.ETag ?? '' },
  );
}

/**
 * Writes the object if it has this version or, given none, if it is missing. Returns the new version, or undefined if
 * the store refused. A refusal may answer a second try of a put that took effect, so only the object tells who won.
 */
export async function putIf(
  client: S3Client,
  location: string,
  contents: Buffer,
  version: string | undefined,
): Promise<string | undefined> {
  const condition = version === undefined ? { IfNoneMatch: '*' } : { IfMatch: version };
  try {
    const put = new PutObjectCommand({ ...parseS3(location), Body: contents, ...condition });
    return await unlessMissing(client.send(put).then(({ ETag = '' }) => ETag));
  } catch (error) {
    if (statusOf(error) === 412) return undefined;
    throw error;
  }
}
