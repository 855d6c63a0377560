import { CR, LF, SPACE } from './memory';

export function byteAt(at: usize): i32 {
  return load<u8>(at);
}

export function countLines(from: usize, to: usize): i32 {
  let lines = 0;
  let at = from;
  for (; at + 16 <= to; at += 16) lines += popcnt(i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(0x0a))));
  for (; at < to; at++) lines += i32(byteAt(at) === LF);
  return lines;
}

export function isAscii(from: usize, to: usize): bool {
  let at = from;
  for (; at + 16 < to; at += 16) if (i8x16.bitmask(v128.load(at)) !== 0) return false;
  return (i8x16.bitmask(v128.load(at)) & ((1 << i32(to - at)) - 1)) === 0;
}

export function areEqual(left: usize, right: usize, bytes: i32): bool {
  let offset = 0;
  for (; offset + 16 < bytes; offset += 16) {
    if (v128.any_true(v128.xor(v128.load(left + offset), v128.load(right + offset)))) return false;
  }
  const differences = i8x16.bitmask(i8x16.ne(v128.load(left + offset), v128.load(right + offset)));
  return (differences & ((1 << (bytes - offset)) - 1)) === 0;
}

export function hasByteOrderMark(at: usize): bool {
  return (load<u32>(at) & 0xffffff) === 0xbfbbef;
}

/** The size of the character here, if JavaScript's `trim` would drop it and it is no LF; otherwise 0. */
export function spaceBytes(at: usize): i32 {
  const first = byteAt(at);
  if (first < 0x80) return i32(first === SPACE || (first >= 0x09 && first <= CR && first !== LF));
  if (first === 0xc2) return byteAt(at + 1) === 0xa0 ? 2 : 0;
  const code = bswap(load<u32>(at)) >>> 8;
  const isPunctuation = (code >= 0xe28080 && code <= 0xe2808a) || code === 0xe280a8 || code === 0xe280a9;
  const isOther = code === 0xe19a80 || code === 0xe280af || code === 0xe2819f || code === 0xe38080 || code === 0xefbbbf;
  return isPunctuation || isOther ? 3 : 0;
}
