// Unpacks blocks of Snappy and LZ4. Both copy 16 bytes at a time and may run over, so the caller leaves 32 spare bytes
// after the input and after the output. Each returns where its output ends, or 0 if the block is damaged.

export function unsnappy(from: usize, fromEnd: usize, start: usize, end: usize): usize {
  // The block starts with its unpacked size, as a varint.
  while (from < fromEnd && load<u8>(from) > 127) from++;
  from++;
  let to = start;
  while (from < fromEnd) {
    const tag = usize(load<u8>(from));
    const trailer = usize(load<u32>(from, 1));
    const kind = tag & 3;
    // Selected, not branched on: in a column of numbers, short literals and copies alternate unpredictably.
    let length = select<usize>(((tag >> 2) & 7) + 4, (tag >> 2) + 1, kind === 1);
    let distance = select<usize>(((tag >> 5) << 8) | (trailer & 0xff), trailer & 0xffff, kind === 1);
    const isReachable = i32(distance >= length) & i32(distance <= to - start) & i32(kind !== 3);
    if (i32(length <= 16) & i32(length <= end - to) & (i32(kind === 0) | isReachable)) {
      v128.store(to, v128.load(select<usize>(to - distance, from + 1, kind)));
      from += select<usize>(kind, length, kind) + 1;
    } else if (kind === 0) {
      from++;
      if (length > 60) {
        from += length - 60;
        length = (trailer & (0xffffffff >>> (8 * (64 - length)))) + 1;
      }
      if (from > fromEnd || length > fromEnd - from || length > end - to) return 0;
      copyApart(to, from, length);
      from += length;
    } else {
      if (kind === 3) distance = trailer;
      if (distance - 1 >= to - start || length > end - to) return 0;
      copyBack(to, distance, length);
      from += kind === 3 ? 5 : kind + 1;
    }
    to += length;
  }
  return from === fromEnd ? to : 0;
}

export function unlz4(from: usize, fromEnd: usize, start: usize, end: usize): usize {
  let to = start;
  while (from < fromEnd) {
    const token = usize(load<u8>(from++));
    let length = token >> 4;
    for (let more = length === 15; more && from < fromEnd && length <= end; from++) {
      length += load<u8>(from);
      more = load<u8>(from) === 255;
    }
    if (length > fromEnd - from || length > end - to) return 0;
    copyApart(to, from, length);
    from += length;
    to += length;
    if (from === fromEnd) break;

    const distance = usize(load<u16>(from));
    from += 2;
    length = (token & 15) + 4;
    for (let more = length === 19; more && from < fromEnd && length <= end; from++) {
      length += load<u8>(from);
      more = load<u8>(from) === 255;
    }
    if (distance - 1 >= to - start || length > end - to) return 0;
    copyBack(to, distance, length);
    to += length;
  }
  return from === fromEnd ? to : 0;
}

function copyApart(to: usize, from: usize, length: usize): void {
  for (let at: usize = 0; at < length; at += 16) v128.store(to + at, v128.load(from + at));
}

/** A copy that overlaps itself repeats its bytes. Each step doubles the part that is already right. */
function copyBack(to: usize, distance: usize, length: usize): void {
  const from = to - distance;
  const end = to + length;
  for (; to - from < 16 && to < end; to += to - from) v128.store(to, v128.load(from));
  if (to < end) copyApart(to, from, end - to);
}
