// Turn 64-bit integers into what JavaScript reads with no bigint. Each returns whether all of them fit.

export function narrow(from: usize, to: usize, count: u32, least: f64): bool {
  const floor = i64(max(least, i32.MIN_VALUE));
  let fits = true;
  for (let i: u32 = 0; i < count; i++) {
    const value = load<i64>(from + 8 * i);
    if (u64(value - floor) > u64(i32.MAX_VALUE - floor)) fits = false;
    store<i32>(to + 4 * i, i32(value));
  }
  return fits;
}

export function widen(from: usize, to: usize, count: u32, least: f64, most: f64, divisor: f64): bool {
  const floor = i64(least);
  const range = u64(i64(most) - floor);
  let fits = true;
  for (let i: u32 = 0; i < count; i++) {
    const value = load<i64>(from + 8 * i);
    if (u64(value - floor) > range) fits = false;
    store<f64>(to + 8 * i, f64(value) / divisor);
  }
  return fits;
}
