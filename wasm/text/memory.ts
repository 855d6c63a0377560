// Where the caller has put things, and how far a scan has come.
import {
  CELL_END,
  CELL_START,
  CELL_TAG,
  CELL_WORDS,
  HEAD_END,
  HEAD_LINE,
  HEAD_START,
  HEAD_STATUS,
  HEAD_WORDS,
} from '../../services/lib/formats/scan/tape';

export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;

export let plan: usize = 0;
export let nodes = 0;
export let recordBytes: usize = 0;
export let tape: usize = 0;
/** The tape ends where the text starts. */
export let text: usize = 0;

let stoppedAt: usize = 0;
let linesPassed = 0;

export function setLayout(planAt: usize, nodeCount: i32, tapeAt: usize, textAt: usize): void {
  plan = planAt;
  nodes = nodeCount;
  recordBytes = (HEAD_WORDS + nodeCount * CELL_WORDS) * 4;
  tape = tapeAt;
  text = textAt;
}

/** Ends a scan, and gives the number of records on the tape. */
export function stop(at: usize, lines: i32, record: usize): i32 {
  stoppedAt = at;
  linesPassed = lines;
  return i32((record - tape) / recordBytes);
}

export function bytesScanned(): i32 {
  return i32(stoppedAt - text);
}

export function linesScanned(): i32 {
  return linesPassed;
}

export function writeHead(record: usize, status: i32, start: usize, end: usize, line: i32): void {
  store<i32>(record, status, HEAD_STATUS * 4);
  store<i32>(record, start - text, HEAD_START * 4);
  store<i32>(record, end - text, HEAD_END * 4);
  store<i32>(record, line, HEAD_LINE * 4);
}

export function writeText(cell: usize, tag: i32, start: usize, end: usize): void {
  store<i32>(cell, tag, CELL_TAG * 4);
  store<i32>(cell, start - text, CELL_START * 4);
  store<i32>(cell, end - text, CELL_END * 4);
}

export function writeDouble(cell: usize, tag: i32, value: f64): void {
  store<i32>(cell, tag, CELL_TAG * 4);
  store<f64>(cell, value, CELL_END * 4);
}
