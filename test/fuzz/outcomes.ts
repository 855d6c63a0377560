import { inspect, isDeepStrictEqual } from 'node:util';
import { BadRecord } from '../../services/lib/formats/format.js';
import { read } from '../unit/formats/in-memory.js';
import type { Dice } from './dice.js';

/** A record's line, and its value unless it is bad. */
export type Outcome = [line: number, value: unknown] | [line: number];

export function outcomeOf(line: number, make: () => unknown): Outcome {
  try {
    return [line, make()];
  } catch (error) {
    if (error instanceof BadRecord || error instanceof SyntaxError) return [line];
    throw error;
  }
}

/** Reads a file in splits and reads of any size. Undefined if it is refused as a whole, in the proper way. */
export async function readAnyhow(dice: Dice, file: Buffer, options): Promise<Outcome[] | undefined> {
  const splitBytes = dice.oneIn(2) ? Infinity : 1 + (file.length >> 2) + dice.below(file.length + 1);
  const readBytes = dice.oneIn(2) ? undefined : 2 * (8 + (file.length >> 5) + dice.below(100));
  try {
    const records = await read(file, options, { splitBytes, readBytes, located: true });
    return records.map((record) => (Array.isArray(record) ? (record as Outcome) : [record.at]));
  } catch (error) {
    if (['bad-record', 'limit-exceeded'].includes(error.failure?.code)) return undefined;
    throw error;
  }
}

/** Gives the words for the tally. */
export function compare(found: Outcome[] | undefined, expected: Outcome[] | undefined, input: object): string[] {
  if (isDeepStrictEqual(found, expected)) return tallyOf(found);
  const index = found?.findIndex((outcome, at) => !isDeepStrictEqual(outcome, expected?.[at])) ?? 0;
  const [ours, obvious] = [found, expected].map((outcomes) => outcomes?.slice(index, index + 1 || undefined));
  throw new Error(inspect({ ours, obvious, ...input }, { depth: null, breakLength: Infinity, maxStringLength: 2000 }));
}

export function tallyOf(outcomes: Outcome[] | undefined): string[] {
  return outcomes?.map(({ length }) => (length === 1 ? 'bad' : 'good')) ?? ['refused'];
}
