// Numbers and times in their plainest spellings. Each function fills the cell and gives true, or leaves the text to the
// converters in services/lib/formats/types, with which it must agree.
import {
  AS_DATE,
  AS_DECIMAL,
  AS_INT32,
  AS_INT64,
  AS_IT_IS,
  AS_NUMBER,
  AS_TIMESTAMP,
  CELL_START,
  CELL_TAG,
  FLOAT,
  INTEGER,
  NODE_PRECISION,
  NODE_SCALE,
  TIME,
} from '../../services/lib/formats/scan/tape';
import { byteAt } from './bytes';
import { SPACE, writeDouble } from './memory';

export const MINUS = 0x2d;
export const PLUS = 0x2b;
export const POINT = 0x2e;
export const COLON = 0x3a;
/** So many digits and their power of ten are exact as doubles, so that one division rounds correctly. */
export const EXACT_DIGITS = 15;
const POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
]);
const MONTH_DAYS = memory.data<u8>([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

/** Above 9 for a byte that is no digit. */
export function digitAt(at: usize): u32 {
  return u32(byteAt(at) - 0x30);
}

export function readNumber(cell: usize, node: usize, kind: i32, start: usize, end: usize, mark: i32): bool {
  const isNegative = byteAt(start) === MINUS;
  const first = start + usize(isNegative);
  let digits: i64 = 0;
  let at = first;
  for (; at < end && digitAt(at) <= 9; at++) digits = digits * 10 + digitAt(at);
  const whole = i32(at - first);
  let places = 0;
  if (at < end && byteAt(at) === mark) {
    if (kind === AS_INT32 || kind === AS_INT64) return false;
    for (at++; at < end && digitAt(at) <= 9; at++, places++) digits = digits * 10 + digitAt(at);
  }
  if (at !== end || whole === 0 || whole + places > EXACT_DIGITS || (isNegative && digits === 0)) return false;
  if (isNegative) digits = -digits;

  if (kind === AS_DECIMAL) {
    const scale = load<i32>(node, NODE_SCALE * 4);
    const isBelowOne = whole === 1 && digitAt(first) === 0;
    if (places > scale || (!isBelowOne && whole > load<i32>(node, NODE_PRECISION * 4) - scale)) return false;
  } else if (kind !== AS_NUMBER) {
    if (places === 0 && i64(i32(digits)) === digits) {
      store<i32>(cell, INTEGER, CELL_TAG * 4);
      store<i32>(cell, i32(digits), CELL_START * 4);
      return true;
    }
    if (kind !== AS_IT_IS && kind !== AS_INT64) return false;
  }
  writeDouble(cell, FLOAT, f64(digits) / load<f64>(POWERS_OF_TEN + places * 8));
  return true;
}

/** YYYY-MM-DD, and for a timestamp perhaps Thh:mm:ss, a fraction, and Z or ±hh:mm. */
export function readTime(cell: usize, kind: i32, start: usize, end: usize): bool {
  if (end - start < 10 || byteAt(start + 4) !== MINUS || byteAt(start + 7) !== MINUS) return false;
  const year = twoDigits(start) * 100 + twoDigits(start + 2);
  const month = twoDigits(start + 5);
  const day = twoDigits(start + 8);
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return false;
  if (day > byteAt(MONTH_DAYS + month)) {
    if (month !== 2 || day !== 29 || year % 4 !== 0 || (year % 100 === 0 && year % 400 !== 0)) return false;
  }
  let ms = i64(daysSince1970(year, month, day)) * 86_400_000;
  let at = start + 10;
  if (at < end) {
    const separator = byteAt(at);
    if (kind === AS_DATE || end - at < 9 || (separator !== 0x54 && separator !== SPACE)) return false;
    const minutes = clockMinutes(at + 1);
    const seconds = twoDigits(at + 7);
    if (minutes < 0 || byteAt(at + 6) !== COLON || seconds > 59) return false;
    ms += (minutes * 60 + seconds) * 1000;
    at += 9;
    if (at + 1 < end && byteAt(at) === POINT && digitAt(at + 1) <= 9) {
      at++;
      for (let unit: u32 = 100; at < end && digitAt(at) <= 9; at++, unit /= 10) ms += digitAt(at) * unit;
    }
  }
  const sign = byteAt(at);
  if (at + 6 === end && (sign === PLUS || sign === MINUS) && clockMinutes(at + 1) >= 0) {
    ms += clockMinutes(at + 1) * (sign === PLUS ? -60_000 : 60_000);
  } else if (at === end ? kind !== AS_DATE && kind !== AS_TIMESTAMP : at + 1 !== end || sign !== 0x5a) {
    return false;
  }
  writeDouble(cell, TIME, f64(ms));
  return true;
}

/** Too large for any part of a time, if they are not digits. */
function twoDigits(at: usize): i32 {
  const tens = inline.always(digitAt(at));
  const ones = inline.always(digitAt(at + 1));
  return select<i32>(tens * 10 + ones, 10_000, max(tens, ones) <= 9);
}

/** Of hh:mm, or -1. */
function clockMinutes(at: usize): i32 {
  const hours = twoDigits(at);
  const minutes = twoDigits(at + 3);
  return byteAt(at + 2) === COLON && hours <= 23 && minutes <= 59 ? hours * 60 + minutes : -1;
}

/** Years are counted from March, which puts the leap day last. */
function daysSince1970(year: u32, month: u32, day: u32): i32 {
  const years = year - u32(month <= 2);
  const dayOfYear = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
  return years * 365 + years / 4 - years / 100 + years / 400 + dayOfYear - 719_468;
}
