import { gunzipSync, gzipSync } from 'node:zlib';
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { checkInputOptions, checkOutputOptions } from '../../../services/lib/formats/options.js';
import { expectAtEveryCut, failureOf, open, read, write, writeRecords } from './in-memory.js';

const latin1 = (text) => Buffer.from(text, 'latin1');
const utf16le = (text) => Buffer.from(text, 'utf16le');
const noise = (bytes) => createHash('shake128', { outputLength: bytes / 2 }).digest('hex');

describe('lines', () => {
  test.each([
    ['CRLF', 'a\r\nb\r\nc\r\n', ['a', 'b', 'c']],
    ['no last line end', 'a\nb', ['a', 'b']],
    ['blank lines', '\n\r\na\n\n', ['', '', 'a', '']],
    ['a byte order mark', '\ufeffa\né\n', ['a', 'é']],
    ['only a byte order mark', '\ufeff', []],
    ['nothing', '', []],
    ['CR line ends', 'a\rb\r\rc', ['a', 'b', '', 'c']],
    ['a CR inside a line', 'a\rb\nc\n', ['a\rb', 'c']],
    ['Unicode separators', 'a\u2028b\u0085c\n', ['a\u2028b\u0085c']],
  ])('a file with %s gives each line once at every cut', (_, contents, lines) =>
    expectAtEveryCut(contents, 'lines', lines),
  );

  test('any text, in any form, gives the same lines and line numbers however it is cut', async () => {
    const line = fc.string({ unit: fc.constantFrom('a', ' ', 'é', '語', '😀', '\u0a0d', '\u0d0a', '\u0100') });
    const forms = fc.constantFrom(
      ['utf-8', (text) => Buffer.from(text)],
      ['utf-8', (text) => gzipSync(text)],
      ['utf-16le', utf16le],
      ['utf-16be', (text) => utf16le(text).swap16()],
      ['utf-16le', (text) => gzipSync(utf16le(text))],
    );
    const cut = fc.record({ splitBytes: fc.integer({ min: 1, max: 60 }), readBytes: fc.constantFrom(2, 4, 10, 1024) });
    const text = fc.tuple(fc.array(line), fc.constantFrom('\n', '\r\n', '\r'), fc.constantFrom('', '\ufeff'));
    const property = fc.asyncProperty(text, forms, cut, fc.nat(3), async ([lines, end, mark], form, cut, skipRows) => {
      const [encoding, encode] = form;
      const contents = encode(mark + lines.map((line) => line + end).join(''));
      const records = await read(contents, { format: 'lines', encoding, skipRows }, { ...cut, located: true });
      expect(records).toEqual(lines.map((line, index) => [index + 1, line]).slice(skipRows));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('lines of mixed scripts and sizes survive the edges of reads and pieces', async () => {
    const lines = Array.from({ length: 6000 }, (_, i) => (i % 7 ? 'x' : '語é').repeat(i % 1999 ? i % 90 : 70_000));
    for (const splitBytes of [Infinity, 50_001]) {
      expect((await read(lines.join('\r\n'), 'lines', { splitBytes })).join('\n')).toBe(lines.join('\n'));
    }
  });

  test('a line beyond the limit fails the job, and the message has the limit', async () => {
    expect(await failureOf(read(Buffer.alloc(65 * 2 ** 20, 'x'), 'lines'))).toMatchObject({
      code: 'limit-exceeded',
      message: expect.stringMatching(/in\.dat.*64 MiB/),
    });
  });
});

describe('encodings', () => {
  const notUtf8 = (at) => expect.objectContaining({ at, hint: expect.stringContaining('--encoding') });

  test('Latin-1 lines are bad records that name the flag, and distinct with it', async () => {
    const contents = latin1('ok\n\xe9\n\xe8\nend\n');
    await expectAtEveryCut(contents, 'lines', ['ok', notUtf8(2), notUtf8(3), 'end']);
    await expectAtEveryCut(contents, { format: 'lines', encoding: 'latin1' }, ['ok', 'é', 'è', 'end']);
  });

  test.each([
    ['windows-1252', '\x80\x93\nb\n', ['€“', 'b']],
    ['shift_jis', '\x8c\xea\x83\x7c\n\x8c\xea', ['語ポ', '語']],
    ['iso-2022-jp', '\x1b$B8l\x1b(B\nb\n', ['語', 'b']],
  ])('%s is read at every cut', (encoding, bytes, lines) =>
    expectAtEveryCut(latin1(bytes), { format: 'lines', encoding }, lines),
  );

  test.each([
    [utf16le('\ufeffa\n'), undefined, '--encoding utf-16le'],
    [utf16le('\ufeffa\n').swap16(), 'utf-16le', '--encoding utf-16be'],
    [Buffer.from('\ufeffé\n'), 'latin1', '--encoding utf-8'],
    [utf16le('ab\n').subarray(0, 3), 'utf-16le', '--encoding'],
    [latin1(`PK\x03\x04${'\0'.repeat(26)}[Content_Types].xml`), undefined, 'Save the sheet as CSV'],
  ])('a file that is evidently something else is refused whole (%#)', async (contents, encoding, hint) => {
    expect((await failureOf(read(contents, { format: 'lines', encoding }))).hint).toContain(hint);
  });

  test('UTF-8 with a NUL after each letter is not taken for UTF-16', async () => {
    expect(await read('a\0b\0c\0\n', 'lines')).toEqual(['a\0b\0c\0']);
  });

  test('blocks leave out just the lines that are not UTF-8, unless bytes are asked for', async () => {
    const contents = latin1('a\nb\r\n\xe9\nc');
    expect(await read(contents, 'blocks')).toEqual([latin1('a\nb\r\n'), notUtf8(3), latin1('c\n')]);
    const raw = await read(contents, { format: 'blocks', encoding: 'bytes' }, { splitBytes: 3 });
    expect(Buffer.concat(raw)).toEqual(latin1('a\nb\r\n\xe9\nc\n'));
  });

  test('a whole file is one record, with its line ends', async () => {
    expect(await read(gzipSync('\ufeffa\r\nb'), 'file')).toEqual(['a\r\nb']);
    expect(await read('', 'file')).toEqual(['']);
    expect(await read('title\na\n', { format: 'file', skipRows: 1 })).toEqual(['a\n']);
    expect(await read(latin1('\xe9'), 'file')).toEqual([notUtf8(1)]);
    expect(await read(latin1('\xe9'), { format: 'file', encoding: 'bytes' })).toEqual([latin1('\xe9')]);
  });
});

test('a file too large to be read whole is refused, with the way to read it', async () => {
  const cursor = await open(Buffer.alloc(257 * 2 ** 20), 'file', {});
  expect(await failureOf(cursor.refill())).toMatchObject({
    code: 'limit-exceeded',
    hint: expect.stringContaining("'lines'"),
  });
});

describe('gzip', () => {
  const big = gzipSync(noise(400_000).replace(/.{99}/g, '$&\n') + '\n');

  test.each([0, 1, 512, 70_000])('members are all read, with %i zeros after each', async (zeros) => {
    const padded = [gzipSync('a\nb'), gzipSync(''), gzipSync('c\n'), big, gzipSync('z\n')];
    const contents = Buffer.concat(padded.flatMap((member) => [member, Buffer.alloc(zeros)]));
    const lines = await read(contents, 'lines', { splitBytes: 100_000 });
    expect(lines.join('\n')).toBe(`a\nbc\n${gunzipSync(big)}z`);
  });

  test('members and padding may end at the edge of any read', async () => {
    const contents = Buffer.concat([gzipSync('a\n'), gzipSync('b\n'), Buffer.alloc(3), gzipSync('c\n')]);
    for (let readBytes = 1; readBytes < 50; readBytes++) {
      expect(await read(contents, 'lines', { readBytes })).toEqual(['a', 'b', 'c']);
    }
  });

  test('a file that is cut anywhere, damaged, or followed by junk is a failure that names it', async () => {
    const small = gzipSync('a\nb\n');
    const flipped = Buffer.from(big).fill(7, 100_000, 100_004);
    const cuts = Array.from({ length: small.length - 2 }, (_, bytes) => small.subarray(0, bytes + 2));
    const junk = ['junk', '\0\0junk', '\x1f'].map((text) => Buffer.concat([small, latin1(text)]));
    for (const contents of [...cuts, ...junk, big.subarray(0, -6), flipped]) {
      expect((await failureOf(read(contents, 'lines'))).message).toMatch(
        /in\.dat: the gzip file is (cut short|damaged)/,
      );
    }
  });

  test('output is the same bytes however the lines arrive', async () => {
    const options = { format: 'text', compression: 'gzip' };
    const lines = noise(600_000).match(/.{1,63}/g);
    const text = lines.join('\n') + '\n';
    const written = await writeRecords(options, lines);
    expect(gunzipSync(written).toString()).toBe(text);
    expect(written.equals(await write(options, (writer) => writer.lines(Buffer.from(text))))).toBe(true);
    expect(gunzipSync(await writeRecords(options, []))).toHaveLength(0);
    const flushed = await write(options, (writer) => (writer.record('a'), writer.flush()));
    expect(gunzipSync(flushed).toString()).toBe('a\n');
  });
});

describe('JSONL input', () => {
  test('a raw U+2028, blank lines and marks left by cat change nothing', () =>
    expectAtEveryCut('{"a":"x\u2028y"}\r\n\n  \n\ufeff[1]\nnull', 'jsonl', [{ a: 'x\u2028y' }, [1], null]));

  test('ids beyond 2^53 stay apart', async () => {
    const records = await read('{"id":9007199254740992}\n{"id":9007199254740993}\n', 'jsonl');
    expect(records.map(({ id }) => String(id))).toEqual(['9007199254740992', '9007199254740993']);
  });

  test('a bad line has its place and text, and reading goes on', () =>
    expectAtEveryCut('1\n\n{"a":\r\n2\n', 'jsonl', [1, expect.objectContaining({ at: 3, text: '{"a":' }), 2]));

  test('a JSON document gets advice', async () => {
    expect((await read('[\n  1\n]\n', 'jsonl'))[0].hint).toContain("format 'json'");
  });
});

describe('text and JSONL output', () => {
  const pairs = [
    ['a', 'b c'],
    ['alone', undefined],
    [[1, 'x'], { n: 2n ** 64n, gone: undefined }],
    [new Date(0), null],
  ];
  const writePairs = async (format) => String(await write(format, (w) => pairs.forEach(([k, v]) => w.pair(k, v))));

  test('pairs are written as documented', async () => {
    expect(await writePairs('text')).toBe(
      'a b c\nalone\n[1,"x"] {"n":18446744073709551616}\n1970-01-01T00:00:00.000Z null\n',
    );
    expect((await writePairs('jsonl')).split('\n')).toEqual([
      '{"key":"a","value":"b c"}',
      '{"key":"alone"}',
      '{"key":[1,"x"],"value":{"n":18446744073709551616}}',
      '{"key":"1970-01-01T00:00:00.000Z","value":null}',
      '',
    ]);
  });

  test('JSON values are written as JSON.stringify writes them', async () => {
    const property = fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary' }), async (value) => {
      expect(String(await writeRecords('jsonl', [[value]]))).toBe(`${JSON.stringify([value])}\n`);
    });
    await fc.assert(property, { seed: 2 });
  });

  const cycle = { self: {} };
  cycle.self = cycle;
  test.each([NaN, -Infinity, undefined, new Map(), new Set(), Buffer.of(1), new Date(NaN), /x/, () => 1, cycle])(
    'what JSON cannot hold is an error (%#)',
    (value) => expect(writeRecords('jsonl', [{ list: [value] }])).rejects.toThrow(/cannot write/),
  );

  test.each(['a\nb', 'a\r'])('a line break in text points to jsonl (%j)', (text) =>
    expect(write('text', (writer) => writer.pair('k', text))).rejects.toThrow(/line break.*jsonl/),
  );

  test('half a surrogate pair is not turned into another character', () =>
    expect(writeRecords('text', ['\ud83d'])).rejects.toThrow(/surrogate/));

  test('ready lines keep their place among pairs', async () => {
    const fill = (writer) => (writer.pair('a', 1), writer.lines(Buffer.from('b 2\n')), writer.record('c'));
    expect(String(await write('text', fill))).toBe('a 1\nb 2\nc\n');
  });

  test('bytes are written with nothing added', async () => {
    expect(await writeRecords('bytes', ['é', Uint8Array.of(0, 255)])).toEqual(latin1('\xc3\xa9\0\xff'));
  });
});

test.each([
  [checkInputOptions, { format: 'xml' }, /one of lines/],
  [checkInputOptions, { format: 'csv', delimeter: ';' }, /no input option 'delimeter'/],
  [checkInputOptions, { format: 'csv', delimiter: '"' }, /no quote/],
  [checkInputOptions, { format: 'lines', encoding: 'klingon' }, /name of an encoding/],
  [checkInputOptions, { format: 'lines', encoding: 'bytes' }, /a text encoding/],
  [checkInputOptions, { format: 'lines', skipRows: -1 }, /whole number/],
  [checkOutputOptions, { format: 'csv', columns: ['a', 'a'] }, /different names/],
  [checkOutputOptions, { format: 'jsonl', columns: ['a'] }, /has no columns/],
  [checkOutputOptions, { format: 'text', compression: 'zip' }, /'gzip'/],
])('a wrong option is refused by name (%#)', (check, options, message) => {
  expect(() => check(options)).toThrow(message);
});
