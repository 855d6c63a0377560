// Puts the wanted cells of CSV rows on the tape.
import {
  AS_DATE,
  AS_DECIMAL,
  AS_IT_IS,
  AS_NUMBER,
  AS_SOURCE,
  AS_TRIMMED,
  ASCII,
  CELL_END,
  CELL_START,
  CELL_WORDS,
  ESCAPED,
  FIELD_SHIFT,
  HAS_LINE_BREAKS,
  HEAD_WORDS,
  NAMELESS_VALUE,
  NODE_COLUMN,
  NODE_KIND,
  NODE_WORDS,
  NOT_ASCII,
  QUOTED,
  SOURCE,
  WRONG_WIDTH,
} from '../../services/lib/formats/scan/tape';
import { areEqual, byteAt, hasByteOrderMark, isAscii, spaceBytes } from './bytes';
import {
  delimiterBytes,
  escape,
  faults,
  fieldEnds,
  fields,
  isDelimiter,
  isPadded,
  lineBreaks,
  quote,
  scanRow,
} from './csv-syntax';
import { CR, LF, nodes, plan, recordBytes, SPACE, stop, tape, text, writeHead, writeText } from './memory';
import { readNumber, readTime } from './values';

/** A row has the named fields, and may have nameless ones after them. */
let namedFields = 0;
let allFields = 0;
let header: usize = 0;
/** 0 if a row that equals the header is a row like any other. */
let headerBytes = 0;
let decimalMark = 0;
let headersPassed = 0;

export function setTable(named: i32, all: i32, headerAt: usize, headerSize: i32, mark: i32): void {
  namedFields = named;
  allFields = all;
  header = headerAt;
  headerBytes = headerSize;
  decimalMark = mark;
}

/** How many repeated headers the last scan passed over. */
export function headersScanned(): i32 {
  return headersPassed;
}

/** Scans the whole rows that start in the first `ownBytes` of the text, while the tape has room. */
export function scanCsv(bytes: i32, ownBytes: i32): i32 {
  const end = text + bytes;
  const ownEnd = text + ownBytes;
  let at = text;
  let line = 0;
  let record = tape;
  headersPassed = 0;
  while (at < ownEnd && record + recordBytes <= text) {
    let lineFeed = endOfNonRow(at);
    if (lineFeed === 0) {
      lineFeed = scanRow(at, end, false);
      if (lineFeed === 0) break;
      const rowEnd = lineFeed - usize(byteAt(lineFeed - 1) === CR);
      const status = faults !== 0 ? faults : readRow(record + HEAD_WORDS * 4, at, rowEnd);
      writeHead(record, status | (lineBreaks > 0 ? HAS_LINE_BREAKS : 0), at, rowEnd, line);
      record += recordBytes;
      line += lineBreaks;
    }
    line++;
    at = lineFeed + 1;
  }
  return stop(at, line, record);
}

/** The size, with its LF, of the rest of a row that is inside quotes where the text starts; 0 if it goes on. */
export function passOpenRow(bytes: i32): i32 {
  const lineFeed = scanRow(text, text + bytes, true);
  return lineFeed === 0 ? 0 : i32(lineFeed + 1 - text);
}

/** The LF of a line that is blank, has bare delimiters or repeats the header; otherwise 0. */
function endOfNonRow(start: usize): usize {
  let at = start + (hasByteOrderMark(start) ? 3 : 0);
  if (headerBytes > 0 && inline.always(areEqual(at, header, headerBytes))) {
    at += headerBytes;
    at += usize(byteAt(at) === CR);
    if (byteAt(at) === LF) {
      headersPassed++;
      return at;
    }
  }
  for (at = start; byteAt(at) !== LF;) {
    const size = inline.always(isDelimiter(at)) ? delimiterBytes : inline.always(spaceBytes(at));
    if (size === 0) return 0;
    at += size;
  }
  return at;
}

function readRow(cells: usize, start: usize, end: usize): i32 {
  if (fields < namedFields || fields > allFields) return WRONG_WIDTH | (fields << FIELD_SHIFT);
  store<u32>(fieldEnds + (fields - 1) * 4, end);
  store<u32>(fieldEnds - 4, start - delimiterBytes);
  for (let column = namedFields; column < fields; column++) {
    // The head is written later, and serves as a spare cell until then.
    const spare = cells - HEAD_WORDS * 4;
    readCell(spare, 0, AS_IT_IS, column);
    if (load<i32>(spare, CELL_START * 4) !== load<i32>(spare, CELL_END * 4)) {
      return NAMELESS_VALUE | ((column + 1) << FIELD_SHIFT);
    }
  }
  const planEnd = plan + nodes * NODE_WORDS * 4;
  for (let node = plan, cell = cells; node < planEnd; node += NODE_WORDS * 4, cell += CELL_WORDS * 4) {
    inline.always(readCell(cell, node, load<i32>(node, NODE_KIND * 4), load<i32>(node, NODE_COLUMN * 4)));
  }
  return 0;
}

function readCell(cell: usize, node: usize, kind: i32, column: i32): void {
  let start: usize = load<u32>(fieldEnds + column * 4 - 4) + delimiterBytes;
  let end: usize = load<u32>(fieldEnds + column * 4);
  while (isPadded && column > 0 && byteAt(start) === SPACE) start++;
  let marks = 0;
  if (byteAt(start) === quote) {
    start++;
    do end--;
    while (byteAt(end) !== quote);
    marks = hasEscapes(start, end) ? QUOTED | ESCAPED : QUOTED;
  }
  if (kind >= AS_NUMBER && kind !== AS_SOURCE) {
    if (kind <= AS_DECIMAL && readNumber(cell, node, kind, start, end, decimalMark)) return;
    if (kind >= AS_DATE && readTime(cell, kind, start, end)) return;
  }
  if (!inline.always(isAscii(start, end))) marks |= NOT_ASCII;
  const isReady =
    (marks & ~QUOTED) === 0 &&
    (kind === AS_IT_IS ||
      (kind === AS_TRIMMED && (marks === QUOTED || (end > start && byteAt(start) > SPACE && byteAt(end - 1) > SPACE))));
  inline.always(writeText(cell, isReady ? ASCII : SOURCE | marks, start, end));
}

function hasEscapes(start: usize, end: usize): bool {
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(i8(quote))), i8x16.eq(bytes, i8x16.splat(i8(escape))));
    if (v128.any_true(marks)) return at + ctz(i8x16.bitmask(marks)) < end;
  }
  return false;
}
