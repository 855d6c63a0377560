import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, mr, resultLines } from '../support/mr.js';
import { traced, tracedJob } from '../support/traced-job.js';

const RUN = 'run job.mjs in --slots 1 --max-attempts 1';
const FILES = {
  'in/a': 'x y\n',
  'in/b': 'y\n',
  'in/c': 'z y\n',
  'job.mjs': tracedJob({ fields: 'filePerTask: true' }),
};

test('a failed job goes on from its finished tasks, redoes one that was damaged, and then leaves nothing', async () => {
  const cwd = folder(FILES);
  const failed = await traced(cwd, `${RUN} -o out`, { TRIP: 'in/c' });
  expect(failed.stderr).toMatch(/Kept 2 finished tasks in .*\.millrace: the same command goes on/);
  expect(existsSync(join(cwd, 'out'))).toBe(false);
  expect((await mr(['cache'], { cwd })).stdout).toMatch(/^kept +job +[\d.]+ KiB /m);

  expect(await traced(cwd, `${RUN} -o out`, { TRIP: 'reduce' })).toMatchObject({ code: 1, mapped: ['in/c'] });
  const kept = join(cwd, '.millrace/v1/kept');
  const [segment] = readdirSync(kept, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.segment'),
  );
  writeFileSync(join(kept, segment), 'torn');

  const resumed = await traced(cwd, `${RUN} -o out`);
  expect(resumed.stderr).toContain('resuming from the failed run, with 3 tasks already done');
  expect(resumed.mapped).toHaveLength(1);
  expect(resultLines(join(cwd, 'out'))).toEqual(['x 1', 'y 3', 'z 1']);
  expect(readdirSync(kept)).toEqual([]);
});

test('a job with no -o goes on too, but not with --fresh or another input', async () => {
  const cwd = folder(FILES);
  const trip = { TRIP: 'in/c' };
  await traced(cwd, RUN, trip);
  expect((await traced(cwd, `${RUN} --fresh`, trip)).mapped).toHaveLength(3);
  writeFileSync(join(cwd, 'in/a'), 'w w\n');
  expect((await traced(cwd, RUN, trip)).mapped).toHaveLength(3);
  expect(await traced(cwd, RUN)).toMatchObject({ mapped: ['in/c'], stdout: 'w 2\ny 2\nz 1\n' });
});

test('a default cache that cannot be written fails only a job that asks for it', async () => {
  const cwd = folder({ ...FILES, '.millrace': 'a file' });
  const { stderr } = await traced(cwd, RUN, { TRIP: 'in/c' });
  expect(stderr).toMatch(/warning: cannot keep the job's finished tasks[^]*Error: tripped\n/);
  expect(await traced(cwd, RUN)).toMatchObject({ code: 0, stderr: expect.not.stringContaining('warning') });
  expect(await traced(cwd, `${RUN} --incremental`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot write to the cache'),
  });
});
