// Packs Snappy blocks. It reads and writes up to 16 bytes past the ends, so the caller leaves room there.

const TABLE_BITS = 14;
/** The table of where each hash was last seen lies at the start of memory. */
const TABLE_BYTES: usize = 2 << TABLE_BITS;
/** No match starts this close to the end, so that the search needs no other bound. */
const MARGIN: usize = 8;

/** Packs at most 64 KiB, without the size that starts a whole stream. It returns where its output ends. */
export function packBlock(start: usize, end: usize, to: usize): usize {
  memory.fill(0, 0, TABLE_BYTES);
  let pending = start;
  let at = start + 1;
  // The longer nothing matches, the larger the steps, so that random bytes cost little.
  let misses: usize = 32;
  while (at + MARGIN < end) {
    const word = load<u32>(at);
    const slot = ((word * 0x9e3779b1) >>> (32 - TABLE_BITS)) << 1;
    const earlier = start + load<u16>(slot);
    store<u16>(slot, at - start);
    if (load<u32>(earlier) !== word) {
      at += misses++ >> 5;
      continue;
    }
    if (at > pending) to = inline.always(putLiteral(to, pending, at - pending));
    const length = inline.always(matchLength(earlier, at, end));
    to = inline.always(putCopy(to, at - earlier, length));
    pending = at += length;
    misses = 32;
  }
  return pending < end ? putLiteral(to, pending, end - pending) : to;
}

function matchLength(earlier: usize, at: usize, end: usize): usize {
  let length: usize = 4;
  let difference = load<u64>(earlier + length) ^ load<u64>(at + length);
  while (difference === 0 && at + length + 8 < end) {
    length += 8;
    difference = load<u64>(earlier + length) ^ load<u64>(at + length);
  }
  return min(length + (usize(ctz(difference)) >> 3), end - at);
}

function putLiteral(to: usize, from: usize, length: usize): usize {
  if (length <= 16) {
    store<u8>(to++, (length - 1) << 2);
    v128.store(to, v128.load(from));
  } else {
    store<u8>(to++, min<usize>(length - 1, select<usize>(60, 61, length <= 256)) << 2);
    store<u16>(to, length - 1);
    to += usize(length > 60) + usize(length > 256);
    memory.copy(to, from, length);
  }
  return to + length;
}

function putCopy(to: usize, distance: usize, length: usize): usize {
  while (length > 64) {
    // This leaves at least four bytes for the last copy.
    store<u32>(to, 2 | (59 << 2) | (distance << 8));
    to += 3;
    length -= 60;
  }
  const isShort = i32(length < 12) & i32(distance < 2048);
  const short = 1 | ((length - 4) << 2) | ((distance >> 8) << 5) | ((distance & 0xff) << 8);
  store<u32>(to, select<usize>(short, 2 | ((length - 1) << 2) | (distance << 8), isShort));
  return to + 3 - isShort;
}
