// RFC 4180, where a quote opens a field only as its first character. A split finds its first row by the same function
// that then reads the rows. The text must end with LF.
import {
  FIELD_SHIFT,
  IMPOSSIBLE,
  INSIDE_QUOTES,
  OUTSIDE_QUOTES,
  STRAY_QUOTE,
  TEXT_AFTER_QUOTE,
} from '../../services/lib/formats/scan/tape';
import { areEqual, byteAt, spaceBytes } from './bytes';
import { LF, SPACE, text } from './memory';

let delimiter: usize = 0;
export let delimiterBytes = 0;
/** -1 for none. */
export let quote = 0;
/** The quote again, if there is no other. */
export let escape = 0;
export let isPadded = false;
/** The address at which each field of the last row ends, for as many as there is room. */
export let fieldEnds: usize = 0;
let fieldRoom = 0;

// Of the last row.
export let fields = 0;
export let lineBreaks = 0;
export let faults = 0;

export function setDialect(at: usize, bytes: i32, quoteByte: i32, escapeByte: i32, padded: bool): void {
  delimiter = at;
  delimiterBytes = bytes;
  quote = quoteByte;
  escape = escapeByte;
  isPadded = padded;
}

export function setFieldList(at: usize, room: i32): void {
  fieldEnds = at;
  fieldRoom = room;
}

export function isDelimiter(at: usize): bool {
  return byteAt(at) === byteAt(delimiter) && (delimiterBytes === 1 || areEqual(at, delimiter, delimiterBytes));
}

/** Gives the address of the row's LF, or 0 if the text ends inside quotes. */
export function scanRow(start: usize, end: usize, startsInQuotes: bool): usize {
  fields = lineBreaks = faults = 0;
  let at = start;
  let isInside = startsInQuotes;
  while (true) {
    if (isInside || byteAt(at) === quote) {
      at = passQuoted(isInside ? at : at + 1, end);
      isInside = false;
      if (at === 0) return 0;
    } else {
      at = delimiterBytes === 1 && !isPadded ? passPlainFields(at) : passPlainField(at);
      if (byteAt(at) === quote) continue;
    }
    store<u32>(fieldEnds + min(fields++, fieldRoom) * 4, at);
    if (byteAt(at) === LF) return at;
    at += delimiterBytes;
    while (isPadded && byteAt(at) === SPACE) at++;
  }
}

/** How `bytes` of text end, given how they start. */
export function followQuotes(bytes: i32, startsInQuotes: bool): i32 {
  const end = text + bytes;
  for (let at = text; at < end; at++) {
    at = scanRow(at, end, startsInQuotes && at === text);
    if (faults & STRAY_QUOTE) return IMPOSSIBLE;
    if (at === 0) return INSIDE_QUOTES;
  }
  return OUTSIDE_QUOTES;
}

/** Where in the text a quoted field that is open at `from` closes; `bytes` if it does not. */
export function findClosingQuote(from: i32, bytes: i32): i32 {
  return i32(closingQuote(text + from, text + bytes) - text);
}

/** Whether the quote here can close a field: nothing but spaces lies between it and a delimiter or the line's end. */
export function canCloseField(offset: i32): bool {
  const at = afterSpaces(text + offset + 1);
  return byteAt(at) === LF || isDelimiter(at);
}

function closingQuote(from: usize, end: usize): usize {
  let at = from;
  while (at < end) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(i8(quote))), i8x16.eq(bytes, i8x16.splat(i8(escape))));
    const found = i8x16.bitmask(v128.or(marks, i8x16.eq(bytes, i8x16.splat(0x0a))));
    if (found === 0) {
      at += 16;
      continue;
    }
    at += ctz(found);
    const byte = byteAt(at);
    const next = byteAt(at + 1);
    if (byte === LF) lineBreaks++;
    else if (next === quote || (next === escape && byte !== quote)) at++;
    else if (byte === quote) return at;
    at++;
  }
  return end;
}

/** From inside a quoted field to its delimiter or LF, or 0. */
function passQuoted(from: usize, end: usize): usize {
  const breaksBefore = lineBreaks - i32(from === text);
  const close = inline.always(closingQuote(from, end));
  if (close === end) return 0;
  if (byteAt(close + 1) === LF || inline.always(isDelimiter(close + 1))) return close + 1;
  const at = afterSpaces(close + 1);
  if (byteAt(at) === LF || isDelimiter(at)) return at;
  if (faults === 0) faults = TEXT_AFTER_QUOTE | ((fields + 1) << FIELD_SHIFT);
  if (lineBreaks > breaksBefore) faults |= STRAY_QUOTE;
  return passPlainField(at);
}

function afterSpaces(from: usize): usize {
  let at = from;
  while (!isDelimiter(at) && spaceBytes(at) > 0) at += spaceBytes(at);
  return at;
}

function passPlainField(from: usize): usize {
  const first = v128.load8_splat(delimiter);
  let at = from;
  while (true) {
    const bytes = v128.load(at);
    const found = i8x16.bitmask(v128.or(i8x16.eq(bytes, first), i8x16.eq(bytes, i8x16.splat(0x0a))));
    at += min(ctz(found), 16);
    if (found === 0) continue;
    if (byteAt(at) === LF || isDelimiter(at)) return at;
    at++;
  }
}

/**
 * Notes the ends of all fields up to the LF, or up to a quote that opens a field, and gives its address. Taking 64 bytes
 * at once, and their delimiters four at a time, leaves the processor few branches to mispredict.
 */
function passPlainFields(from: usize): usize {
  const delimiters = v128.load8_splat(delimiter);
  const lineFeeds = i8x16.splat(0x0a);
  const quotes = i8x16.splat(i8(quote < 0 ? LF : quote));
  let count = fields;
  let at = from;
  while (true) {
    const stops = inline.always(positionsOf(at, lineFeeds, quotes));
    let ends = inline.always(positionsOf(at, delimiters, delimiters)) & (stops - 1) & ~stops;
    let slot = fieldEnds + min(count, fieldRoom) * 4;
    count += i32(popcnt(ends));
    for (; ends !== 0; slot += 16) {
      store<u32>(slot, at + usize(ctz(ends)), 0);
      store<u32>(slot, at + usize(ctz((ends &= ends - 1))), 4);
      store<u32>(slot, at + usize(ctz((ends &= ends - 1))), 8);
      store<u32>(slot, at + usize(ctz((ends &= ends - 1))), 12);
      ends &= ends - 1;
    }
    at += usize(ctz(stops));
    if (stops === 0) continue;
    if (byteAt(at) === LF || byteAt(at - 1) === byteAt(delimiter)) {
      fields = count;
      return at;
    }
    at++;
  }
}

/** A bit for each of 64 bytes that is `one` or `other`. */
function positionsOf(at: usize, one: v128, other: v128): u64 {
  const low = inline.always(matches(at, one, other)) | (inline.always(matches(at + 16, one, other)) << 16);
  const high = inline.always(matches(at + 32, one, other)) | (inline.always(matches(at + 48, one, other)) << 16);
  return u64(low) | (u64(high) << 32);
}

function matches(at: usize, one: v128, other: v128): u32 {
  const bytes = v128.load(at);
  return i8x16.bitmask(v128.or(i8x16.eq(bytes, one), i8x16.eq(bytes, other)));
}
