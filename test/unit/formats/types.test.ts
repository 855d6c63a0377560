import fc from 'fast-check';
import { textConverter, valueConverter } from '../../../services/lib/formats/types/convert.js';
import { formatReader } from '../../../services/lib/formats/types/date-format.js';
import { parseColumns } from '../../../services/lib/job/column-types.js';

const column = (type) => parseColumns({ c: type })[0];
const fromText = (type, text, options = {}) => textConverter(column(type), options)(text);
const fromValue = (type, value, options = {}) => valueConverter(column(type), options)(value);
const at = (iso) => new Date(iso);
const GERMAN = { decimalMark: ',', thousandsMark: '.' };

function refusal(convert) {
  try {
    return `accepted as ${convert()}`;
  } catch (error) {
    return `${error.message} ${error.hint}`;
  }
}

test.each([
  ['number', ' +1.5E3 ', {}, 1500],
  ['number', '.5', {}, 0.5],
  ['number', '−5.', {}, -5],
  ['number', '(1,234.50)', { thousandsMark: ',' }, -1234.5],
  ['number', '1.234,5-', GERMAN, -1234.5],
  ['number', '12,34,567', { thousandsMark: ',' }, 1234567],
  ['number', '1\u202f234,5', { decimalMark: ',', thousandsMark: ' ' }, 1234.5],
  ['number', '1’234', { thousandsMark: "'" }, 1234],
  ['number', '-inf', {}, -Infinity],
  ['number', 'NaN', {}, NaN],
  ['number', 'NaN', { nulls: ['NaN'] }, null],
  ['number', ' ', {}, null],
  ['float32', '0.1', {}, Math.fround(0.1)],
  ['int32', '007', {}, 7],
  ['int32', '5.0', {}, 5],
  ['int32', '1e+05', {}, 100000],
  ['int32', '1.000', GERMAN, 1000],
  ['int64', '-9007199254740991', {}, -9007199254740991],
  ['bigint', '9007199254740993', {}, 9007199254740993n],
  ['decimal(5,2)', '1.500', {}, 1.5],
  ['decimal(20,2)', '-012345678901234567.5', {}, '-12345678901234567.50'],
  ['decimal(20,4)', '5e-3', {}, '0.0050'],
  ['boolean', 'TRUE', {}, true],
  ['boolean', 'no', {}, false],
  ['string', ' a ', {}, 'a'],
  ['bytes', 'AP8=', {}, Uint8Array.of(0, 255)],
  ['bytes', '\\x00ff', {}, Uint8Array.of(0, 255)],
  ['json', '{"a":9007199254740993}', {}, { a: 9007199254740993n }],
  [['decimal(20,2)'], '[12345678901234567.89, null]', {}, ['12345678901234567.89', null]],
  ['date', '2024-02-29', { timeZone: 'Asia/Tokyo' }, at('2024-02-29')],
  ['date', '0099-01-02 00:00:00', {}, at('0099-01-02')],
  ['date', '20260304', {}, at('2026-03-04')],
  ['date', '3/4/2026', { dateFormat: '%d/%m/%Y' }, at('2026-04-03')],
  ['date', '3/4/2026', { dateFormat: '%m/%d/%Y %H:%M' }, at('2026-03-04')],
  ['date', '2026-03-04', { dateFormat: '%d/%m/%Y' }, at('2026-03-04')],
  ['date', '4-MAR-69', { dateFormat: '%d-%b-%y' }, at('1969-03-04')],
  ['date', '2024.366', { dateFormat: '%Y.%j' }, at('2024-12-31')],
  ['timestamp', '2026-03-04 05:06:07.123999+05:30', {}, at('2026-03-03T23:36:07.123Z')],
  ['timestamp', '2026-03-04 05:06:07 UTC', { timeZone: 'Asia/Tokyo' }, at('2026-03-04T05:06:07Z')],
  ['timestamp', '2026-07-01T12:00', { timeZone: 'Europe/Paris' }, at('2026-07-01T10:00Z')],
  ['timestamp', '2026-10-25 02:30', { timeZone: 'Europe/Paris' }, at('2026-10-25T00:30Z')],
  ['timestamp', '2026-10-25 03:00', { timeZone: 'Europe/Paris' }, at('2026-10-25T02:00Z')],
  ['timestamp', '2026-01-01', { timeZone: '-03:30' }, at('2026-01-01T03:30Z')],
  ['timestamp', '3/4/2026 12:05 AM', { dateFormat: '%m/%d/%Y' }, at('2026-03-04T00:05Z')],
  ['timestamp', '10/Oct/2000:13:55:36 -0700', { dateFormat: '%d/%b/%Y:%T %z' }, at('2000-10-10T20:55:36Z')],
  ['timestamp', '1700000000', { dateFormat: '%s' }, new Date(1.7e12)],
])('as %j, the text %j with %j is read', (type, text, options, value) => {
  expect(fromText(type, text, options)).toEqual(value);
});

test.each([
  ['number', '1,234', {}, /1234, set thousandsMark: ','; if it means 1.234, set decimalMark: ','/],
  ['number', '1.234,5', {}, /decimalMark: ',' and thousandsMark: '.'/],
  ['number', '1,5', { thousandsMark: ',' }, /decimalMark/],
  ['number', '1.5', GERMAN, /leave out decimalMark/],
  ['number', 'N/A', {}, /nulls/],
  ['number', '$5', {}, /no unit.*types/],
  ['number', '0x10', {}, /not a number/],
  ['number', '-5-', {}, /not a number/],
  ['number', '1e999', {}, /too large/],
  ['number!', '', {}, /is empty.*!/],
  ['int32', '1.000', {}, /thousandsMark/],
  ['int32', '1.5', {}, /not a whole number/],
  ['int32', '2147483648', {}, /'int64'/],
  ['int64', '9007199254740993', {}, /'bigint'/],
  ['bigint', '1e999999999', {}, /not a finite/],
  ['decimal(4,2)', '1.005', {}, /decimal\(5,3\)/],
  ['decimal(4,2)', '100', {}, /decimal\(5,2\)/],
  ['boolean', '2', {}, /true or false/],
  ['date', '03/04/2026', {}, /dateFormat, perhaps to '%d\/%m\/%Y' or '%m\/%d\/%Y'/],
  ['date', '2026-02-29', {}, /does not exist/],
  ['date', '13/13/2026', { dateFormat: '%d/%m/%Y' }, /does not exist.*dateFormat/],
  ['date', '2026111', { dateFormat: '%Y%m%d' }, /dateFormat/],
  ['date', '46085', {}, /dateFormat.*spreadsheet's count of days/],
  ['date', '2026-03-04T10:00Z', {}, /'timestamp'/],
  ['timestamp', '1700000000', {}, /'%s'/],
  ['timestamp', '2026-03-04 10:00 EST', {}, /dateFormat/],
  ['timestamp', '2026-03-29 02:30', { timeZone: 'Europe/Paris' }, /skipped.*timeZone/],
  [['int32'], '[1,', {}, /not valid JSON/],
])('as %j, the text %j with %j is refused with its column and the remedy', (type, text, options, words) => {
  const message = refusal(() => fromText(type, text, options));
  expect(message).toMatch(words);
  expect(message).toContain('the column "c"');
});

test.each([
  ['timestamp', 1.7e12, {}, new Date(1.7e12)],
  ['timestamp', 1.7e9, { dateFormat: '%s' }, new Date(1.7e12)],
  ['date', '2026-03-04', {}, at('2026-03-04')],
  ['number', 1.5, GERMAN, 1.5],
  ['number', '1,5', GERMAN, 1.5],
  ['bigint', 5, {}, 5n],
  ['int64', 5n, {}, 5],
  ['string', 9007199254740993n, {}, '9007199254740993'],
  ['string', ' ', {}, ' '],
  ['json', '[1]', {}, '[1]'],
  ['decimal(18,2)', 1.5, {}, '1.50'],
  [{ a: ['date'], b: 'int32' }, { a: [0], z: 1 }, {}, { a: [new Date(0)], z: 1, b: null }],
])('as %j, a value is converted (%#)', (type, value, options, expected) => {
  expect(fromValue(type, value, options)).toEqual(expected);
});

test('a value that does not fit is named by its path', () => {
  expect(refusal(() => fromValue({ a: ['int32'] }, { a: [1, true] }))).toMatch(/"c.a\[\]" has true.*not an int32/);
  expect(refusal(() => fromValue({ a: 'int32!' }, {}))).toMatch(/"c.a" is missing/);
});

test.each(['%d/%m', '%Y %q', '%Y-%M-%d', '%F %I:%M', '%Y %Y'])('the dateFormat %j is refused', (format) => {
  expect(() => formatReader(format)).toThrow(/dateFormat/);
});

test('any number comes back from the way that a locale writes it', () => {
  const locales = fc.constantFrom(
    ['en-US', { thousandsMark: ',' }],
    ['en-IN', { thousandsMark: ',' }],
    ['de-DE', GERMAN],
    ['de-CH', { thousandsMark: "'" }],
    ['sv-SE', { decimalMark: ',', thousandsMark: ' ' }],
  );
  const property = fc.property(fc.integer(), locales, (cents, [locale, options]) => {
    expect(fromText('decimal(12,2)', (cents / 100).toLocaleString(locale), options)).toBe(cents / 100);
  });
  fc.assert(property, { seed: 1 });
});

test('any instant comes back from the clock of a zone, or an earlier one that showed the same', () => {
  const zones = fc.constantFrom('America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'Africa/Monrovia');
  const property = fc.property(fc.integer(), zones, (seconds, timeZone) => {
    const clock = (date) => date.toLocaleString('sv-SE', { timeZone });
    const instant = new Date(seconds * 1000);
    const read = fromText('timestamp', clock(instant), { timeZone });
    expect([clock(read), read <= instant]).toEqual([clock(instant), true]);
  });
  fc.assert(property, { seed: 2 });
});
