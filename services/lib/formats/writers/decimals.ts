import { MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { misfit, type Scalar } from './scalars.js';

export const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
/** Float arithmetic leaves noise, as in 0.1 + 0.2. These bound it: in units of the last place, and as a share. */
const NOISE = 1e-6;
const RELATIVE_NOISE = 1e-12;

/** A decimal's digits as one integer: 150 for 1.5 at a scale of 2. */
export function unscaled(value: unknown, scalar: Scalar): number | bigint {
  const { precision, scale } = scalar;
  if (typeof value === 'number' && scale < POWERS_OF_TEN.length) {
    const scaled = value * POWERS_OF_TEN[scale];
    const digits = Math.floor(scaled + 0.5);
    const size = Math.abs(digits);
    if (size < POWERS_OF_TEN[Math.min(precision, MAX_NUMERIC_PRECISION)]) {
      if (Math.abs(scaled - digits) <= NOISE + size * RELATIVE_NOISE) return digits;
      throw tooManyPlaces(value, scalar);
    }
  }
  return unscaledText(value, scalar);
}

export function decimalText(digits: number | bigint, scale: number): string {
  const sign = digits < 0 ? '-' : '';
  const text = String(digits < 0 ? -digits : digits).padStart(scale + 1, '0');
  return scale === 0 ? sign + text : `${sign}${text.slice(0, -scale)}.${text.slice(-scale)}`;
}

function unscaledText(value: unknown, scalar: Scalar): bigint {
  const { column, precision, scale } = scalar;
  const parts = ['number', 'bigint', 'string'].includes(typeof value) && DECIMAL.exec(String(value));
  if (!parts) throw misfit(column, 'finite numbers, bigints, or strings of digits', value);
  const [, sign, whole, fraction = '', exponent = 0] = parts;
  const shift = scale + Number(exponent) - fraction.length;
  const factor = 10n ** BigInt(Math.abs(shift));
  const all = BigInt(whole + fraction);
  const digits = shift >= 0 ? all * factor : (all + factor / 2n) / factor;
  if (shift < 0 && digits * factor !== all) {
    const isNoise =
      typeof value === 'number' && Math.abs(Number(digits * factor - all)) <= Number(all) * RELATIVE_NOISE;
    if (!isNoise) throw tooManyPlaces(value, scalar);
  }
  if (digits >= 10n ** BigInt(precision)) {
    throw misfit(column, `at most ${precision - scale} digits before the point`, value);
  }
  return sign === '-' ? -digits : digits;
}

function tooManyPlaces(value: unknown, { column, scale }: Scalar): TypeError {
  const { message } = misfit(column, `at most ${scale} digits after the point`, value);
  return new TypeError(`${message}; round it first`);
}
