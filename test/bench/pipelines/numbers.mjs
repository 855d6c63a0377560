import { source } from 'millrace';

const SPLITS = 4;

/** The whole numbers below `count`. */
export const numbers = (count) =>
  source({
    splits: () => Array.from({ length: SPLITS }, (_, first) => first),
    *read(first) {
      for (let number = first; number < count; number += SPLITS) yield number;
    },
  });
