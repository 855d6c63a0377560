// Dates that many rows hold, for code that is known to leave them alone.
import { DAY_MS } from '../../job/units.js';

/** Ninety years of days. */
const SLOTS = 32_768;

const toPrimitive = Date.prototype[Symbol.toPrimitive];
const OWN_CONVERSION: PropertyDescriptor = {
  value(this: Date, hint: string): number | string {
    return hint === 'number' ? this.getTime() : toPrimitive.call(this, hint);
  },
};

/** For `a < b`, V8 searches the prototype of each Date twice. A hidden method of the Date's own takes a third as long. */
function quickToCompare(date: Date): Date {
  return Object.defineProperty(date, Symbol.toPrimitive, OWN_CONVERSION);
}

/** Mostly gives the same Date for the same midnight. */
export function daySharer(): (ms: number) => Date {
  const times = new Float64Array(SLOTS).fill(NaN);
  const dates = new Array<Date>(SLOTS);
  return (ms) => {
    const slot = (ms / DAY_MS) & (SLOTS - 1);
    if (times[slot] !== ms) dates[slot] = quickToCompare(new Date((times[slot] = ms)));
    return dates[slot];
  };
}
