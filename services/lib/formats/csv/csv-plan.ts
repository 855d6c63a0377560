import { parseColumns } from '../../job/column-types.js';
import { isShareable } from '../../job/demand.js';
import type { InputFile } from '../../job/spec.js';
import { suggest } from '../../job/suggest.js';
import { unreadable } from '../byte-ranges.js';
import type { ReadOptions } from '../format.js';
import { cachedPlan, nodeFor, readyTags, RowCode, type RowPlan, type TapeReader } from '../scan/row-code.js';
import type { PlanNode } from '../scan/scanner.js';
import { CELL_END, CELL_START, CELL_TAG, QUOTED } from '../scan/tape.js';
import { textConverter } from '../types/convert.js';
import { spellingOf } from '../types/spelling.js';
import { cellReader } from './dialect.js';
import { type CsvLayout, LAYOUT_HINT } from './layout.js';

/** The cells to take from each row, and how to make an object of them. */
export function csvPlan(layout: CsvLayout, options: ReadOptions, file: InputFile): RowPlan {
  const { types = {}, demand, supplied } = options;
  const names = fieldNames(layout.names);
  const unknown = Object.keys(types).find((name) => !names.includes(name) && !supplied?.has(name));
  if (unknown !== undefined && names.length > 0) {
    const lacking = options.columns ? 'columns lacks' : 'its header lacks';
    const known = new Set(names.map((name) => name.toLowerCase()));
    const mayBeTitle = !options.columns && !Object.keys(types).some((name) => known.has(name.toLowerCase()));
    const hint = `${suggest(unknown, names)}${mayBeTitle ? ` ${LAYOUT_HINT}` : ''}`;
    throw unreadable(file, `types has the column "${unknown}", which ${lacking}`, hint);
  }
  const basis = ['csv', layout.names, layout.dialect, types, spellingOf(options), demand?.fields, demand?.shareable];
  return cachedPlan(basis, () => compile(layout, names, options));
}

/**
 * A column with no name among named ones, such as a data frame's index, is called by its position. Nameless columns at
 * the end must be empty, as a title is saved that way too.
 */
function fieldNames(header: readonly string[]): string[] {
  return header.slice(0, header.findLastIndex((name) => name !== '') + 1).map((name, index) => {
    if (name !== '') return name;
    let spare = `column${index + 1}`;
    while (header.includes(spare)) spare += '_';
    return spare;
  });
}

function compile(layout: CsvLayout, names: string[], options: ReadOptions): RowPlan {
  const { fields: wanted = 'all' } = options.demand ?? {};
  const typed = new Map(parseColumns(options.types ?? {}).map(({ name, type }) => [name, type]));
  const readText = cellReader(layout.dialect);
  const code = new RowCode();
  const nodes: PlanNode[] = [];
  const fields: { name: string; value: string }[] = [];
  let nameless = '';
  names.forEach((name, column) => {
    if (wanted !== 'all' && !wanted.has(name)) return;
    const type = typed.get(name);
    const node = { ...nodeFor(type, options), column };
    const index = nodes.push(node) - 1;
    const convert = type && textConverter({ name, type }, options);
    const read: TapeReader = convert
      ? (scanner, cell) => convert(readText(scanner, cell), (scanner.words[cell + CELL_TAG] & QUOTED) !== 0)
      : readText;
    const value = code.value(
      { index, type, isShareable: isShareable(options.demand, name), read },
      readyTags(node.kind),
    );
    if (type || layout.names[column] !== '') fields.push({ name, value });
    else
      nameless += `if (${code.word(index, CELL_START)} < ${code.word(index, CELL_END)}) ${code.assignment(name, value)}`;
  });
  return { nodes, makeRow: code.compile(`let row = ${code.literal(fields)}; ${nameless} return row;`) };
}
