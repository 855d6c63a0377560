import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { DRAINED } from '../../../services/lib/formats/format.js';
import { expectAtEveryCut, failureOf, open, read, write, writeRecords } from './in-memory.js';

const bad = (at, cause) => expect.objectContaining({ at, bad: expect.stringMatching(cause) });
const quoted = (field) => `"${field.replaceAll('"', '""')}"`;

describe('reading', () => {
  test('a quoted line break does not start a row, at any cut', () =>
    expectAtEveryCut('id,t\n1,"x\n2,y"\n3,z\n', 'csv', [
      { id: '1', t: 'x\n2,y' },
      { id: '3', t: 'z' },
    ]));

  test('the header is never a row', () => expectAtEveryCut('k\na\nb\n', 'csv', [{ k: 'a' }, { k: 'b' }]));

  test.each([
    ['LF', 'k,v\n1,x\n'],
    ['CRLF', 'k,v\r\n1,x\r\n'],
    ['CR', 'k,v\r1,x\r'],
    ['a byte order mark', '\ufeff"k",v\n1,x'],
    ['semicolons', 'k;v\n1;x\n'],
    ['tabs', 'k\tv\n1\tx\n'],
    ['bars', 'k|v\n1|x\n'],
    ["Excel's sep line", 'sep=:\r\nk:v\r\n1:x\r\n'],
    ['blank rows', '\n;\nk;v\n;\n \n1;x\n\n'],
    ['empty columns at the end', 'k,v,,\n1,x,,\n'],
    ['spaces around names', 'k, v \n1,"x" \n'],
  ])('a file with %s just works', (_, contents) => expectAtEveryCut(contents, 'csv', [{ k: '1', v: 'x' }]));

  test.each([
    ['a quote inside a field', 'a,b\n5" nail,x"\n', {}, { a: '5" nail', b: 'x"' }],
    ['a space after each comma', 'a, b, c\n1,  "x,\n2, y",3\n', {}, { a: '1', b: 'x,\n2, y', c: '3' }],
    ['a space in a field', 'a,b\n1, x\n', {}, { a: '1', b: ' x' }],
    ['commas among semicolons', 'a, m;b\n1,5;2,5\n', {}, { 'a, m': '1,5', b: '2,5' }],
    ['a line break in the header', '"a\nb",c\n1,2\n', {}, { 'a\nb': '1', c: '2' }],
    ['a nameless index', ',a\n0,x\n', {}, { column1: '0', a: 'x' }],
    ['a title with a stray quote', '"Q3\n\na,b\n1,2\n', { skipRows: 2 }, { a: '1', b: '2' }],
    ['no header', '1,2\n', { columns: ['a', 'b'] }, { a: '1', b: '2' }],
    ['a long delimiter', 'a::b\n":"::2\n', { delimiter: '::' }, { a: ':', b: '2' }],
    ['a tab typed as \\t', 'a\tb\n1,\t2\n', { delimiter: '\\t' }, { a: '1,', b: '2' }],
    ['repeated names', 'a,a_2,a,a\n1,2,3,4\n', {}, { a: '1', a_2: '2', a_3: '3', a_4: '4' }],
    ['TSV', 'a,b\n1,2\n', { format: 'tsv' }, { 'a,b': '1,2' }],
    ['a column called __proto__', '__proto__,b\n1,2\n', {}, JSON.parse('{"__proto__":"1","b":"2"}')],
  ])('%s is read exactly', (_, contents, options, row) =>
    expectAtEveryCut(contents, { format: 'csv', ...options }, [row]),
  );

  test.each(['', '\n\n', 'a,b\n'])('%j has no rows', (contents) => expectAtEveryCut(contents, 'csv', []));

  test('bad rows have their lines, and spoil no other', () =>
    expectAtEveryCut(Buffer.from('a,b\n1\n"x\n\xe9",2\n1,2,3\n"q"r,2\n4,5\n6,"cut', 'latin1'), 'csv', [
      bad(2, /1 field, but the header has 2/),
      bad(3, /UTF-8/),
      bad(5, /3 fields/),
      bad(6, /after its closing quote/),
      { a: '4', b: '5' },
      bad(8, /never closed/),
    ]));

  test.each(['Report\na,b\n1,2\n', 'Report,,\na,b,c\n'])('a title is never taken for the header (%j)', async (text) => {
    expect((await read(text, 'csv'))[0].hint).toContain('--skip-rows');
  });

  test.each([
    ['a slip', 'id,prize\n1,2\n', /^Did you mean "prize"\?$/],
    ['another case', 'ID,PRICE\n1,2\n', /^Did you mean "ID"\?$/],
    ['a title', 'Sales,March\nid,price\n1,2\n', /^Choose from: Sales, March\. .*--skip-rows/],
  ])('a name in types that the header lacks is refused, with the remedy for %s', async (_, contents, hint) => {
    const failure = await failureOf(read(contents, { format: 'csv', types: { id: 'int32', price: 'number' } }));
    expect(failure.message).toContain('which its header lacks');
    expect(failure.hint).toMatch(hint);
  });

  test.each([
    ['Report\na;b\n1;2\n', /one column.*--skip-rows/],
    ['a,b;c\n1,2;3\n', /may be separated by.*--delimiter/],
    ['a,b\n1,"x\n2,y\n3,z\n', /quote on line 2 is never closed/],
    [Buffer.from('\xe9,b\n1,2\n', 'latin1'), /UTF-8.*--encoding/],
  ])('a file that cannot be trusted is refused whole (%#)', async (contents, words) => {
    const { message, hint } = await failureOf(read(contents, 'csv'));
    expect(`${message} ${hint}`).toMatch(words);
  });

  test('any table gives the same rows and lines however it is cut', async () => {
    const field = fc.string({ unit: fc.constantFrom('a', 'é', '"', ',', '\n', '\r\n'), maxLength: 5 });
    const cut = fc.record({ splitBytes: fc.integer({ min: 1, max: 40 }), readBytes: fc.constantFrom(2, 8, 1024) });
    const forms = fc.constantFrom(
      ['utf-8', Buffer.from],
      ['utf-8', gzipSync],
      ['utf-16le', (t) => Buffer.from(t, 'utf16le')],
    );
    const property = fc.asyncProperty(fc.array(fc.tuple(field, field)), cut, forms, async (rows, cut, form) => {
      let text = 'a,b\n';
      const expected = rows.map(([a, b]) => {
        const line = text.split('\n').length;
        text += `${quoted(a)},${/^"|[,\n]/.test(b) ? quoted(b) : b}\n`;
        return [line, { a, b }];
      });
      const [encoding, encode] = form;
      expect(await read(encode(text), { format: 'csv', encoding }, { ...cut, located: true })).toEqual(expected);
    });
    await fc.assert(property, { seed: 3, numRuns: 150 });
  });

  test.each([
    ['fields that look like rows', (i) => `${i},x\n`.repeat(i % 50 ? 1 : 9000)],
    ['quotes that could as well close as open', () => '\n'.repeat(700)],
    ['doubled quotes alone', (i) => (i % 100 ? '' : '"",""\n'.repeat(20_000))],
  ])('a split far from the header finds its first row among %s', async (_, fieldOf) => {
    const rows = Array.from({ length: 300 }, (_, i) => ({ a: fieldOf(i) }));
    const text = `a\n${rows.map(({ a }) => `${quoted(a)}\n`).join('')}`;
    expect(await read(text, 'csv', { splitBytes: 70_001 })).toEqual(rows);
  });

  const plainRows = Buffer.alloc(30 * 2 ** 20, '1234567,abcdefg\n').fill('7654321,gfedcba', 0, 15);

  test('in a file with no quotes, a split looks back no further than a row can reach', async () => {
    let bytesRead = 0;
    const start = plainRows.length - 16;
    const cursor = await open(plainRows, 'csv', { start, onRead: (bytes) => (bytesRead += bytes) });
    let first = DRAINED;
    while (first === DRAINED && (await cursor.refill())) first = cursor.next();
    expect(first).toEqual({ 7654321: '1234567', gfedcba: 'abcdefg' });
    expect(bytesRead).toBeLessThan(14 * 2 ** 20);
  });

  test('a quote that stays open is refused at the limit, with its line', async () => {
    const contents = Buffer.concat([Buffer.from('a,b\n1,"x\n'), Buffer.alloc(9 * 2 ** 20, `${'y'.repeat(999)}\n`)]);
    expect(await failureOf(read(contents, 'csv', { splitBytes: 2 ** 20 }))).toMatchObject({
      code: 'limit-exceeded',
      message: expect.stringMatching(/line 2 .*8 MiB/),
    });
  });
});

describe('writing', () => {
  const text = async (options, rows) => String(await writeRecords({ format: 'csv', ...options }, rows));

  test('the header comes from the first row or from columns, even with no rows', async () => {
    expect(await text({}, [{ a: 1, b: new Date(0) }, { b: [1, 2n], a: null }, { a: 'x"y' }])).toBe(
      'a,b\n1,1970-01-01T00:00:00.000Z\n,"[1,2]"\n"x""y",\n',
    );
    expect(await text({ columns: ['b', 'a'] }, [{ a: 1 }, [2, 3], 'raw,line'])).toBe('b,a\n,1\n2,3\nraw,line\n');
    expect(await text({ columns: ['a'] }, [])).toBe('a\n');
  });

  test('pairs fill key and value, or the columns that the job names', async () => {
    const pair = (writer) => writer.pair('a', 1);
    expect(String(await write('tsv', pair))).toBe('key\tvalue\na\t1\n');
    expect(String(await write({ format: 'csv', columns: ['word', 'n'] }, pair))).toBe('word,n\na,1\n');
  });

  test.each([
    [[[1, 2]], /needs output.columns/],
    [[5], /must be an object/],
  ])('a row that does not fit is an error (%#)', (rows, message) => expect(text({}, rows)).rejects.toThrow(message));

  test('formulas stay text and numbers stay numbers, unless that is turned off', async () => {
    const formulas = ['=1+1', '+A1', '-2+3', '@SUM(A1)', '\tx', ' =1'];
    const others = ['-5', '+1.5e3', '-1,5', '-', 'a=b', -5, -5n];
    const rows = [...formulas, ...others].map((cell) => ({ '=h': cell }));
    const escaped = [...formulas.map((cell) => `'${cell}`), ...others.map(String)];
    expect(await read(await text({}, rows), 'csv')).toEqual(escaped.map((cell) => ({ "'=h": cell })));
    expect(await text({ escapeFormulas: false }, rows.slice(0, 1))).toBe('=h\n=1+1\n');
  });

  test('any rows of strings come back as they went in', async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'a語 ,;|\t"\r\n=\ufeff'), maxLength: 4 });
    const table = fc.integer({ min: 1, max: 3 }).chain((width) => {
      return fc.array(fc.record(Object.fromEntries([...'abc'.slice(0, width)].map((name) => [name, cell]))));
    });
    const property = fc.asyncProperty(table, fc.constantFrom('csv', 'tsv'), async (rows, format) => {
      const written = await writeRecords({ format, escapeFormulas: false }, rows);
      expect(await read(written, { format, quote: '"' }, { splitBytes: 17 })).toEqual(rows);
    });
    await fc.assert(property, { seed: 4, numRuns: 200 });
  });
});
