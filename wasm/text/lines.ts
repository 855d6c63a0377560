export function countLines(from: usize, to: usize): i32 {
  let lines = 0;
  let at = from;
  for (; at + 16 <= to; at += 16) lines += popcnt(i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(0x0a))));
  for (; at < to; at++) lines += i32(load<u8>(at) === 0x0a);
  return lines;
}
