import pMap from 'p-map';

/**
 * Like `Promise.all` over `map`, with at most `limit` calls in flight. After a failure it starts no more, and waits
 * for those in flight, so that a caller who cleans up or tries again never races with them.
 */
export async function mapInParallel<Item, Result>(
  items: readonly Item[],
  limit: number,
  visit: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const started: Promise<Result>[] = [];
  try {
    return await pMap(items, (item, index) => (started[index] = visit(item, index)), { concurrency: limit });
  } catch (error) {
    await Promise.allSettled(started);
    throw error;
  }
}
