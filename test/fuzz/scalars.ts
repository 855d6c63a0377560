// Texts at the edges of what the scanners convert by themselves.
import type { Dice } from './dice.js';

export const TYPES = [
  ...['string', 'string!', 'boolean', 'int32', 'int64', 'int64!', 'bigint', 'float32', 'number', 'number!'],
  ...['decimal(5,2)', 'decimal(15,0)', 'decimal(2,2)', 'decimal(30,9)', 'date', 'timestamp', 'json'],
];
const EDGES = ['2147483647', '2147483648', '9007199254740991', '9007199254740993', '999999999999999', '1.000', '0.0'];

export function numberText(dice: Dice): string {
  const digits = () => `${dice.below(10)}${dice.upTo(dice.pick([1, 3, 9, 18]), () => dice.below(10)).join('')}`;
  const sign = dice.oneIn(4) ? '-' : '';
  if (dice.oneIn(5)) return sign + dice.pick([...EDGES, 'Infinity']);
  const exponent = dice.oneIn(9) ? `${dice.pick(['e', 'E+', 'e-'])}${dice.below(30)}` : '';
  return `${sign}${digits().replace(/^0+(?=.)/, '')}${dice.oneIn(2) ? `.${digits()}` : ''}${exponent}`;
}

export function timeText(dice: Dice): string {
  const two = (bound: number) => String(dice.below(bound)).padStart(2, '0');
  const year = dice.pick(['0000', '0001', '1900', '1969', '2000', '2024', '2026', '9999']);
  const day = `${year}-${dice.oneIn(5) ? '02-29' : `${two(14)}-${two(33)}`}`;
  const fraction = dice.pick(['', '', '.5', '.123', '.999999', '.']);
  const time = dice.oneIn(2) ? '' : `${dice.pick(['T', ' '])}${two(25)}:${two(61)}:${two(61)}${fraction}`;
  return day + time + dice.pick(['', '', '', 'Z', `+${two(25)}:${two(61)}`, `-${two(13)}:30`]);
}

/** Runs of letters move what follows across the scanners' 16 and 64 bytes. */
export function anyText(dice: Dice, marks: readonly string[]): string {
  const piece = () => (dice.oneIn(2) ? 'x'.repeat(dice.below(dice.pick([3, 20, 70]))) : dice.pick(marks));
  return dice.upTo(4, piece).join('');
}

/** Mostly of the type's own kind. */
export function textFor(dice: Dice, type: string | undefined, marks: readonly string[]): string {
  const kind = type === undefined || dice.oneIn(8) ? dice.pick(['number', 'date', 'string', 'string']) : type;
  if (/date|time/.test(kind)) return timeText(dice);
  return kind.startsWith('string') ? anyText(dice, marks) : numberText(dice);
}

export function spellingFor(dice: Dice) {
  const others = [{ decimalMark: ',' }, { thousandsMark: ',' }, { nulls: ['x'] }, { nulls: ['0'] }];
  return dice.oneIn(3) ? dice.pick([...others, { timeZone: '+02:00' }, { dateFormat: '%Y-%d-%m' }]) : {};
}
