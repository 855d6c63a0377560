import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { unpacked } from '../../../services/lib/formats/compression/codecs.js';
import { write } from '../formats/in-memory.js';
import { FLUSH, writeAgreed, writeTable } from './tables.js';

const CSV = { format: 'csv' };
const text = async (options, rows) => String((await writeTable(options, rows)).bytes);
const texts = async (options, parts) => (await writeAgreed(options, parts)).map(({ bytes }) => String(bytes));

/** The obvious way to write a cell. */
function cellText(value) {
  if (value === null || value === undefined) return '';
  if (typeof value === 'number') return String(value);
  if (value instanceof Date) return value.toISOString();
  let cell = String(value);
  if (/^[\t\r]|^\s*[=+\-@]/.test(cell) && !/^[+-][\d.,]*(e[+-]?\d+)?%?$/i.test(cell)) cell = `'${cell}`;
  return cell === '' || cell === '\\.' || /[",;|\t\r\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

const cell = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'ab1.  ,;|\t"\r\n=+-@\\é語\ufeff'), maxLength: 5 }),
  fc.string({ minLength: 60, maxLength: 70 }),
  fc.double(),
  fc.maxSafeInteger(),
  fc.integer(),
  fc.integer().map((cents) => cents / 100),
  fc.bigInt(),
  fc.boolean(),
  fc.date({ noInvalidDate: true, min: new Date('0000-01-01'), max: new Date('+010000-12-31') }),
  fc.constant(null),
);

test('NaN, the infinities and empty text stay apart from null', async () => {
  const row = { a: NaN, b: Infinity, c: -Infinity, d: '', e: null };
  expect(await text(CSV, [row])).toBe('a,b,c,d,e\nNaN,Infinity,-Infinity,"",\n');
});

test('every cell is written as the obvious code writes it', async () => {
  const property = fc.asyncProperty(fc.array(cell, { maxLength: 100, size: 'max' }), async (cells) => {
    const rows = cells.map((value) => ({ n: 1, value }));
    const lines = cells.map((value) => `1,${cellText(value)}\n`);
    expect(await text({ ...CSV, columns: ['n', 'value'] }, rows)).toBe(`n,value\n${lines.join('')}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('decimals are written with all their places, as their strings are', async () => {
  const digits = fc.bigInt({ min: 1n - 10n ** 15n, max: 10n ** 15n - 1n }).chain((n) => fc.constantFrom(n, n % 1000n));
  const property = fc.asyncProperty(digits, fc.integer({ min: 0, max: 24 }), async (n, scale) => {
    const padded = String(n < 0n ? -n : n).padStart(scale + 1, '0');
    const expected = (n < 0n ? '-' : '') + (scale ? `${padded.slice(0, -scale)}.${padded.slice(-scale)}` : padded);
    const types = { a: `decimal(30,${scale})` };
    expect(await text({ ...CSV, types }, [{ a: Number(expected) }, { a: expected }])).toBe(
      `a\n${expected}\n${expected}\n`,
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 300 });
});

test('a row that equals the header is quoted, so that no reader takes it for a second header', async () => {
  const rows = [{ a: 'a', 'b,c': 'b,c' }];
  expect(await text(CSV, rows)).toBe('a,"b,c"\n"a","b,c"\n');
  expect(await texts(CSV, [[{ b: 1, a: 2 }], [{ a: 'a', b: 'b' }]])).toEqual(['b,a\n1,2\n', 'b,a\n"b","a"\n']);
});

test('bytes are base64 where a type says that they are bytes', async () => {
  const [types, rows] = [{ raw: 'bytes' }, [{ raw: Buffer.of(0xfb, 0xff) }, { raw: Buffer.of() }]];
  expect(await text({ ...CSV, types }, rows)).toBe('raw\n+/8=\n""\n');
  expect(await text({ format: 'jsonl', types }, rows)).toBe('{"raw":"+/8="}\n{"raw":""}\n');
});

test('types shape the cells of CSV and the fields of JSONL', async () => {
  const types = { day: 'date', sum: 'decimal(9,2)', f: 'float32', days: ['date'], doc: 'json', none: 'int32' };
  const row = { other: 1, day: new Date(0), sum: 0.1 + 0.2, f: Math.fround(0.1), days: ['2024-02-29'], doc: 'x' };
  expect(await text({ ...CSV, types }, [row])).toBe(
    'other,day,sum,f,days,doc,none\n1,1970-01-01,0.30,0.1,"[""2024-02-29""]","""x""",\n',
  );
  expect(await text({ format: 'jsonl', types }, [row])).toBe(
    '{"other":1,"day":"1970-01-01","sum":0.30,"f":0.1,"days":["2024-02-29"],"doc":"x"}\n',
  );
});

test.each([
  [{ format: 'jsonl', types: { id: 'int32!' } }, {}, /"id" has no value/],
  [{ format: 'jsonl', types: { id: 'int32' } }, { id: 'x' }, /"id" takes 32-bit integers/],
  [{ format: 'jsonl' }, { a: { b: [NaN] } }, /NaN in the field "a.b"/],
  [CSV, { raw: Buffer.of(1) }, /column "raw", cannot write bytes/],
  [{ ...CSV, columns: ['a'] }, { b: 1 }, /unknown column "b"/],
  [{ ...CSV, columns: ['a'], types: { b: 'date' } }, {}, /"types" names "b", which its "columns" lacks/],
])('%j refuses %j', (options, row, message) => expect(text(options, [row])).rejects.toThrow(message));

test('pairs are not written under types that are meant for other columns', () =>
  expect(write({ ...CSV, types: { n: 'int32' } }, (writer) => writer.pair('a', 1))).rejects.toThrow(/output.columns/));

test('all parts get one header and one order, and no formula is escaped twice', async () => {
  const parts = [
    [],
    [{ id: 1, '=t': '=x' }],
    [
      { '=t': '', id: 2 },
      { id: 3, late: 'a,\n"b"' },
    ],
  ];
  const header = "id,'=t,late\n";
  expect(await texts(CSV, parts)).toEqual([header, `${header}1,'=x,\n`, `${header}2,"",\n3,,"a,\n""b"""\n`]);
  expect(await texts({ ...CSV, escapeFormulas: false }, [[], [{ '=t': 1 }]])).toEqual(['=t\n', '=t\n1\n']);
});

test('a file with finished lines is left as it is, so its rows cannot gain columns', async () => {
  expect(await writeTable(CSV, ['# title', { a: 1 }])).toEqual({ bytes: Buffer.from('# title\na\n1\n') });
  await expect(text(CSV, [{ a: 1 }, 'line', { b: 1 }])).rejects.toThrow(/unknown column "b"/);
  await expect(text(CSV, [{ a: 1 }, { b: 1 }, 'line'])).rejects.toThrow(/unknown column "b"/);
});

async function unzstd(bytes) {
  const chunks = (async function* () {
    yield bytes;
  })();
  const parts = [];
  for await (const part of unpacked('zstd', chunks, { path: 'out', bytes: bytes.length })) parts.push(part);
  return Buffer.concat(parts);
}
const UNPACK = { undefined: (bytes) => bytes, gzip: gunzipSync, zstd: unzstd };

test('parts that were made to agree are those that knowing the columns would have given', async () => {
  const row = fc.record({ 'a\n': cell, id: fc.nat(), b: cell, c: cell }, { requiredKeys: ['id'] });
  const parts = fc.array(fc.array(fc.oneof(row, row, fc.constant(FLUSH))), { minLength: 1, maxLength: 3 });
  const compressions = fc.constantFrom(undefined, 'gzip', 'zstd');
  const property = fc.asyncProperty(
    parts,
    fc.constantFrom('csv', 'tsv'),
    compressions,
    async (rows, format, compression) => {
      const columns = [...new Set(rows.flat().flatMap((row) => Object.keys(row)))];
      for (const [index, { bytes }] of (await writeAgreed({ format, compression }, rows)).entries()) {
        expect(String(await UNPACK[compression](bytes))).toBe(await text({ format, columns }, rows[index]));
      }
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 100 });
});

test.each(['gzip', 'zstd'])(
  'rows of several MiB, which span blocks, are rearranged through %s',
  async (compression) => {
    const long = 'x",\n'.repeat(400_000);
    const [, { bytes }] = await writeAgreed({ ...CSV, compression }, [[{ a: 1 }], [{ b: long, a: 2 }, { b: long }]]);
    expect(String(await UNPACK[compression](bytes)) === `a,b\n2,${cellText(long)}\n,${cellText(long)}\n`).toBe(true);
  },
);
