import { randomUUID } from 'node:crypto';
import { unfitStore, type Bucket } from './bucket.js';

/** Some stores accept a condition and pass over it, which would show only once two leaders had each written. */
export async function assertHonoursConditions(bucket: Bucket): Promise<void> {
  const name = `check-${randomUUID()}`;
  const write = (text: string, version?: string): Promise<string | undefined> =>
    bucket.replace(name, Buffer.from(text), version);
  const demand = (holds: unknown, otherwise: string): void => {
    if (!holds) throw unfitStore(bucket.location, otherwise);
  };
  try {
    const first = await write('first');
    demand(first, 'it gave no ETag for a new object');
    demand((await write('rival')) === undefined, 'it passed over If-None-Match');
    const second = await write('second', first);
    demand((await write('stale', first)) === undefined, 'it passed over If-Match');
    demand(second && (await bucket.read(name))?.version === second, 'a read did not show the latest write');
  } finally {
    await Promise.allSettled([bucket.remove([name])]);
  }
}
