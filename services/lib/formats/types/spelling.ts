import type { InputOptions } from '../../job/format-options.js';

/** The options that say how values are written as text. */
export type Spelling = Pick<InputOptions, 'decimalMark' | 'thousandsMark' | 'dateFormat' | 'timeZone' | 'nulls'>;

export function spellingOf({ decimalMark, thousandsMark, dateFormat, timeZone, nulls }: Spelling): Spelling {
  return { decimalMark, thousandsMark, dateFormat, timeZone, nulls };
}

/** Why a value does not fit its type. It is returned, not thrown, and the caller adds the column and the value. */
export class Misfit {
  constructor(
    /** Follows "which", as in "is not a number". */
    readonly cause: string,
    /** Names the option that mends it. */
    readonly hint: string,
  ) {}
}

export const OTHERWISE_HINT =
  "If it stands for no value, list it in the input option nulls; to keep it as text, make the column a 'string' in types.";

/** A number as JSON spells it, where a double would lose some of its digits. */
export class Digits {
  constructor(readonly text: string) {}
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
