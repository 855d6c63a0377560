import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Broadcasts } from '../../../services/worker/broadcasts.js';
import { Scratch } from '../../../services/worker/scratch.js';
import { folder } from '../../support/mr.js';

function workerWithBroadcast() {
  const location = join(folder({ rows: 'small' }), 'rows');
  const broadcasts = new Broadcasts(new Scratch(folder()));
  const travel = { localBytes: 0, fetchedBytes: 0 };
  async function readInTask() {
    const plan = { broadcasts: { 0: [{ location, bytes: 5 }] } };
    const local = await broadcasts.localize('job', plan, { onProgress() {} }, travel);
    return readFileSync(local[0][0].location, 'utf8');
  }
  return { location, travel, readInTask };
}

test('a broadcast is fetched once for all the tasks of a worker', async () => {
  const { location, travel, readInTask } = workerWithBroadcast();
  expect(await Promise.all([readInTask(), readInTask()])).toEqual(['small', 'small']);
  rmSync(location);
  expect(await readInTask()).toBe('small');
  expect(travel).toEqual({ fetchedBytes: 5, localBytes: 10 });
});

test('a fetch that failed is made again for the next task', async () => {
  const { location, readInTask } = workerWithBroadcast();
  writeFileSync(location, 'sm');
  await expect(readInTask()).rejects.toThrow(location);
  writeFileSync(location, 'small');
  expect(await readInTask()).toBe('small');
});
