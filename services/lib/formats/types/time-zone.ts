import { DAY_MS } from '../../job/units.js';
import { offsetOf } from './date-format.js';

const MAX_REMEMBERED_DAYS = 100_000;
const zones = new Map<string, (wallMs: number) => number>();

/**
 * From what a clock in the zone shows to the instant. A time that the clocks showed twice is the first, and one that
 * they skipped is NaN.
 */
export function zoneResolver(name: string): (wallMs: number) => number {
  if (name === 'UTC' || /^[+-]/.test(name)) {
    const offset = offsetOf(name);
    return (wallMs) => wallMs - offset;
  }
  if (!zones.has(name)) zones.set(name, namedZone(name));
  return zones.get(name)!;
}

function namedZone(timeZone: string): (wallMs: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (ms: number): number => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /([+−-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(format.format(ms)) ?? [];
    return (sign === '+' ? 1000 : -1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
  // Intl takes microseconds to answer, so it is asked about each time only near a change of the clocks.
  const offsetsByDay = new Map<number, number>();
  const offsetOnDay = (day: number): number => {
    if (offsetsByDay.size > MAX_REMEMBERED_DAYS) offsetsByDay.clear();
    if (!offsetsByDay.has(day)) offsetsByDay.set(day, offsetAt(day * DAY_MS));
    return offsetsByDay.get(day)!;
  };
  return (wallMs) => {
    const day = Math.floor(wallMs / DAY_MS);
    if (Math.abs(day) > 99_999_990) return NaN;
    const [before, after] = [offsetOnDay(day - 1), offsetOnDay(day + 2)];
    if (before === after) return wallMs - before;
    return wallMs - ([before, after].find((offset) => offsetAt(wallMs - offset) === offset) ?? NaN);
  };
}
