// The steps that turn a row into none, one or several, with no waiting.
import { DAY_MS } from '../../lib/job/units.js';
import { preview } from '../../lib/job/field-checks.js';
import { setProperty } from '../../lib/records/value-decoder.js';
import { type CodeRef, hasNoEffect, type Named } from '../operators.js';
import { oldNames } from '../planner/input-needs.js';
import type { RowStep } from '../steps.js';
import { type Code, fieldOf, IS_RECORD, type Row } from './code.js';
import { promiseRefusal } from './flow.js';
import { hashText, mix } from './keys.js';
import type { Push, StepContext } from './step-context.js';

type StepOf<Kind> = RowStep & { kind: Kind };

const REMEMBERED_DAYS = 4096;

const SKIP_ROW = 'catch (thrown) { return flow.bad(operator, thrown, row); }';

/** `body` may use `row` and `next`. */
function pushOf(code: Code, next: Push, body: string, named: Record<string, unknown> = {}): Push {
  return code.compile(`(row, key) => { meter.rows++; ${body} }`, { next, promiseRefusal, ...named });
}

function refusePromise(value: string): string {
  return `if (typeof ${value} === 'object' && typeof ${value}?.then === 'function') throw promiseRefusal(operator, ${value});`;
}

function resultOf(code: Code, call: CodeRef): string {
  return `let result; try { result = ${code.call(call, 'row', 'context')}; } ${SKIP_ROW} ${refusePromise('result')}`;
}

export function pass(_: unknown, task: StepContext, next: Push): Push {
  return pushOf(task.code(), next, 'next(row, key);');
}

export function map(step: { code: CodeRef }, task: StepContext, next: Push): Push {
  const code = task.code();
  return pushOf(code, next, `${resultOf(code, step.code)} next(result);`);
}

export function filter(step: { code: CodeRef }, task: StepContext, next: Push): Push {
  const code = task.code();
  const [field, ...others] =
    hasNoEffect(step.code) && step.code.use!.fields !== 'all' ? Object.keys(step.code.use!.fields) : [];
  if (field === undefined || others.length > 0)
    return pushOf(code, next, `${resultOf(code, step.code)} if (result) next(row);`);
  // Comparing Dates is slow, and a pure function of one field says the same of the same day.
  const body = `const value = ${fieldOf('row', field)};
    const time = value instanceof Date ? value.getTime() : NaN;
    const slot = (time / ${DAY_MS}) & ${REMEMBERED_DAYS - 1};
    if (times[slot] !== time) {
      ${resultOf(code, step.code)}
      times[slot] = time;
      verdicts[slot] = result ? 1 : 0;
    }
    if (verdicts[slot] === 1) next(row);`;
  return pushOf(code, next, body, {
    times: new Float64Array(REMEMBERED_DAYS).fill(NaN),
    verdicts: new Uint8Array(REMEMBERED_DAYS),
  });
}

export function flatMap(step: { code: CodeRef }, task: StepContext, next: Push): Push {
  const code = task.code();
  // A row that may be skipped must give nothing until it has given all.
  const gather = task.flow.skipsBadRows ? 'if (!Array.isArray(result)) result = [...itemsOf(result)];' : '';
  const body = `${resultOf(code, step.code)}
    let items;
    try { ${gather} if (!Array.isArray(result)) items = itemsOf(result)[Symbol.iterator](); } ${SKIP_ROW}
    if (items === undefined) {
      for (let place = 0; place < result.length; place++) next(result[place]);
      return;
    }
    while (isWanted()) {
      let item;
      try { item = items.next(); } ${SKIP_ROW}
      if (item.done) return;
      tick();
      next(item.value);
    }
    items.return?.();`;
  return pushOf(code, next, body, { itemsOf, isWanted: task.isWanted, tick: task.attempt.task.board.tick });
}

/** A string is refused, since its characters are hardly ever what was meant. */
export function itemsOf(result: unknown): Iterable<unknown> {
  if (typeof result === 'object' && result !== null && Symbol.iterator in result) return result as Iterable<unknown>;
  const advice = Symbol.asyncIterator in Object(result) ? '. To wait, use mapAsync' : '';
  throw new TypeError(`the function must return an array or another iterable, not ${preview(result)}${advice}`);
}

export function extend({ fields, layout }: StepOf<'extend'>, task: StepContext, next: Push): Push {
  const code = task.code();
  const values = new Map(fields.map(([name], place) => [name, `value${place}`]));
  const calls = fields.map(([name, call]) => `${values.get(name)} = ${code.call(call, 'row', 'context')};`);
  const made =
    layout === 'all'
      ? `const made = { ...row, ${[...values].map(([name, value]) => `[${JSON.stringify(name)}]: ${value}`).join()} };`
      : code.rowOf(layout.map((name) => [name, values.get(name) ?? fieldOf('row', name)]));
  const body = `${[...values.values()].map((value) => `let ${value};`).join('')}
    try { if (!(${IS_RECORD})) refuseRow(row); ${calls.join('\n')} } ${SKIP_ROW}
    ${[...values.values()].map(refusePromise).join('\n')}
    ${made} next(made);`;
  return pushOf(code, next, body, { refuseRow });
}

export function rename({ names, layout }: StepOf<'rename'>, task: StepContext, next: Push): Push {
  const source = (name: string): string => oldNames(names, name).map((old) => fieldOf('row', old))[0] ?? 'undefined';
  const code = task.code();
  const made = layout === 'all' ? 'const made = renamed(row);' : code.rowOf(layout.map((name) => [name, source(name)]));
  const body = `try { if (!(${IS_RECORD})) refuseRow(row); } ${SKIP_ROW} ${made} next(made);`;
  return pushOf(code, next, body, { refuseRow, renamed: renamer(names) });
}

function renamer(pairs: Named<string>): (row: Row) => Row {
  const names = new Map(pairs);
  const taken = new Set(names.values());
  return (row) => {
    const made: Row = {};
    for (const field of Object.keys(row)) {
      if (names.has(field) || !taken.has(field)) setProperty(made, names.get(field) ?? field, row[field]);
    }
    return made;
  };
}

export function select({ fields }: StepOf<'select'>, task: StepContext, next: Push): Push {
  const code = task.code();
  const made = code.rowOf(fields.map((name) => [name, fieldOf('row', name)]));
  return pushOf(code, next, `try { if (!(${IS_RECORD})) refuseRow(row); } ${SKIP_ROW} ${made} next(made);`, {
    refuseRow,
  });
}

function refuseRow(row: unknown): never {
  throw new TypeError(`the row is ${preview(row)}, and only an object has fields`);
}

/** A row's luck follows from its record's place in the input, and so not from how the input was cut. */
export function sample({ fraction, seed }: StepOf<'sample'>, { flow, meter }: StepContext, next: Push): Push {
  const salt = hashText(String(seed));
  let [position, rowOfRecord] = [NaN, 0];
  return (row) => {
    meter.rows++;
    const now = flow.position;
    rowOfRecord = now === position ? rowOfRecord + 1 : 0;
    position = now;
    const luck = mix(mix(mix(salt ^ now) ^ (now / 2 ** 32)) + rowOfRecord) >>> 0;
    if (luck < fraction * 2 ** 32) next(row);
  };
}

export function take({ count }: StepOf<'take'>, task: StepContext, next: Push): Push {
  if (count === 0) task.satisfied();
  return (row) => {
    if (++task.meter.rows <= count) next(row);
    if (task.meter.rows === count) task.satisfied();
  };
}
