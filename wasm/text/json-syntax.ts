// Passes over JSON, and checks all of it but its UTF-8. Python's NaN and Infinity count as numbers. Each function gives
// the address after what it passed, or 0 at a fault. The text must end with a byte that ends every value: LF where that
// is no space, and otherwise 0.
import { byteAt } from './bytes';
import { CR, LF, SPACE, text } from './memory';
import { COLON, digitAt, EXACT_DIGITS, MINUS, PLUS, POINT } from './values';

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_BRACKET = 0x5b;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;
const BACKSLASH = 0x5c;
const MAX_DEPTH = 16_384;
/** The byte that closes each container that is open. */
const CLOSERS = memory.data(MAX_DEPTH);
const INFINITY = memory.data<u8>([0x49, 0x6e, 0x66, 0x69, 0x6e, 0x69, 0x74, 0x79]);

let spansLines = false;
let faultAt: usize = 0;
export let lineFeeds = 0;
// These count up, so that a caller sees whether a value held any.
export let escapes = 0;
export let unusualNumbers = 0;

export function startJson(valuesSpanLines: bool): void {
  spansLines = valuesSpanLines;
  lineFeeds = 0;
  faultAt = 0;
}

/** Where in the text the last fault lay, or -1. */
export function jsonFault(): i32 {
  return faultAt === 0 ? -1 : i32(faultAt - text);
}

export function fail(at: usize): usize {
  faultAt = at;
  return 0;
}

export function passSpace(at: usize): usize {
  return byteAt(at) > SPACE ? at : passSpaceRun(at);
}

function passSpaceRun(from: usize): usize {
  let at = from;
  while (true) {
    const byte = byteAt(at);
    if (byte === LF && spansLines) lineFeeds++;
    else if (byte !== SPACE && byte !== 0x09 && byte !== CR) return at;
    at++;
  }
}

/** From its opening quote. */
export function passString(start: usize): usize {
  let at = start + 1;
  while (true) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(0x22)), i8x16.eq(bytes, i8x16.splat(0x5c)));
    const controls = i8x16.eq(i8x16.min_u(bytes, i8x16.splat(0x1f)), bytes);
    const found = i8x16.bitmask(v128.or(marks, controls));
    if (found === 0) {
      at += 16;
      continue;
    }
    at += ctz(found);
    if (byteAt(at) === QUOTE) return at + 1;
    at = passEscape(at);
    if (at === 0) return 0;
  }
}

function passEscape(at: usize): usize {
  if (byteAt(at) !== BACKSLASH) return fail(at);
  escapes++;
  const letter = byteAt(at + 1);
  if (letter === QUOTE || letter === BACKSLASH || letter === 0x2f || letter === 0x6e) return at + 2;
  if (letter === 0x74 || letter === 0x72 || letter === 0x62 || letter === 0x66) return at + 2;
  if (letter !== 0x75) return fail(at);
  for (let digit = at + 2; digit < at + 6; digit++) {
    if (digitAt(digit) > 9 && u32((byteAt(digit) | 0x20) - 0x61) > 5) return fail(at);
  }
  return at + 6;
}

/** A number, or a word such as `true`. */
export function passScalar(start: usize): usize {
  const first = start + usize(byteAt(start) === MINUS);
  if (digitAt(first) > 9) return passWord(start, first);
  let at = byteAt(first) === 0x30 ? first + 1 : inline.always(passDigits(first));
  if (i32(at - first) > EXACT_DIGITS) unusualNumbers++;
  if (byteAt(at) === POINT) {
    if (digitAt(++at) > 9) return fail(at);
    at = passDigits(at);
  }
  if ((byteAt(at) | 0x20) !== 0x65) return at;
  at += byteAt(at + 1) === PLUS || byteAt(at + 1) === MINUS ? 2 : 1;
  return digitAt(at) > 9 ? fail(at) : passDigits(at);
}

function passDigits(from: usize): usize {
  let at = from;
  while (true) {
    const values = i8x16.sub(v128.load(at), i8x16.splat(0x30));
    const digits = i8x16.bitmask(i8x16.eq(i8x16.min_u(values, i8x16.splat(9)), values));
    if (digits !== 0xffff) return at + ctz(~digits);
    at += 16;
  }
}

/** The words are compared as little-endian integers. */
function passWord(start: usize, afterSign: usize): usize {
  const word = load<u32>(start);
  if (word === 0x6c6c756e || word === 0x65757274) return start + 4; // null, true
  if (word === 0x736c6166 && byteAt(start + 4) === 0x65) return start + 5; // false
  unusualNumbers++;
  if ((word & 0xffffff) === 0x4e614e) return start + 3; // NaN
  return load<u64>(afterSign) === load<u64>(INFINITY) ? afterSign + 8 : fail(start);
}

/** From the end of a field's name to the start of its value. */
export function passColon(from: usize): usize {
  const at = inline.always(passSpace(from));
  return byteAt(at) === COLON ? inline.always(passSpace(at + 1)) : fail(at);
}

export function passValue(start: usize): usize {
  let at = start;
  let depth = 0;
  let closer = 0;
  while (true) {
    if (closer === CLOSE_BRACE) {
      if (byteAt(at) !== QUOTE) return fail(at);
      at = inline.always(passString(at));
      if (at === 0) return 0;
      at = inline.always(passColon(at));
      if (at === 0) return 0;
    }
    const first = byteAt(at);
    if (first === QUOTE) {
      at = inline.always(passString(at));
    } else if (first === OPEN_BRACE || first === OPEN_BRACKET) {
      if (depth === MAX_DEPTH) return fail(at);
      at = inline.always(passSpace(at + 1));
      // Each closer comes two after its opener in ASCII.
      if (byteAt(at) !== first + 2) {
        store<u8>(CLOSERS + depth++, closer);
        closer = first + 2;
        continue;
      }
      at++;
    } else {
      at = passScalar(at);
    }
    if (at === 0) return 0;

    while (true) {
      if (depth === 0) return at;
      at = inline.always(passSpace(at));
      if (byteAt(at) === COMMA) break;
      if (byteAt(at) !== closer) return fail(at);
      closer = byteAt(CLOSERS + --depth);
      at++;
    }
    at = inline.always(passSpace(at + 1));
  }
}
