// Makes a join's row from a row of each side, either of which may be missing.
import { changesAnything } from '../../lib/analysis/needs.js';
import { MillraceError } from '../../lib/job/failure.js';
import { setProperty } from '../../lib/records/value-decoder.js';
import { joinedName, rightNames } from '../planner/shapes.js';
import type { Pairing, Side } from '../steps.js';
import { fieldOf, type Row } from './code.js';
import { titleOf } from './flow.js';
import { isolator } from './isolate.js';
import type { StepContext } from './step-context.js';

export type Pair = (left: unknown, right: unknown) => unknown;

export function pairer(pairing: Pairing, task: StepContext): Pair {
  const pairAll = wholePairer(pairing, task);
  const pair = pairing.result === 'all' ? pairAll : fieldPairer(pairing, pairing.result, task, pairAll);
  if (!changesAnything({ ...pairing.need, changesRow: false })) return pair;
  // A row that matches many would otherwise lend the same nested values to all of them.
  const copy = isolator({ changesRow: true, changes: 'all' });
  return (left, right) => pair(copy(left), copy(right));
}

function fieldPairer(pairing: Pairing, result: readonly string[], task: StepContext, pairAll: Pair): Pair {
  const mayHave = (side: Side, name: string): boolean =>
    pairing.layouts[side] === 'all' || pairing.layouts[side].includes(name);
  const checks: string[] = [];
  const fields = result.map((name, place) => {
    const sources = [
      ...(mayHave('left', name) ? [fieldOf('left', name)] : []),
      ...rightNames(pairing, name).flatMap((field) => (mayHave('right', field) ? fieldOf('right', field) : [])),
    ];
    if (sources.length < 2) return [name, sources.at(0) ?? 'undefined'] as const;
    const [first, second] = [`first${place}`, `second${place}`];
    checks.push(`const ${first} = ${sources[0]}, ${second} = ${sources[1]};`);
    if (!pairing.shared.includes(name))
      checks.push(`if (${first} !== undefined && ${second} !== undefined) return pairAll(left, right);`);
    return [name, `${first} === undefined ? ${second} : ${first}`] as const;
  });
  const code = task.code();
  return code.compile(`(left, right) => { ${checks.join('\n')} ${code.rowOf(fields)} return made; }`, { pairAll });
}

function wholePairer(pairing: Pairing, { operator, attempt }: StepContext): Pair {
  const names = new Map<string, string>();
  const refuse = (name: string): never => {
    const message = `both sides of the ${titleOf(operator)} have the field "${name}", and it was read`;
    const hint = 'Pass a prefix for the right side, or rename or leave out the field on one side.';
    throw attempt.fail(new MillraceError('plugin-invalid', message, { hint }));
  };
  return (left, right) => {
    const made: Row = typeof left === 'object' ? { ...left } : {};
    if (typeof right !== 'object' || right === null) return made;
    for (const field of Object.keys(right)) {
      let name = names.get(field);
      if (name === undefined) names.set(field, (name = joinedName(pairing, field)));
      const value = (right as Row)[field];
      if (made[name] === undefined || !Object.hasOwn(made, name)) setProperty(made, name, value);
      else if (value !== undefined && !pairing.shared.includes(name)) {
        const set = (replacement: unknown): unknown =>
          Object.defineProperty(made, name, { value: replacement, writable: true });
        Object.defineProperty(made, name, { enumerable: true, configurable: true, get: () => refuse(name), set });
      }
    }
    return made;
  };
}
