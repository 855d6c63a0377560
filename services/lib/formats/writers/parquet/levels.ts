// Dremel's levels, which say where a leaf's values lie among the lists and nulls above them.

/** A slot for each value at some depth of the schema, and for each null or empty list above it. */
export interface Levels {
  slots: number;
  /** A slot holds a value if its definition level is this. Either array is empty while its maximum is 0. */
  maxDefinition: number;
  maxRepetition: number;
  definition: Uint8Array;
  repetition: Uint8Array;
}

const NONE = new Uint8Array(0);

export function rowLevels(rows: number): Levels {
  return { slots: rows, maxDefinition: 0, maxRepetition: 0, definition: NONE, repetition: NONE };
}

/** Goes into a column that may be null. It has an entry for each slot that holds a value, and `nulls` numbers some. */
export function intoOptional(outer: Levels, entries: number, nulls: readonly number[]): Levels {
  const { slots, maxDefinition } = outer;
  const present = new Uint8Array(entries).fill(1);
  for (const entry of nulls) present[entry] = 0;
  if (maxDefinition === 0) return { ...outer, maxDefinition: 1, definition: present };
  const definition = new Uint8Array(outer.definition);
  for (let slot = 0, next = 0; slot < slots; slot++) {
    if (definition[slot] === maxDefinition) definition[slot] += present[next++];
  }
  return { ...outer, maxDefinition: maxDefinition + 1, definition };
}

/** Goes into lists, whose `lengths` are given for each slot that holds one. */
export function intoLists(outer: Levels, lengths: readonly number[]): Levels {
  const slots = lengths.reduce((sum, length) => sum + Math.max(0, length - 1), outer.slots);
  const [maxDefinition, maxRepetition] = [outer.maxDefinition + 1, outer.maxRepetition + 1];
  const definition = new Uint8Array(slots).fill(maxDefinition);
  const repetition = new Uint8Array(slots).fill(maxRepetition);
  for (let from = 0, to = 0, next = 0; from < outer.slots; from++) {
    const length = outer.definition[from] === outer.maxDefinition ? lengths[next++] : 0;
    repetition[to] = outer.maxRepetition === 0 ? 0 : outer.repetition[from];
    if (length === 0) definition[to] = outer.definition[from];
    to += Math.max(1, length);
  }
  return { slots, maxDefinition, maxRepetition, definition, repetition };
}
