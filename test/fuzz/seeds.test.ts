import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const RUN = fileURLToPath(new URL('run.mjs', import.meta.url));

test('the readers agree with the obvious ones on 1,000 seeds of damaged input', () => {
  const { stdout } = spawnSync(process.execPath, [RUN, '1', '1000'], { encoding: 'utf8', timeout: 110_000 });
  const { seeds, failures, tally } = JSON.parse(stdout);
  expect(failures).toEqual([]);
  expect(seeds).toBe(1000);
  expect(Object.keys(tally).filter((outcome) => tally[outcome] >= 20)).toEqual([
    ...['csv: bad', 'csv: good', 'csv: refused'],
    ...['json: bad', 'json: good', 'json: refused'],
    ...['jsonl: bad', 'jsonl: good'],
    ...['parquet: good', 'parquet: refused'],
  ]);
});
