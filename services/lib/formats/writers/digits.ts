// Numbers and dates as ASCII. Writing digits in place is several times faster than `String` and `toISOString`.
import { DAY_MS } from '../../job/units.js';
import type { ByteWriter } from '../../records/bytes.js';
import { POWERS_OF_TEN } from './decimals.js';
import { dayText } from './typed-json.js';
import { appendUtf8 } from './utf8.js';

const [MINUS, POINT, ZERO, COLON, T, Z] = Buffer.from('-.0:TZ');
/** The days of the years 0001 to 9999, counted from 1970. */
const FIRST_DAY = -719_162;
const LAST_DAY = 2_932_896;

/** As `String(number)`. */
export function appendNumber(out: ByteWriter, number: number): void {
  if ((number | 0) === number) return appendDecimal(out, number, 0);
  // If a decimal of so few digits gives this double, no shorter one does, but for the zeros at its end.
  const hundredths = Math.floor(number * 100 + 0.5);
  if (hundredths / 100 !== number || (hundredths | 0) !== hundredths) return void appendUtf8(out, String(number));
  appendDecimal(out, hundredths, 2);
  if (out.bytes[out.position - 1] === ZERO) out.position--;
}

/** A safe integer, with a point before its last `scale` digits. */
export function appendDecimal(out: ByteWriter, digits: number, scale: number): void {
  let size = Math.abs(digits);
  let length = scale + 1;
  while (length < POWERS_OF_TEN.length && size >= POWERS_OF_TEN[length]) length++;
  out.reserve(length + 2);
  const { bytes } = out;
  if (digits < 0) bytes[out.position++] = MINUS;
  const start = out.position;
  let at = (out.position += scale > 0 ? length + 1 : length);
  const pointAt = at - scale - 1;
  for (; size > 0x7fffffff; size = Math.floor(size / 10)) {
    if (scale > 0 && at - 1 === pointAt) bytes[--at] = POINT;
    bytes[--at] = ZERO + (size % 10);
  }
  for (let small = size | 0; at > start;) {
    if (scale > 0 && at - 1 === pointAt) bytes[--at] = POINT;
    const rest = (small / 10) | 0;
    bytes[--at] = ZERO + small - rest * 10;
    small = rest;
  }
}

/** As YYYY-MM-DD. */
export function appendDay(out: ByteWriter, days: number): void {
  if (days < FIRST_DAY || days > LAST_DAY) return void appendUtf8(out, dayText(days));
  // Years are counted from March, which puts the leap day last. The calendar repeats after 146,097 days.
  const sinceMarch = (days + 719_468) | 0;
  const century = ((4 * sinceMarch + 3) / 146_097) | 0;
  const inCentury = sinceMarch - ((146_097 * century) >> 2);
  const yearInCentury = ((4 * inCentury + 3) / 1461) | 0;
  const inYear = inCentury - ((1461 * yearInCentury) >> 2);
  const month = ((5 * inYear + 2) / 153) | 0;
  const year = 100 * century + yearInCentury + (month < 10 ? 0 : 1);
  out.reserve(10);
  twoDigits(out, (year / 100) | 0);
  twoDigits(out, year % 100);
  out.bytes[out.position++] = MINUS;
  twoDigits(out, month < 10 ? month + 3 : month - 9);
  out.bytes[out.position++] = MINUS;
  twoDigits(out, inYear - (((153 * month + 2) / 5) | 0) + 1);
}

/** As `toISOString`. */
export function appendTime(out: ByteWriter, epochMs: number): void {
  const days = Math.floor(epochMs / DAY_MS);
  const ms = (epochMs - days * DAY_MS) | 0;
  const seconds = (ms / 1000) | 0;
  appendDay(out, days);
  out.reserve(14);
  const { bytes } = out;
  bytes[out.position++] = T;
  twoDigits(out, (seconds / 3600) | 0);
  bytes[out.position++] = COLON;
  twoDigits(out, ((seconds / 60) | 0) % 60);
  bytes[out.position++] = COLON;
  twoDigits(out, seconds % 60);
  bytes[out.position++] = POINT;
  twoDigits(out, ((ms % 1000) / 10) | 0);
  bytes[out.position++] = ZERO + (ms % 10);
  bytes[out.position++] = Z;
}

function twoDigits(out: ByteWriter, value: number): void {
  const { bytes, position } = out;
  const tens = (value / 10) | 0;
  bytes[position] = ZERO + tens;
  bytes[position + 1] = ZERO + value - tens * 10;
  out.position = position + 2;
}
