// Spark 2, and later versions in their LEGACY mode, count days before 1582-10-15 in the Julian calendar. A Date is
// Gregorian throughout. Like Spark, we keep what the calendar and the clock on the wall showed.
import { DAY_MS } from '../../job/units.js';
import type { Leaf } from './schema.js';

const GREGORIAN_START_MS = Date.UTC(1582, 9, 15);
/** Java's old TimeZone knows no history before this, and uses a zone's standard offset of today. */
export const ZONE_HISTORY_START_MS = Date.UTC(1900, 0, 1);
/** From 1 March of the Julian year 0, so that a leap day ends its year. */
const JULIAN_DAYS_TO_1970 = 719_470;
const DAYS_IN_FOUR_YEARS = 1461;

/** Undefined if the column needs no change. */
export function rebaserOf(leaf: Leaf, properties: ReadonlyMap<string, string>): ((ms: number) => number) | undefined {
  const { annotation, physical } = leaf;
  const [flag, firstModern] = physical === 'int96' ? ['legacyINT96', '3.1.0'] : ['legacyDateTime', '3.0.0'];
  const version = properties.get('org.apache.spark.version');
  const isLegacy = properties.has(`org.apache.spark.${flag}`) || (version !== undefined && version < firstModern);
  if (!isLegacy || (annotation.kind === 'timestamp' && annotation.local)) return undefined;
  if (physical === 'int32') return toGregorian;

  let offsetAt: (ms: number) => number;
  let standardOffset: number;
  return (ms) => {
    if (ms >= ZONE_HISTORY_START_MS || Number.isNaN(new Date(ms).getTime())) return ms;
    offsetAt ??= zoneOffsets(properties.get('org.apache.spark.timeZone') ?? 'UTC');
    standardOffset ??= Math.min(offsetAt(Date.UTC(2025, 0)), offsetAt(Date.UTC(2025, 6)));
    const wallClock = toGregorian(ms + standardOffset);
    return wallClock - offsetAt(wallClock - offsetAt(wallClock));
  };
}

/** A Julian 29 February that the Gregorian calendar lacks becomes 1 March. */
function toGregorian(ms: number): number {
  if (ms >= GREGORIAN_START_MS) return ms;
  const day = Math.floor(ms / DAY_MS);
  const sinceYearZero = day + JULIAN_DAYS_TO_1970;
  const year = Math.floor((4 * sinceYearZero + 3) / DAYS_IN_FOUR_YEARS);
  const dayOfYear = sinceYearZero - Math.floor((DAYS_IN_FOUR_YEARS * year) / 4);
  return new Date(0).setUTCFullYear(year, 2, 1 + dayOfYear) + (ms - day * DAY_MS);
}

function zoneOffsets(zone: string): (ms: number) => number {
  // Java also names a zone by its offset.
  if (/^(Z|(GMT|UTC?)?([+-].*)?)$/.test(zone)) return () => parseOffset(zone);
  const format = new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  return (ms) => parseOffset(format.format(ms));
}

function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d?)(?::?(\d\d))?(?::(\d\d))?$/.exec(text) ?? [];
  return (sign === '-' ? -1000 : 1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
}
