// Partition folders, `where`, and the folders of other engines.
import { parquetWriteBuffer } from 'hyparquet-writer';
import { folder, ROOT } from '../../support/mr.js';
import { failureOf } from './in-memory.js';
import { find, jsonl, readAll } from './on-disk.js';

const JSONL = { format: 'jsonl', partitions: true };
const day = (text) => new Date(`${text}T00:00Z`);
const parquet = (...ids) => Buffer.from(parquetWriteBuffer({ columnData: [{ name: 'id', data: ids, type: 'INT32' }] }));
const pathsOf = async (...args) => (await find(...args)).files.map(({ path }) => path);

describe('partition folders', () => {
  test("give fields, with Hive's escapes and its null, unless the row has its own", async () => {
    const cwd = folder({
      't/_k=a%2Fb%3D%C3%A9+50%/n=007/0': jsonl({ id: 1 }, { id: 2, n: null }, 3),
      't/_k=__HIVE_DEFAULT_PARTITION__/n=/x=y.jsonl': jsonl({ id: 4 }),
      't/_k=z_$folder$': '',
      't/m_$folder$': '',
    });
    expect(await readAll(cwd, ['t'], JSONL)).toEqual([
      { id: 4, _k: null, n: '' },
      { id: 1, _k: 'a/b=é+50%', n: '007' },
      { id: 2, _k: 'a/b=é+50%', n: null },
      3,
    ]);
    expect(await pathsOf(cwd, ['t/*'], JSONL)).toHaveLength(2);
    expect((await readAll(cwd, ['t'], { format: 'jsonl' }))[0]).toEqual({ id: 4 });
  });

  test.each([
    ['jsonl', jsonl({ id: 1 }, { id: 2 })],
    ['csv', 'id\n1\n2\n'],
    ['parquet', parquet(1, 2)],
  ])('are typed in %s, and no two rows share a Date', async (format, contents) => {
    const cwd = folder({ 'day=2026-03-04/n=5/0': contents, 'bad/day=soon/n=1/0': contents });
    const options = { format, partitions: true, types: { id: 'int32', day: 'date!', n: 'int64' } };
    const rows = await readAll(cwd, ['day=2026-03-04'], options);
    expect(rows).toEqual([1, 2].map((id) => ({ id, day: day('2026-03-04'), n: 5 })));
    expect(rows[0].day).not.toBe(rows[1].day);
    expect((await failureOf(readAll(cwd, ['bad'], options))).message).toMatch(/folder of bad\/day=soon.*"day"/);
  });

  test('are skipped by a filter on their fields, unless a file has such a field itself', async () => {
    const cwd = folder({
      'k=a/0': jsonl({ id: 1 }),
      'k=b/0': jsonl({ id: 2 }),
      'k=c/0': 'torn',
      'k=d/0': jsonl({ k: 'a' }),
    });
    const expected = [{ id: 1, k: 'a' }, { k: 'a' }];
    const folderFilters = [{ fields: ['k'], passes: ({ k }) => k === 'a' }];
    const demand = { fields: 'all', tests: [{ field: 'k', passes: (k) => k === 'a' }] };
    expect(await readAll(cwd, ['.'], { ...JSONL, folderFilters })).toEqual(expected);
    expect(await readAll(cwd, ['.'], { ...JSONL, demand })).toEqual(expected);
    const onBoth = [{ fields: ['k', 'id'], passes: () => false }];
    expect(await readAll(cwd, ['k=b'], { ...JSONL, folderFilters: onBoth })).toEqual([{ id: 2, k: 'b' }]);
  });
});

describe('where', () => {
  const days = () =>
    folder(Object.fromEntries([1, 2, 3].map((n) => [`day=2026-01-0${n}/0`, jsonl({ n }, { n: n * 10 }, {})])));

  test('keeps rows, and leaves out the folders that hold none', async () => {
    const options = { ...JSONL, where: { day: { from: day('2026-01-02') }, n: { before: 30 } } };
    expect(await pathsOf(days(), ['.'], options)).toEqual(['./day=2026-01-02/0', './day=2026-01-03/0']);
    expect((await readAll(days(), ['.'], options)).map(({ n }) => n)).toEqual([2, 20, 3]);
    expect(await pathsOf(days(), ['.'], { ...JSONL, where: { day: '2027-01-01' } })).toEqual([]);
  });

  test('sees folders that give no fields', async () => {
    const where = { day: '2026-01-02' };
    expect(await readAll(days(), ['.'], { format: 'jsonl', where })).toEqual([{ n: 2 }, { n: 20 }, {}]);
    expect(await readAll(days(), ['.'], { format: 'lines', where })).toEqual(['{"n":2}', '{"n":20}', '{}']);
    const misspelt = readAll(days(), ['.'], { format: 'lines', where: { dy: 1 } });
    expect((await failureOf(misspelt)).message).toMatch(/no folder named dy=/);
  });

  test('tests a column that is not otherwise read', async () => {
    const cwd = folder({ 'k=a/0': parquet(1, 2, 3) });
    const options = { format: 'parquet', partitions: true, where: { id: { from: 2 } } };
    expect(await readAll(cwd, ['.'], { ...options, columns: ['k'] })).toEqual([{ k: 'a' }, { k: 'a' }]);
    expect(await readAll(cwd, ['.'], { ...options, demand: { fields: new Map() } })).toHaveLength(2);
  });
});

describe('a Delta table', () => {
  const PARQUET = { format: 'parquet' };
  const PROTOCOL = { protocol: { minReaderVersion: 1 } };
  const PARTS = { a: parquet(1), 'b c%': parquet(2), d: parquet(3), stray: parquet(9) };
  const version = (number, ending = 'json') => `_delta_log/${String(number).padStart(20, '0')}.${ending}`;
  const add = (name, more = {}) => ({ add: { path: encodeURI(name), size: PARTS[name].length, ...more } });
  const remove = (name) => ({ remove: { path: encodeURI(name) } });
  const schema = (types, more = {}) => {
    const fields = Object.entries({ id: 'integer', ...types }).map(([name, type]) => ({ name, type }));
    return { metaData: { schemaString: JSON.stringify({ fields }), ...more } };
  };
  const table = (log) => folder({ ...PARTS, ...log });
  const ids = async (log) => (await readAll(table(log), ['.'], PARQUET)).map(({ id }) => id);
  const START = { [version(0)]: jsonl(PROTOCOL, schema({}), add('a'), add('b c%')) };

  test('is the files that its log has added and not removed', async () => {
    expect(await ids(START)).toEqual([1, 2]);
    expect(await ids({ ...START, [version(1)]: jsonl(add('d'), remove('b c%')) })).toEqual([1, 3]);
    expect(await ids({ ...START, [version(1)]: jsonl(remove('a'), remove('b c%')) })).toEqual([]);
  });

  test('is read from its latest whole checkpoint, with its sidecars', async () => {
    const element = (name, type, more) => ({ name, type, repetition_type: 'OPTIONAL', ...more });
    const sidecar = parquetWriteBuffer({
      schema: [
        { name: 'root', num_children: 1 },
        element('add', undefined, { num_children: 2 }),
        element('path', 'BYTE_ARRAY', { converted_type: 'UTF8' }),
        element('size', 'INT32'),
      ],
      columnData: [{ name: 'add', data: [add('a').add, null, add('d').add] }],
    });
    const log = {
      [version(7, `checkpoint.${'0'.repeat(36)}.json`)]: jsonl(PROTOCOL, schema({}), {
        sidecar: { path: 's.parquet' },
      }),
      '_delta_log/_sidecars/s.parquet': Buffer.from(sidecar),
      [version(8)]: jsonl(remove('a'), add('b c%')),
      [version(8, 'checkpoint.0000000001.0000000002.parquet')]: 'one of two parts',
    };
    expect(await ids(log)).toEqual([2, 3]);
  });

  // Written by deltalake for Python: two appends, a delete, a checkpoint, an append with a new column and a delete.
  // The commits before the checkpoint are gone.
  test('that another engine wrote gives the rows that it gives', async () => {
    const rows = await readAll(ROOT, ['test/fixtures/compressed/delta.tar.gz'], PARQUET);
    expect(rows.sort((a, b) => a.id - b.id)).toEqual([
      { id: 1, region: 'a b/c%', day: day('2026-01-02'), note: null },
      { id: 4, region: null, day: day('2026-01-03'), note: null },
      { id: 5, region: 'north', day: day('2026-01-03'), note: 'new' },
    ]);
  });

  test('gives its partition columns their types, and null for a column that a file is too old to have', async () => {
    const columns = schema({ n: 'long', day: 'date', added: 'string' }, { partitionColumns: ['n', 'day'] });
    const first = add('a', { partitionValues: { n: '5', day: '2026-01-02' }, stats: '{"nullCount":{"id":0}}' });
    const second = add('d', { partitionValues: { n: '9007199254740993', day: null } });
    const cwd = table({ [version(0)]: jsonl(PROTOCOL, columns, first, second) });
    expect(await readAll(cwd, ['.'], PARQUET)).toEqual([
      { id: 1, n: 5, day: day('2026-01-02'), added: null },
      { id: 3, n: 9007199254740993n, day: null, added: null },
    ]);
    expect(await pathsOf(cwd, ['.'], { ...PARQUET, where: { n: 5 } })).toEqual(['./a']);
  });

  test.each([
    [/deletion vectors/, [add('a', { deletionVector: { cardinality: 1 } }), remove('a')]],
    [/variantType/, [{ protocol: { minReaderVersion: 3, readerFeatures: ['timestampNtz', 'variantType'] } }]],
    [
      /column mapping/,
      [{ protocol: { minReaderVersion: 2 } }, schema({}, { configuration: { 'delta.columnMapping.mode': 'name' } })],
    ],
    [/reader version 4/, [{ protocol: { minReaderVersion: 4 } }]],
    [/lists gone, which is missing/, [{ add: { path: 'gone', size: 1 } }]],
    [/another size for d/, [add('d', { size: 1 })]],
  ])('is refused: %s', async (message, actions) => {
    expect(await failureOf(ids({ ...START, [version(1)]: jsonl(...actions) }))).toMatchObject({
      code: 'refused',
      message: expect.stringMatching(message),
    });
  });

  test('is refused if its log has a gap or is torn', async () => {
    expect((await failureOf(ids({ ...START, [version(2)]: jsonl(add('d')) }))).message).toMatch(/lacks version 1/);
    expect((await failureOf(ids({ ...START, [version(1)]: '{"add":' }))).message).toMatch(/Delta log .*1\.json/);
  });
});

test.each([
  ['_spark_metadata/0', 't', /_spark_metadata/],
  ['.hoodie/hoodie.properties', 't', /Hudi.*\.hoodie/],
  ['metadata/v1.metadata.json', 't', /Iceberg.*metadata/],
  ['metadata/v1.metadata.json', 't/data', /Iceberg.*metadata/],
  ['_delta_log/0.json', 't/data/k=1/*.parquet', /Delta.*_delta_log/],
])('beside %s, reading %s gets a warning that names the log', async (log, name, warning) => {
  const cwd = folder({ [`t/${log}`]: '{}', 't/data/k=1/0.parquet': parquet(1) });
  const { files, warnings } = await find(cwd, [name], { format: 'parquet' });
  expect(files.map(({ path }) => path)).toEqual(['t/data/k=1/0.parquet']);
  expect(warnings).toEqual([expect.stringMatching(warning)]);
});

test('a folder that is merely named metadata is data', async () => {
  expect(await find(folder({ 'metadata/a': '' }), ['.'], { format: 'parquet' })).toMatchObject({
    files: [{}],
    warnings: [],
  });
});
