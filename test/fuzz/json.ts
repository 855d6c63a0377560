// The JSON scanner against JSON.parse, of whose value only the fields in use are kept.
import { isUtf8 } from 'node:buffer';
import { parseExactly } from '../../services/lib/formats/json/exact-parse.js';
import { jsonPlan } from '../../services/lib/formats/json/json-plan.js';
import type { Dice } from './dice.js';
import { compare, type Outcome, outcomeOf, readAnyhow, tallyOf } from './outcomes.js';
import { anyText, numberText, spellingFor, textFor, timeText, TYPES } from './scalars.js';

const NAMES = [
  'a',
  'b',
  'ab',
  'é',
  '__proto__',
  'a name of more than sixteen bytes',
  'a name of more than sixteen BYTES',
];
const IN_STRINGS = ['\\"', '\\\\', '\\n', '\\/', '\\u00e9', '\\ud83d', 'é', '😀', '\u2028', ' ', '}', ',', ':', '\x7f'];
const MARKS = '"\\{}[],: \t\r\n0-.eEu\0\x1f\xc3\xff';

function valueText(dice: Dice, spaces: string[], depth: number, types = {}, kind = dice.below(depth > 3 ? 5 : 8)) {
  const padded = (text: string) => (dice.oneIn(6) ? dice.pick(spaces) + text + dice.pick(spaces) : text);
  const inner = () => padded(valueText(dice, spaces, depth + 1));
  const member = () => {
    const name = dice.pick(NAMES);
    const spelt = dice.oneIn(30) ? name.replace('a', '\\u0061') : name;
    if (!Object.hasOwn(types, name)) return `${padded(`"${spelt}"`)}:${inner()}`;
    const text = textFor(dice, types[name], IN_STRINGS);
    return `"${spelt}":${/^-?[\d.]+$/.test(text) && !dice.oneIn(5) ? text : `"${text}"`}`;
  };
  if (kind < 2) return numberText(dice);
  if (kind < 4) return `"${dice.oneIn(5) ? timeText(dice) : anyText(dice, IN_STRINGS)}"`;
  if (kind === 4) return dice.pick(['true', 'false', 'null', 'NaN', '{ }', '[ ]']);
  return kind === 5 ? `[${dice.upTo(3, inner).join()}]` : `{${dice.upTo(6 - depth, member).join()}}`;
}

function someFields(dice: Dice, depth = 0) {
  if (depth > 2 || dice.oneIn(depth === 0 ? 5 : 2)) return 'all';
  return new Map(dice.upTo(4, () => [dice.pick(NAMES), someFields(dice, depth + 1)] as const));
}

function optionsFor(dice: Dice, format: string) {
  const fields = someFields(dice);
  const whole = NAMES.filter((name) => fields === 'all' || fields.get(name) === 'all');
  const typed = whole.filter(() => dice.oneIn(3)).map((name) => [name, dice.pick(TYPES)]);
  const demand = { fields, shareable: new Set(dice.oneIn(2) ? whole : []) };
  return { format, types: Object.fromEntries(typed), demand, ...spellingFor(dice) };
}

function recordTexts(dice: Dice, spaces: string[], { types }): string[] {
  const most = dice.oneIn(100) ? 1000 : 12;
  return dice.upTo(most, () => valueText(dice, spaces, 0, types, dice.oneIn(8) ? undefined : 7));
}

/** A reader may give more than is used. */
function used(value, use) {
  if (use === 'all' || typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return [...use].flatMap(([name, inner]) => (Object.hasOwn(value, name) ? [[name, used(value[name], inner)]] : []));
}

const usedOf = (outcomes: Outcome[] | undefined, { demand }) =>
  outcomes?.map((one): Outcome => (one.length === 1 ? one : [one[0], used(one[1], demand.fields)]));

export async function fuzzJsonLines(dice: Dice): Promise<string[]> {
  const options = optionsFor(dice, 'jsonl');
  const lines = recordTexts(dice, [' ', '\t', '\r', '  '], options).map((text) => {
    const line = Buffer.from(text + dice.pick(['\n', '\n', '\r\n', '\n\n']));
    return dice.oneIn(3) ? dice.damage(line, MARKS) : line;
  });
  // No damage may make the file's start look like another format's.
  const file = Buffer.concat([Buffer.from('\n'), ...lines]);
  const expected = file
    .toString('latin1')
    .split('\n')
    .flatMap((latin1, index): Outcome[] => {
      const bytes = Buffer.from(latin1, 'latin1');
      if (!isUtf8(bytes)) return [[index + 1]];
      const line = bytes.toString().trim();
      return line === '' ? [] : [outcomeOf(index + 1, () => jsonPlan(options).parse(line))];
    });
  const found = await readAnyhow(dice, file, options);
  return compare(usedOf(found, options), usedOf(expected, options), { file: file.toString(), options });
}

export async function fuzzJsonDocument(dice: Dice): Promise<string[]> {
  const path = dice.pick([undefined, 'records']);
  const options = { ...optionsFor(dice, 'json'), path };
  const spaces = [' ', '\n', '\r\n  ', '\t'];
  const records = recordTexts(dice, spaces, options);
  const array = `[${records.join(dice.pick([',', ',\n', ' , ']))}]`;
  const other = () => valueText(dice, spaces, 1);
  const [opening, rest] = path ? ['{"before":', `${other()},"records":${array},"after":${other()}}`] : ['', array];
  const isDamaged = records.length < 20 && dice.oneIn(2);
  const file = Buffer.from(`\n${opening}${rest}`);
  const unplaced = (outcomes) => usedOf(outcomes, options)?.map(([, ...value]) => [0, ...value]);
  if (!isDamaged) {
    const expected = records.map((text) => outcomeOf(0, () => jsonPlan(options).parse(text)));
    return compare(unplaced(await readAnyhow(dice, file, options)), unplaced(expected), { file: `${file}`, options });
  }

  const damaged = Buffer.concat([file.subarray(0, 2), dice.damage(file.subarray(2), MARKS)]);
  const found = await readAnyhow(dice, damaged, { ...options, types: {} });
  const [, whole] = outcomeOf(0, () => parseExactly(damaged.toString()));
  // Damage may also leave several values in a row, or text that is not UTF-8, which spoils only its record.
  if (found && (whole === undefined ? isSeveralValues(damaged.toString()) : !isUtf8(damaged))) return tallyOf(found);
  const items = path ? whole?.[path] : whole;
  const expected = Array.isArray(items) ? items.map((item) => [0, item]) : undefined;
  return compare(unplaced(found), unplaced(expected), { file: `${damaged}`, options });
}

function isSeveralValues(text: string): boolean {
  const startsWithValue = (end: number) => outcomeOf(0, () => parseExactly(text.slice(0, end))).length === 2;
  for (let end = 1; end <= text.length; end++) {
    if (!/[\s\]}"]|$/y.test(text.slice(end)) && !/[\]}"]/.test(text[end - 1])) continue;
    if (startsWithValue(end)) return text.slice(end).trim() === '' || isSeveralValues(text.slice(end));
  }
  return false;
}
