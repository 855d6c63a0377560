// Parquet's mix of repeated and bit-packed runs. Loads and stores may run 32 bytes over.

/** A 32-bit lane holds a value of this width, wherever in its first byte it starts. */
const MAX_LANE_WIDTH: u32 = 25;

/**
 * Writes `count` values at `to`, or fewer if the bytes end, and returns how many. It goes on from `state`, which is
 * four words: the next byte; the next bit in it; the values left in the run; and the repeated value, or -1.
 */
export function readRuns(state: usize, end: u32, width: u32, to: usize, count: u32): u32 {
  let bit: u32 = 8 * load<u32>(state) + load<u32>(state, 4);
  let left = load<u32>(state, 8);
  let repeated = load<i32>(state, 12);
  let done: u32 = 0;
  while (done < count) {
    if (left === 0) {
      let at = bit >> 3;
      let header: u32 = 0;
      for (let shift: u32 = 0, more = true; more && at <= end; shift += 7) {
        header |= u32(load<u8>(at) & 127) << shift;
        more = load<u8>(at++) > 127;
      }
      const isPacked = (header & 1) === 1;
      const valueBytes: u32 = isPacked ? 0 : (width + 7) >> 3;
      if (at + valueBytes > end) break;
      left = isPacked ? min<u32>(header >> 1, 0x0fffffff) << 3 : header >> 1;
      // A value of 2^31 or more is out of any range, and must not be taken for the mark of a packed run.
      repeated = isPacked ? -1 : i32(min<u64>(load<u32>(at) & ((u64(1) << (8 * valueBytes)) - 1), 0x7fffffff));
      bit = 8 * (at + valueBytes);
      continue;
    }
    let taken = min(left, count - done);
    if (repeated >= 0 || width === 0) {
      const values = i32x4.splat(max(repeated, 0));
      for (let i: u32 = 0; i < taken; i += 4) v128.store(to + 4 * (done + i), values);
    } else {
      if (bit + taken * width > 8 * end) taken = (8 * end - bit) / width;
      if (taken === 0) break;
      if (width <= MAX_LANE_WIDTH) unpackLanes(bit, width, to + 4 * done, taken);
      else unpackWide(bit, width, to + 4 * done, taken);
      bit += taken * width;
    }
    left -= taken;
    done += taken;
  }
  store<u32>(state, bit >> 3);
  store<u32>(state, bit & 7, 4);
  store<u32>(state, left, 8);
  store<i32>(state, repeated, 12);
  return done;
}

export function largest(from: usize, count: u32): u32 {
  v128.store(from + 4 * count, i32x4.splat(0));
  let most = i32x4.splat(0);
  for (let i: u32 = 0; i < count; i += 4) most = i32x4.max_u(most, v128.load(from + 4 * i));
  const low = max<u32>(i32x4.extract_lane(most, 0), i32x4.extract_lane(most, 1));
  return max<u32>(low, max<u32>(i32x4.extract_lane(most, 2), i32x4.extract_lane(most, 3)));
}

/** Eight values take `width` whole bytes, so the same shuffles and shifts serve every eight. */
function unpackLanes(bit: u32, width: u32, to: usize, count: u32): void {
  const steps = i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(width));
  const laterBit = (bit & 7) + 4 * width;
  const first = i32x4.add(steps, i32x4.splat(bit & 7));
  const later = i32x4.add(steps, i32x4.splat(laterBit & 7));
  const firstBytes = bytesOfLanes(first);
  const laterBytes = bytesOfLanes(later);
  const firstFactors = factorsOfLanes(first, width);
  const laterFactors = factorsOfLanes(later, width);
  for (let from = bit >> 3, end = to + 4 * count; to < end; from += width, to += 32) {
    const firstWords = i8x16.swizzle(v128.load(from), firstBytes);
    const laterWords = i8x16.swizzle(v128.load(from + (laterBit >> 3)), laterBytes);
    v128.store(to, i32x4.shr_u(i32x4.mul(firstWords, firstFactors), 32 - width));
    v128.store(to, i32x4.shr_u(i32x4.mul(laterWords, laterFactors), 32 - width), 16);
  }
}

/** The four bytes from the one in which each lane's value starts. */
function bytesOfLanes(bits: v128): v128 {
  return i32x4.add(i32x4.mul(i32x4.shr_u(bits, 3), i32x4.splat(0x01010101)), i32x4.splat(0x03020100));
}

/** Lanes cannot be shifted by different counts, so each is multiplied until its value stands at the top. */
function factorsOfLanes(bits: v128, width: u32): v128 {
  const powers = i8x16(-128, 64, 32, 16, 8, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0);
  const picks = v128.or(v128.and(bits, i32x4.splat(7)), i32x4.splat(0x08080800));
  return i32x4.shl(i8x16.swizzle(powers, picks), MAX_LANE_WIDTH - width);
}

function unpackWide(bit: u32, width: u32, to: usize, count: u32): void {
  for (let i: u32 = 0; i < count; i++, bit += width) {
    store<u32>(to + 4 * i, u32((load<u64>(bit >> 3) >> (bit & 7)) & ((u64(1) << width) - 1)));
  }
}
