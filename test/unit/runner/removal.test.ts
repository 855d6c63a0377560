import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { definitionOf } from '../../../services/runner/load-plugin.js';
import { folder, until } from '../../support/mr.js';
import { runInProcess, specOf } from './in-process.js';

test('while a step repeats, only the rows of the round before are kept', async () => {
  const location = join(folder(), 'out');
  const storedRows = () =>
    readdirSync(join(location, '.mr-staging'), { recursive: true }).filter((name) => /^files-\w+\/./.test(name));
  const kept = [];
  const step = {
    async map(_, { emit, count, task }) {
      // Spent rows go while the next round starts.
      await until(() => storedRows().length <= 1);
      kept.push(...storedRows());
      emit('round', task.round);
      if (task.round < 4) count('again');
    },
    reducers: 1,
    repeat: { while: 'again', max: 5 },
  };
  const spec = await specOf({ a: 'x' }, { maxAttempts: 1 });
  const job = definitionOf({ default: { steps: [step] } });
  const { outputs } = await runInProcess(job, { ...spec, output: { ...spec.output, location } });
  expect(String(outputs[0].contents)).toBe('round 4\n');
  expect(new Set(kept).size).toBe(4);
});
