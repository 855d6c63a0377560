import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BlobStore } from '../../../services/coordinator/blobs.js';
import { RpcError } from '../../../services/lib/rpc/api.js';
import { ShippedCache } from '../../../services/worker/shipped-cache.js';
import { folder, until } from '../../support/mr.js';

function shipping(bounds?) {
  const [storeDir, cacheDir] = [folder(), folder()];
  const store = new BlobStore(storeDir);
  const line = { downloads: 0, breaks: 0 };
  async function* getBlob(request) {
    line.downloads++;
    yield* store.getBlob(request);
    if (line.breaks-- > 0) throw new RpcError('UNAVAILABLE', 'away');
  }
  const cache = new ShippedCache(cacheDir, { getBlob }, bounds);
  return {
    store,
    storeDir,
    cacheDir,
    line,
    ship: async (text: string) => ({ digest: await store.add(join(folder({ f: text }), 'f')), fileName: 'side.txt' }),
    async use(file) {
      const attempt = new AbortController();
      const path = await cache.pathOf(file, { signal: attempt.signal, onProgress() {} });
      return { path, end: () => attempt.abort() };
    },
  };
}

test('a file is fetched once, however many attempts want it', async () => {
  const { ship, use, line } = shipping();
  const file = await ship('contents');
  const uses = await Promise.all([use(file), use(file)]);
  uses.forEach(({ end }) => end());
  expect(readFileSync((await use(file)).path, 'utf8')).toBe('contents');
  expect(line.downloads).toBe(1);
});

test('a download that breaks starts again', async () => {
  const { ship, use, line } = shipping();
  line.breaks = 1;
  expect(readFileSync((await use(await ship('contents'))).path, 'utf8')).toBe('contents');
});

test('a damaged or missing blob is an error that names the file, and is not kept', async () => {
  const { ship, use, storeDir, cacheDir } = shipping();
  const file = await ship('contents');
  writeFileSync(join(storeDir, file.digest), 'Contents');
  await expect(use(file)).rejects.toThrow('side.txt is damaged');
  await expect(use({ ...file, digest: '0'.repeat(64) })).rejects.toThrow('cannot fetch side.txt');
  expect(readdirSync(cacheDir)).toEqual([]);
  expect(readFileSync((await use(await ship('contents'))).path, 'utf8')).toBe('contents');
});

test.each(['Contents', 'cont', ''])(
  'a blob damaged to %j is reported absent, and a new upload mends it',
  async (text) => {
    const { ship, use, store, storeDir } = shipping();
    const file = await ship('contents');
    writeFileSync(join(storeDir, file.digest), text);
    expect(await store.hasBlob(file)).toEqual({ present: false });
    await ship('contents');
    expect(await store.hasBlob(file)).toEqual({ present: true });
    expect(readFileSync((await use(file)).path, 'utf8')).toBe('contents');
  },
);

test.each([
  { bytes: 2, files: 9 },
  { bytes: 9, files: 2 },
])('beyond %j the cache drops the oldest file that is not in use', async (bounds) => {
  const { ship, use } = shipping(bounds);
  const [held, old, recent] = [await use(await ship('a')), await use(await ship('b')), await use(await ship('c'))];
  old.end();
  recent.end();
  await until(() => !existsSync(old.path));
  expect([held.path, recent.path].map(existsSync)).toEqual([true, true]);
});

test('a sweep spares the blobs that a job uses, or that were put or asked about just now', async () => {
  const { ship, store, storeDir } = shipping();
  const [used, asked, unwanted, fresh] = (await Promise.all([...'abcd'].map(ship))).map(({ digest }) => digest);
  for (const digest of [used, asked, unwanted]) utimesSync(join(storeDir, digest), 0, 0);
  await store.hasBlob({ digest: asked });
  await store.sweep(new Set([used]));
  expect(readdirSync(storeDir).sort()).toEqual([used, asked, fresh].sort());
});

test('an upload that breaks leaves nothing', async () => {
  const { store, storeDir } = shipping();
  async function* broken() {
    yield { data: Buffer.from('half') };
    throw new Error('gone');
  }
  await expect(store.putBlob(broken())).rejects.toThrow('gone');
  expect(readdirSync(storeDir)).toEqual([]);
});
