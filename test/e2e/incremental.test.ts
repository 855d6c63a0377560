import { rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, mr, resultFiles, resultLines, start, summaryOf, until } from '../support/mr.js';
import { traced, tracedJob, traceOf } from '../support/traced-job.js';

const RUN = 'run job.mjs in -o out --incremental';
const INPUTS = { 'in/b': 'x y\n', 'in/d': 'y\n' };

test('only the tasks that a change reaches run, and an output file that stays the same is not touched', async () => {
  const cwd = folder({ ...INPUTS, 'job.mjs': tracedJob(), 'other.mjs': tracedJob() });
  const out = join(cwd, 'out');
  utimesSync(join(cwd, 'in/d'), 1000, 1000);
  await traced(cwd, RUN);
  const [holdsX] = Object.entries(resultFiles(out)).find(([, text]) => text === 'x 1\n')!;
  const { ino } = statSync(join(out, holdsX));

  expect(await traced(cwd, RUN)).toMatchObject({ code: 0, mapped: [], reduced: 0 });
  expect(summaryOf(out).reusedTasks).toBe(6);

  writeFileSync(join(cwd, 'in/a'), 'y\n');
  // As `cp -p` would leave it.
  writeFileSync(join(cwd, 'in/d'), 'z\n');
  utimesSync(join(cwd, 'in/d'), 1000, 1000);
  expect((await traced(cwd, RUN)).mapped).toEqual(['in/a', 'in/d']);
  expect(resultLines(out).sort()).toEqual(['x 1', 'y 2', 'z 1']);
  expect(statSync(join(out, holdsX)).ino).toBe(ino);

  expect((await traced(cwd, RUN.replace('job', 'other'))).stderr).toMatch(/result of another plugin[^]*--overwrite/);
});

test('a task that read its index is not reused under another', async () => {
  const cwd = folder({ ...INPUTS, 'job.mjs': tracedJob({ map: 'emit(word, context.task.index)' }) });
  await traced(cwd, RUN);
  rmSync(join(cwd, 'in/b'));
  expect((await traced(cwd, RUN)).mapped).toEqual(['in/d']);
  expect(resultLines(join(cwd, 'out'))).toEqual(['y 0']);
});

test('pruning passes by what a running job uses', async () => {
  const cwd = folder({ ...INPUTS, 'job.mjs': tracedJob() });
  const job = start(RUN.split(' '), { cwd, env: { TRACE: 'trace', HOLD: 'reduce' } });
  await until(() => traceOf(cwd).includes('reduce'));
  expect((await mr(['cache', 'prune'], { cwd })).stderr).toContain('job (incremental) stays, as a running job uses it');
  writeFileSync(join(cwd, 'go'), '');
  expect((await job.exited).code).toBe(0);
  const pruned = JSON.parse((await mr(['cache', 'prune', 'job', '--json'], { cwd })).stdout);
  expect(pruned).toMatchObject({ removed: [{ kind: 'incremental', name: 'job' }], entries: [] });
});
