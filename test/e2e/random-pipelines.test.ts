// Random pipelines on real workers, against plain arrays. PIPELINE_SEEDS=1-500 chooses other seeds.
import { join } from 'node:path';
import * as api from 'millrace';
import { drawPipeline } from '../fixtures/random-pipelines/draw.mjs';
import { canonical } from '../fixtures/random-pipelines/plain.mjs';
import { folder, mr, ROOT } from '../support/mr.js';
import { rowsIn } from '../support/pipelines.js';

const SEEDS_PER_JOB = 15;
const fixture = (name) => join(ROOT, 'test/fixtures/random-pipelines', name);
const [first, last = first] = (process.env.PIPELINE_SEEDS ?? '1-45').split('-').map(Number);
const SETTINGS = ['--memory 1MiB --split-size 40KiB', '--memory 1MiB -r 3', ''];

const jobs = [];
for (let seed = first; seed <= last; seed += SEEDS_PER_JOB) {
  const flags = SETTINGS[Math.floor((seed - 1) / SEEDS_PER_JOB) % SETTINGS.length];
  jobs.push([seed, Math.min(last, seed + SEEDS_PER_JOB - 1), flags]);
}

test.each(jobs)('seeds %d to %d give the rows of plain arrays, with "%s"', async (from, to, flags) => {
  const cwd = join(folder(), 'tables');
  const written = await mr(['run', fixture('tables.mjs'), '-o', cwd], { cwd: folder() });
  expect(written).toMatchObject({ code: 0 });
  const seeds = Array.from({ length: to - from + 1 }, (_, place) => from + place);
  const output = join(folder(), 'out');
  const args = ['run', fixture('plugin.mjs'), '--param', `seeds=${JSON.stringify(seeds)}`, '-o', output];
  const { code, stderr } = await mr([...args, ...flags.split(' ').filter(Boolean)], { cwd });
  expect(code === 0 ? '' : stderr.slice(-2000)).toBe('');

  for (const seed of seeds) {
    for (const [place, { rows, isOrdered, story }] of drawPipeline(seed, api).entries()) {
      const [found, wanted] = [rowsIn(join(output, `${seed}-${place}`)), rows].map((all) => {
        const lines = all.map((row) => canonical(row).replace(/x{899}/g, '…'));
        return isOrdered ? lines : lines.sort();
      });
      const at = wanted.findIndex((line, index) => line !== found[index]);
      const describe = (lines) => ({ seed, story, rows: lines.length, difference: lines[at] });
      expect(describe(found)).toEqual(describe(wanted));
    }
  }
});
