// Fits a number to a numeric type. It comes as JavaScript would write it, so that no digit is lost on the way.
import { type ColumnType, MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { Misfit } from './spelling.js';

const PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
const SHORT_INTEGER = /^-?\d{1,15}$/;
/** Keeps a cell such as 1e999999999 from filling the memory with zeros. */
const MAX_EXPONENT = 400;

const NOT_FINITE = new Misfit('is not a finite number', "Make the column a 'number' in types, or list it in nulls.");
const NOT_WHOLE = new Misfit(
  'is not a whole number',
  "Make the column a 'number' in types or, if the mark separates thousands, set thousandsMark and decimalMark.",
);

export type NumberFit = (plain: string) => number | bigint | string | Misfit;

/** Undefined for a type that is not numeric. */
export function numberFit(type: ColumnType): NumberFit | undefined {
  switch (type.kind) {
    case 'number':
      return (plain) => finite(Number(plain), plain, "'string'");
    case 'float32':
      return (plain) => finite(Math.fround(Number(plain)), plain, "'number'");
    case 'int32':
      return integerFit(-(2 ** 31), 2 ** 31 - 1, 'is beyond 32 bits', "an 'int64'");
    case 'int64':
      return integerFit(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, 'is beyond 2^53', "a 'bigint'");
    case 'bigint':
      return (plain) => {
        const digits = wholeDigits(plain);
        return digits instanceof Misfit ? digits : BigInt(digits);
      };
    case 'decimal':
      return decimalFit(type.precision, type.scale);
    default:
      return undefined;
  }
}

function finite(value: number, plain: string, wider: string): number | Misfit {
  if (Math.abs(value) !== Infinity || plain.endsWith('Infinity')) return value;
  return new Misfit('is too large for its type', `Make the column a ${wider} in types.`);
}

function integerFit(min: number, max: number, cause: string, wider: string): NumberFit {
  return (plain) => {
    const digits = wholeDigits(plain);
    if (digits instanceof Misfit) return digits;
    // Adding zero turns -0 into 0.
    const value = Number(digits) + 0;
    return value >= min && value <= max ? value : new Misfit(cause, `Make the column ${wider} in types.`);
  };
}

function wholeDigits(plain: string): string | Misfit {
  if (SHORT_INTEGER.test(plain)) return plain;
  const parts = expand(plain);
  if (parts === undefined) return NOT_FINITE;
  return parts.fraction === '' ? parts.sign + (parts.whole || '0') : NOT_WHOLE;
}

function decimalFit(precision: number, scale: number): NumberFit {
  return (plain) => {
    const parts = expand(plain);
    if (parts === undefined) return NOT_FINITE;
    const { sign, whole, fraction } = parts;
    if (fraction.length > scale || whole.length > precision - scale) {
      const places = Math.max(scale, fraction.length);
      const wider = `decimal(${Math.max(precision - scale, whole.length) + places},${places})`;
      return new Misfit(
        `has more digits than decimal(${precision},${scale}) holds`,
        `Make the column a '${wider}' or a 'number' in types, or check decimalMark and thousandsMark.`,
      );
    }
    const text = `${sign}${whole || '0'}${scale > 0 ? '.' : ''}${fraction.padEnd(scale, '0')}`;
    return precision > MAX_NUMERIC_PRECISION ? text : Number(text);
  };
}

/** The digits on each side of the point, with no exponent and no zeros at the outer ends. */
function expand(plain: string): { sign: string; whole: string; fraction: string } | undefined {
  const match = PARTS.exec(plain);
  if (match === null) return undefined;
  const [, sign, before, after = '', exponent = '0'] = match;
  if (Math.abs(Number(exponent)) > MAX_EXPONENT) return undefined;
  const point = before.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (before + after).padEnd(point, '0');
  let end = digits.length;
  while (end > 0 && digits[end - 1] === '0') end--;
  const whole = digits.slice(0, Math.max(0, point)).replace(/^0+/, '');
  return { sign: end === 0 ? '' : sign, whole, fraction: digits.slice(Math.max(0, point), end) };
}
