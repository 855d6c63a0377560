// Publishing that keeps part of the old result.
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';
import { folder } from '../../support/mr.js';
import { runJob, specFor } from './publishing.js';
import { writeTable } from './tables.js';

const listed = (out: string) => JSON.parse(readFileSync(`${out}/_SUCCESS`, 'utf8')).outputs.map(({ name }) => name);
const filesIn = (out: string) =>
  readdirSync(out, { recursive: true })
    .filter((name) => name.includes('mr-out'))
    .sort();

async function table(name: string, rows, options = {}) {
  const format = /\.(\w+)(\.gz)?$/.exec(name)[1];
  const compression = name.endsWith('.gz') ? 'gzip' : undefined;
  return { name, empty: rows.length === 0, ...(await writeTable({ format, compression, ...options }, rows)) };
}

describe('--overwrite-partitions', () => {
  const nightly = (out: string, files, job = 'job') => runJob(job, specFor(out, { overwritePartitions: true }), files);

  test('replaces the folders that the job writes, whole, and lists the old with the new', async () => {
    const out = folder();
    await nightly(out, ['day=1/mr-out-0', 'day=3/mr-out-0', 'day=3/mr-out-1'], 'old');
    await nightly(out, ['day=3/mr-out-0', 'day=2/mr-out-0'], 'new');
    const names = ['day=1/mr-out-0', 'day=2/mr-out-0', 'day=3/mr-out-0'];
    expect([listed(out), filesIn(out)]).toEqual([names, names]);
    expect(names.map((name) => readFileSync(`${out}/${name}`, 'utf8').slice(0, 3))).toEqual(['old', 'new', 'new']);
  });

  test('forgets a folder that was removed, and refuses to vouch for one that was edited', async () => {
    const out = folder();
    await nightly(out, ['day=1/mr-out-0', 'day=2/mr-out-0']);
    rmSync(`${out}/day=1`, { recursive: true });
    await nightly(out, ['day=3/mr-out-0'], 'second');
    expect(listed(out)).toEqual(['day=2/mr-out-0', 'day=3/mr-out-0']);
    writeFileSync(`${out}/day=2/mr-out-0`, 'cut');
    await expect(nightly(out, ['day=4/mr-out-0'])).rejects.toThrow('day=2/mr-out-0 has changed since it was published');
  });

  test.each(['parquet', 'csv', 'jsonl.gz'])(
    'in %s, nights with no rows leave no file at the top',
    async (extension) => {
      const out = folder();
      const nothing = await table(`mr-out-0.${extension}`, [], extension === 'csv' && { columns: ['a'] });
      const day = await table(`day=1/mr-out-0.${extension}`, [{ a: 1 }]);
      await nightly(out, [nothing], 'first');
      expect(listed(out)).toEqual([nothing.name]);
      await nightly(out, [day], 'second');
      await nightly(out, [nothing], 'third');
      expect([listed(out), filesIn(out)]).toEqual([[day.name], [day.name]]);
    },
  );

  test.each([
    ['day=2/mr-out-0.parquet', { a: 'x' }, 'column 1 is "a" of type "number" there, and "a" of type "string" in'],
    ['day=2/mr-out-0.parquet', { a: null }, 'and "a" of type "null" in'],
    ['day=2/mr-out-0.parquet', { a: 1, b: 1 }, 'column 2 is absent there'],
    ['day=2/mr-out-0.csv', { a: 1 }, 'it is parquet, and the job writes csv'],
    ['month=2/mr-out-0.parquet', { a: 1 }, 'it is partitioned by day, and the job by month'],
    ['mr-out-0.parquet', { a: 1 }, 'it is partitioned by day, and the job by no field'],
  ])('refuses %s of %j, and changes nothing', async (name, row, message) => {
    const out = folder();
    await nightly(out, [await table('day=1/mr-out-0.parquet', [{ a: 1 }])]);
    await expect(nightly(out, [await table(name, [row])], 'new')).rejects.toThrow(message);
    expect([listed(out), filesIn(out)]).toEqual([['day=1/mr-out-0.parquet'], ['day=1/mr-out-0.parquet']]);
  });

  test("compares CSV's headers, through compression, and in folders that name no field", async () => {
    const out = folder();
    await nightly(out, [await table('2026-01-01/mr-out-0.csv.gz', [{ a: 1, b: 2 }])]);
    const swapped = await table('2026-01-02/mr-out-0.csv', [{ b: 1, a: 2 }]);
    await expect(nightly(out, [swapped], 'new')).rejects.toThrow('column 1 is "a" there, and "b" in');
    await nightly(out, [await table('2026-01-02/mr-out-0.csv', [{ a: 1, b: 2 }])], 'new');
    expect(listed(out)).toHaveLength(2);
  });

  test('judges each table of a result by itself, and lets a schema change if nothing of it is kept', async () => {
    const out = folder();
    const users = (day: number, row) => table(`users/day=${day}/mr-out-0.parquet`, [row]);
    await nightly(out, [await users(1, { id: 1 }), await table('orders/day=1/mr-out-0.parquet', [{ sku: 'x' }])]);
    await nightly(out, [await users(1, { id: 'x' })], 'second');
    await nightly(out, [await users(2, { id: 'y' })], 'third');
    expect(listed(out)).toHaveLength(3);
  });

  test.each([
    [{ 'day=1/mr-out-0': 'x' }, /no _SUCCESS that lists what is to be kept/],
    [{ 'day=1/part-00000': 'x', _SUCCESS: '' }, /cannot tell which files/],
  ])('refuses %j, which it could not list', (files, message) =>
    expect(nightly(folder(files), ['day=2/mr-out-0'])).rejects.toThrow(message),
  );
});

describe('--incremental', () => {
  const update = (out: string, job: string, files, plugin = {}) => {
    const settings = { ...DEFAULT_SETTINGS, incremental: true };
    return runJob(job, { ...specFor(out), origin: 'here', ...plugin, settings }, files);
  };
  const filesOf = (...texts: string[]) => texts.map((bytes, index) => ({ name: `mr-out-${index}`, bytes }));

  test('touches only the files whose bytes differ, though all their checksums are equal', async () => {
    const out = folder();
    await update(out, 'old', filesOf('same', 'aaaa', 'mine', 'gone'));
    writeFileSync(`${out}/mr-out-2`, 'edit');
    const before = statSync(`${out}/mr-out-0`);
    await update(out, 'new', filesOf('same', 'bbbb', 'mine'));
    expect(statSync(`${out}/mr-out-0`)).toMatchObject({ ino: before.ino, ctimeMs: before.ctimeMs });
    expect(filesIn(out).map((name) => readFileSync(`${out}/${name}`, 'utf8'))).toEqual(['same', 'bbbb', 'mine']);
    expect(listed(out)).toEqual(filesIn(out));
  });

  test.each([
    [{ name: 'other' }, 'another plugin, "job"'],
    [{ origin: 'elsewhere' }, 'another plugin, one that is also called "job"'],
  ])('needs --overwrite for the plugin %j', async (plugin, message) => {
    const out = folder();
    await update(out, 'old', ['mr-out-0']);
    await expect(update(out, 'new', ['mr-out-0'], plugin)).rejects.toThrow(message);
    await update(out, 'new', ['mr-out-0'], { ...plugin, output: specFor(out, { overwrite: true }).output });
    expect(readFileSync(`${out}/mr-out-0`, 'utf8')).toBe('new mr-out-0');
  });

  test('goes by the name alone if the summary has no origin', async () => {
    const out = folder();
    await runJob('old', specFor(out), ['mr-out-0']);
    await update(out, 'new', ['mr-out-0']);
    expect(readFileSync(`${out}/mr-out-0`, 'utf8')).toBe('new mr-out-0');
  });
});
