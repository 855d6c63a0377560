// Puts the wanted parts of JSON values on the tape.
import {
  ABSENT,
  AS_DATE,
  AS_DECIMAL,
  AS_IT_IS,
  AS_NUMBER,
  AS_OBJECT,
  AS_SOURCE,
  ASCII,
  CELL_TAG,
  CELL_WORDS,
  FALSE,
  HEAD_WORDS,
  MALFORMED,
  NODE_CHILDREN,
  NODE_FIRST_CHILD,
  NODE_KIND,
  NODE_NAME,
  NODE_NAME_BYTES,
  NODE_WORDS,
  NOT_ASCII,
  NULL,
  OBJECT,
  QUOTED,
  SOURCE,
  TRUE,
  UNUSUAL,
} from '../../services/lib/formats/scan/tape';
import { areEqual, byteAt, isAscii } from './bytes';
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  escapes,
  fail,
  lineFeeds,
  OPEN_BRACE,
  OPEN_BRACKET,
  passColon,
  passScalar,
  passSpace,
  passString,
  passValue,
  QUOTE,
  startJson,
  unusualNumbers,
} from './json-syntax';
import { CR, LF, plan, recordBytes, SPACE, stop, tape, text, writeHead, writeText } from './memory';
import { POINT, readNumber, readTime } from './values';

/** Scans lines that hold one value each, while the tape has room. The text must end with LF. */
export function scanJsonLines(bytes: i32): i32 {
  startJson(false);
  const end = text + bytes;
  let at = text;
  let line = 0;
  let record = tape;
  for (; at < end && record + recordBytes <= text; at++, line++) {
    const start = at;
    at = passSpace(at);
    if (byteAt(at) === LF) continue;
    at = readValue(at, 0, record + HEAD_WORDS * 4);
    if (at !== 0) at = passSpace(at);
    const isWhole = at !== 0 && byteAt(at) === LF;
    if (!isWhole) for (at = start; byteAt(at) !== LF;) at++;
    writeHead(record, isWhole ? 0 : MALFORMED, start, at - usize(byteAt(at - 1) === CR), line);
    record += recordBytes;
  }
  return stop(at, line, record);
}

/**
 * Scans the value at the start of the text and those that follow: after commas if they are `items` of an array, and
 * otherwise up to one that is an array. It stops before a value that has a fault, or that touches the end of the text
 * and so may go on.
 */
export function scanJsonValues(bytes: i32, areItems: bool): i32 {
  startJson(true);
  const end = text + bytes;
  let stopAt = text;
  let lines = 0;
  let record = tape;
  for (let at = text; record + recordBytes <= text;) {
    const line = lineFeeds;
    const valueEnd = readValue(at, 0, record + HEAD_WORDS * 4);
    if (valueEnd === 0 || valueEnd === end || runsOn(at, valueEnd)) break;
    writeHead(record, 0, at, valueEnd, line);
    record += recordBytes;
    stopAt = valueEnd;
    lines = lineFeeds;
    at = passSpace(valueEnd);
    if (areItems ? byteAt(at) !== COMMA : byteAt(at) === OPEN_BRACKET) break;
    if (areItems) at = passSpace(at + 1);
  }
  return stop(stopAt, lines, record);
}

/** A number or a word needs something to end it, or 007 would be three values. */
function runsOn(start: usize, end: usize): bool {
  const first = byteAt(start);
  const next = byteAt(end);
  if (first === QUOTE || first === OPEN_BRACE || first === OPEN_BRACKET) return false;
  if (next <= SPACE || next === COMMA || next === CLOSE_BRACKET || next === CLOSE_BRACE) return false;
  fail(end);
  return true;
}

/** The size of the value at the start of the text, or 0 as for `scanJsonValues`. */
export function passJsonValue(bytes: i32): i32 {
  startJson(true);
  const end = passValue(text);
  const isWhole = end !== 0 && end !== text + bytes && !runsOn(text, end);
  stop(isWhole ? end : text, isWhole ? lineFeeds : 0, tape);
  return isWhole ? i32(end - text) : 0;
}

function readValue(start: usize, index: i32, cells: usize): usize {
  const node = plan + index * NODE_WORDS * 4;
  const cell = cells + index * CELL_WORDS * 4;
  const kind = load<i32>(node, NODE_KIND * 4);
  const first = byteAt(start);
  const escapesBefore = escapes;
  const unusualBefore = unusualNumbers;
  let end: usize;
  if (first === QUOTE) {
    end = inline.always(passString(start));
    if (end === 0) return 0;
    if (escapes === escapesBefore) {
      if (kind >= AS_DATE && kind < AS_SOURCE && readTime(cell, kind, start + 1, end - 1)) return end;
      const tag = inline.always(isAscii(start, end)) ? ASCII : SOURCE | QUOTED | NOT_ASCII;
      inline.always(writeText(cell, tag, start + 1, end - 1));
      return end;
    }
  } else if (first === OPEN_BRACE && kind === AS_OBJECT) {
    end = readObject(start, node, cell, cells);
    if (end === 0 || load<i32>(cell, CELL_TAG * 4) === OBJECT) return end;
  } else if (first === OPEN_BRACE || first === OPEN_BRACKET) {
    end = passValue(start);
    if (end === 0) return 0;
  } else {
    end = passScalar(start);
    if (end === 0) return 0;
    if (first === 0x6e || first === 0x74 || first === 0x66) {
      store<i32>(cell, first === 0x6e ? NULL : first === 0x74 ? TRUE : FALSE, CELL_TAG * 4);
      return end;
    }
    const numberKind = kind >= AS_NUMBER && kind <= AS_DECIMAL ? kind : AS_IT_IS;
    if (readNumber(cell, node, numberKind, start, end, POINT)) return end;
  }
  const marks = (isAscii(start, end) ? 0 : NOT_ASCII) | (unusualNumbers === unusualBefore ? 0 : UNUSUAL);
  writeText(cell, SOURCE | marks, start, end);
  return end;
}

/** A name with escapes may spell any field, so an object that has one is left as `SOURCE`. */
function readObject(start: usize, node: usize, cell: usize, cells: usize): usize {
  const firstChild = load<i32>(node, NODE_FIRST_CHILD * 4);
  const childrenEnd = firstChild + load<i32>(node, NODE_CHILDREN * 4);
  for (let child = firstChild; child < childrenEnd; child++) {
    store<i32>(cells + child * CELL_WORDS * 4, ABSENT, CELL_TAG * 4);
  }
  store<i32>(cell, OBJECT, CELL_TAG * 4);
  let at = inline.always(passSpace(start + 1));
  if (byteAt(at) === CLOSE_BRACE) return at + 1;
  while (true) {
    if (byteAt(at) !== QUOTE) return fail(at);
    const escapesBefore = escapes;
    const nameEnd = inline.always(passString(at));
    if (nameEnd === 0) return 0;
    if (escapes !== escapesBefore) store<i32>(cell, SOURCE, CELL_TAG * 4);
    const child = findChild(at + 1, i32(nameEnd - at) - 2, firstChild, childrenEnd);
    at = inline.always(passColon(nameEnd));
    if (at === 0) return 0;
    if (child !== 0) at = readValue(at, child, cells);
    else at = byteAt(at) === QUOTE ? inline.always(passString(at)) : passValue(at);
    if (at === 0) return 0;
    at = inline.always(passSpace(at));
    if (byteAt(at) !== COMMA) return byteAt(at) === CLOSE_BRACE ? at + 1 : fail(at);
    at = inline.always(passSpace(at + 1));
  }
}

/** 0, which is the root's index, if there is none. */
function findChild(name: usize, nameBytes: i32, firstChild: i32, childrenEnd: i32): i32 {
  for (let child = firstChild; child < childrenEnd; child++) {
    const node = plan + child * NODE_WORDS * 4;
    if (load<i32>(node, NODE_NAME_BYTES * 4) !== nameBytes) continue;
    if (inline.always(areEqual(name, load<u32>(node, NODE_NAME * 4), nameBytes))) return child;
  }
  return 0;
}
