// A broadcast join: one side is a table in memory, and the other's rows look up their matches as they stream past.
import type { RowStep } from '../steps.js';
import { addsRightFields } from '../planner/shapes.js';
import { type Block, Column, joinBlocks } from './blocks.js';
import { KeyTable, NO_SLOT } from './key-table.js';
import { pairer } from './pairing.js';
import type { Push, StepContext } from './step-context.js';
import { broadcastRecords, columnCount, storedRow } from './stored-rows.js';

type Probe = RowStep & { kind: 'probe' };

interface HeldSide {
  columns: Column[];
  keys: KeyTable;
  /** By slot, the first row with that key; and by row, the next. `NO_SLOT` ends the list. */
  firstRows: Int32Array;
  nextRows: Int32Array;
  /** For each part of the key, a bit for each number that it has, by the number's lowest bits. */
  numbers: Int32Array[];
}

/** With so many, few strangers share a key's bit, while ids that come in order stay in the processor's cache. */
const BITS_PER_KEY = 64;
const MAX_WORDS = 2 ** 20;
/** V8 optimises a function that is called often once, and a long loop again each time that it is entered. */
const ROWS_PER_CALL = 256;

export async function probe(step: Probe, task: StepContext, next: Push): Promise<Push> {
  const { how, held, width, layouts } = step;
  const { columns, keys, firstRows, nextRows, numbers } = await task.shared(() => loadSide(step, task));
  const code = task.code();
  const setCodes = Array.from({ length: width }, (_, part) => `codes[${part}] = keys.codeOf(key[${part}]);`).join('');
  const find = width === 1 ? 'slot = keys.findOne(keys.codeOf(key));' : `${setCodes} slot = keys.find();`;
  const matches = `
    for (let at = firstRows[slot]; at !== ${NO_SLOT}; at = nextRows[at]) {
      ${storedRow(code, layouts[held], columns, true)}
      next(${held === 'left' ? 'pair(made, row)' : 'pair(row, made)'});
    }`;
  const ifMatched = addsRightFields(step) ? matches : how === 'semi' ? 'next(row);' : '';
  const ifNot = how === 'anti' ? 'next(row);' : how === 'left' ? 'next(pair(row, undefined));' : '';
  const push = code.compile<Push>(
    `(row, key) => {
      let slot = ${NO_SLOT};
      if (key !== null) { ${find} }
      if (slot === ${NO_SLOT}) { ${ifNot} } else { ${ifMatched} }
    }`,
    { keys, codes: keys.codes, firstRows, nextRows, pair: pairer(step, task), next },
  );
  if (ifNot === '') push.mayMatch = numbers.map((words) => (part) => hasBit(words, part));
  return push;
}

async function loadSide({ from, held, width, layouts }: Probe, task: StepContext): Promise<HeldSide> {
  const count = columnCount(layouts[held], width);
  const block = joinBlocks(await broadcastRecords<Block>(from, task), count);
  const [rows] = block;
  const columns = Array.from({ length: count }, (_, place) => new Column().show(block, place));
  const words = Math.min(MAX_WORDS, 2 ** Math.ceil(Math.log2(1 + (rows * BITS_PER_KEY) / 32)));
  const side = {
    columns,
    keys: new KeyTable(width, rows),
    firstRows: new Int32Array(rows).fill(NO_SLOT),
    nextRows: new Int32Array(rows),
    numbers: Array.from({ length: width }, () => new Int32Array(words)),
  };
  // Backwards, so that each list is in input order.
  for (let end = rows; end > 0; end -= ROWS_PER_CALL) index(side, Math.max(0, end - ROWS_PER_CALL), end);
  return side;
}

function index({ columns, keys, firstRows, nextRows, numbers }: HeldSide, start: number, end: number): void {
  for (let row = end - 1; row >= start; row--) {
    for (let part = 0; part < keys.width; part++) {
      const value = columns[part].get(row);
      if (typeof value === 'number') numbers[part][(value >>> 5) & (numbers[part].length - 1)] |= 1 << value;
      keys.codes[part] = keys.intern(value);
    }
    const slot = keys.add();
    nextRows[row] = firstRows[slot];
    firstRows[slot] = row;
  }
}

function hasBit(words: Int32Array, value: number): boolean {
  return (words[(value >>> 5) & (words.length - 1)] & (1 << value)) !== 0;
}
