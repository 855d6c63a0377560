// A job that notes each task that really runs, and that can be made to fail or to wait.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { mr, type StartOptions } from './mr.js';

/** Counts words. `map` and `fields` replace or add to its own. `TRIP` names a task that fails, and `HOLD` one that waits. */
export const tracedJob = ({ imports = '', map = 'emit(word, 1)', fields = '' } = {}) => `${imports}
  import { appendFileSync, existsSync } from 'node:fs';
  export default {
    async setup({ stage, file }) {
      const task = stage === 'map' ? file : stage;
      appendFileSync(process.env.TRACE, task + '\\n');
      if (task === process.env.TRIP) throw new Error('tripped');
      while (task === process.env.HOLD && !existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
    },
    map(line, context) { const { emit, params, files } = context; for (const word of line.split(' ')) ${map}; },
    combine: (a, b) => a + b,
    ${fields}
  };`;

export const traceOf = (cwd: string) => {
  const path = join(cwd, 'trace');
  return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
};

/** Also gives the files that were mapped, and the number of reduce tasks that ran. */
export async function traced(cwd: string, command: string, env: StartOptions['env'] = {}) {
  rmSync(join(cwd, 'trace'), { force: true });
  const ended = await mr(command.split(' '), { cwd, env: { TRACE: join(cwd, 'trace'), ...env } });
  const mapped = traceOf(cwd).filter((task) => task !== 'reduce');
  return { ...ended, mapped: mapped.sort(), reduced: traceOf(cwd).length - mapped.length };
}
