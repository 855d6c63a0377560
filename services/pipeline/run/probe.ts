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
}

export async function probe(step: Probe, task: StepContext, next: Push): Promise<Push> {
  const { how, held, width, layouts } = step;
  const { columns, keys, firstRows, nextRows } = await task.shared(() => loadSide(step, task));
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
  return code.compile(
    `(row, key) => {
      let slot = ${NO_SLOT};
      if (key !== null) { ${find} }
      if (slot === ${NO_SLOT}) { ${ifNot} } else { ${ifMatched} }
    }`,
    { keys, codes: keys.codes, firstRows, nextRows, pair: pairer(step, task), next },
  );
}

async function loadSide({ from, held, width, layouts }: Probe, task: StepContext): Promise<HeldSide> {
  const count = columnCount(layouts[held], width);
  const block = joinBlocks(await broadcastRecords<Block>(from, task), count);
  const [rows] = block;
  const columns = Array.from({ length: count }, (_, place) => new Column().show(block, place));
  const keys = new KeyTable(width, rows);
  const firstRows = new Int32Array(rows).fill(NO_SLOT);
  const nextRows = new Int32Array(rows);
  // Backwards, so that each list is in input order.
  for (let row = rows - 1; row >= 0; row--) {
    for (let part = 0; part < width; part++) keys.codes[part] = keys.intern(columns[part].get(row));
    const slot = keys.add();
    nextRows[row] = firstRows[slot];
    firstRows[slot] = row;
  }
  return { columns, keys, firstRows, nextRows };
}
