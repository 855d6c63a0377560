import { MillraceError } from '../lib/job/failure.js';
import { UNNAMED_INPUT } from '../lib/job/spec.js';
import type { JobOptions } from './options.js';

/** Matches the inputs that were given with those that the plugin reads. */
export function bindInputs(inputs: JobOptions['inputs'] = [], wanted: string[]): Record<string, readonly string[]> {
  const byName = Array.isArray(inputs) || typeof inputs === 'string' ? { [UNNAMED_INPUT]: inputs } : inputs;
  const lists = Object.entries(byName).map(([name, names]) => [name, [names].flat() as string[]] as const);
  const given = new Map(lists.filter(([, names]) => names.length > 0));
  const unnamed = given.get(UNNAMED_INPUT);
  if (unnamed && given.size === 1 && wanted.length === 1) return { [wanted[0]]: unnamed };

  if (wanted.length === 0 && given.size > 0) {
    throw new MillraceError('refused', 'the plugin names its own inputs, and takes none from the command', {
      hint: 'To read those of the command, leave out the paths: read.jsonl().',
    });
  }

  const hint = wanted.includes(UNNAMED_INPUT)
    ? 'List files, folders or globs after the plugin, or - for standard input.'
    : `Pass ${wanted.map((name) => `--input ${name}=PATH`).join(' ')}.`;
  const unknown = [...given.keys()].find((name) => !wanted.includes(name));
  if (unknown !== undefined) {
    const problem = unknown === UNNAMED_INPUT ? 'reads named inputs only' : `has no input named ${unknown}`;
    throw new MillraceError('refused', `the plugin ${problem}`, { hint });
  }
  return Object.fromEntries(
    wanted.map((name) => {
      const names = given.get(name);
      if (names) return [name, names];
      const problem = name === UNNAMED_INPUT ? 'no input was given' : `the input ${name} was not given`;
      throw new MillraceError('refused', problem, { hint });
    }),
  );
}
