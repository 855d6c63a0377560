import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { folder, mr, resultFiles, resultLines, start, summaryOf, until } from '../support/mr.js';
import { outputOf, runJob } from '../support/plugin-run.js';
import { isGone } from '../support/processes.js';

test('groupBy, order, partition, setup, teardown, concurrency, params, side files and output work together', async () => {
  const fields = `
    input: { format: 'csv' },
    setup: async ({ files }) => (await import('node:fs')).readFileSync(files.banned, 'utf8'),
    teardown: ({ count, stage }) => count(stage),
    concurrency: 3,
    backups: false,
    async map({ user, score }, { emit, state, file }) { if (user !== state) emit([user, Number(score)], file + score); },
    groupBy: 1,
    order: ['asc', 'desc'],
    reducers: 2,
    partition: ([user]) => (user === 'ada' ? 1 : 0),
    reduce: ([user], values, { write, params }) => write({ best: [...values].join(params.by), user }, 'top/' + user),
    output: { format: 'csv', compression: 'gzip', columns: ['user', 'best'] }`;
  const files = { a: 'user,score\nada,2\nbo,5\neve,9\n', b: 'user,score\nada,10\n', list: 'eve' };
  const out = await outputOf(fields, files, 'a b --param by=> --file banned=list -r 7');
  const { outputs, counters } = summaryOf(out);
  expect(outputs.map(({ name }) => [name, `${gunzipSync(readFileSync(join(out, name)))}`])).toEqual([
    ['top/bo/mr-out-0.csv.gz', 'user,best\nbo,a5\n'],
    ['top/ada/mr-out-1.csv.gz', 'user,best\nada,b10>a2\n'],
  ]);
  expect(counters).toEqual({ map: 1, reduce: 2 });
});

test('named inputs, a join, combine, repeat and range partitions give the sequential bytes however they are run', async () => {
  const fields = `
    inputs: { numbers: 'lines', names: 'jsonl' },
    output: 'jsonl',
    reducers: 3,
    steps: [
      { name: 'sums', map: { numbers: (n, { emit }) => emit(n % 5, Number(n)) }, combine: (a, b) => a + b },
      {
        map: { names: ({ id, name }, { emit }) => emit(id, name), sums: ({ key, value }, { emit }) => emit(key, value) },
        reduce: (_, [name, sum], { emit }) => emit(name, sum),
      },
      {
        map({ key, value }, { emit, count }) {
          if (value >= 100) count('large');
          emit(key, value >= 100 ? Math.floor(value / 10) : value);
        },
        partition: 'range',
        repeat: { while: 'large', max: 5 },
      },
    ]`;
  const files = {
    numbers: Array.from({ length: 50 }, (_, n) => n).join('\n'),
    names: ['e', 'd', 'c', 'b', 'a'].map((name, id) => JSON.stringify({ id, name })).join('\n'),
  };
  const inputs = '--input numbers=numbers --input names=names';
  const { cwd, out, stderr } = await runJob(fields, files, `${inputs} --slots 1`);
  expect(existsSync(out) ? resultLines(out).map((line) => Object.values(JSON.parse(line)).join('')) : stderr).toEqual([
    'a26',
    'b25',
    'c24',
    'd23',
    'e22',
  ]);
  for (const [output, command] of [
    ['small', 'run --slots 3 --split-size 40 --memory 1MiB'],
    ['reference', 'sequential'],
  ]) {
    expect(await mr(`${command} job.mjs ${inputs} -o ${output}`.split(' '), { cwd })).toMatchObject({ code: 0 });
    expect(resultFiles(join(cwd, output))).toEqual(resultFiles(out));
    expect(summaryOf(join(cwd, output)).counters).toEqual({ large: 5 });
  }
});

test('a map-only job writes a file per task in input order, and saves the records that it skips', async () => {
  const fields = `input: 'jsonl', reducers: 0, map(n, { write }) { write('n' + n); if (n === 3) throw new Error('3'); }`;
  const out = await outputOf(fields, { in: '4\n{\n3\n1\n' }, 'in --split-size 4 --max-bad-records 2');
  expect(resultFiles(out)).toEqual({ 'mr-out-0': 'n4\n', 'mr-out-1': 'n1\n' });
  const { count, files } = summaryOf(out).badRecords;
  const saved = files.map(({ name }) => JSON.parse(readFileSync(join(out, name), 'utf8')));
  expect({ count, saved }).toMatchObject({
    count: 2,
    saved: [
      { file: 'in', line: 2, text: '{' },
      { file: 'in', line: 3, text: '3', error: 'Error: 3' },
    ],
  });
});

test("an error shows the file, the line, and the user's own TypeScript and nothing else", async () => {
  const cwd = folder({
    'logs/a.txt': 'one\ntwo\nbad\n',
    'jobs/helper.ts': 'export function check(line: string): void {\n  if (line === "bad") JSON.parse(line).id;\n}',
    'jobs/job.ts': `import { defineJob } from 'millrace';
import { check } from './helper.js';
export default defineJob({
  map(line) {
    check(line);
  },
});`,
  });
  const { code, stderr } = await mr('run jobs/job.ts logs --split-size 4 --max-attempts 1 -o out'.split(' '), { cwd });
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /error: map failed on logs\/a.txt, line 3.*\n {2}SyntaxError: .*\n.*\n.*\n.*--max-bad-records/,
  );
  expect(stderr.slice(stderr.indexOf('error: ')).match(/at .*:\d+\)?$/gm)).toEqual([
    'at check (jobs/helper.ts:2:28)',
    'at map (jobs/job.ts:5:5)',
  ]);
});

test.each([
  ['map() {}, reducrs: 2', '', 2, /"reducrs" is not a field\n.*Did you mean "reducers"/],
  [`input: 'jsonl', map() {}`, ' --split-size 2 --max-bad-records 1', 1, /bad records/],
  [`map: (_, { count }) => { for (let n = 0; ; n++) count('c' + n); }`, '', 1, /more than 1,000 counters/],
  [`reducers: 0, map: (line, { write }) => write(line, '../' + line)`, ' --max-attempts 1', 1, /outside the output/],
])('{ %s }%s exits with %d and leaves nothing', async (fields, flags, exitCode, message) => {
  const { code, stderr, cwd } = await runJob(fields, { in: 'x\ny\n' }, `in${flags}`);
  expect({ code, stderr }).toEqual({ code: exitCode, stderr: expect.stringMatching(message) });
  expect(
    readdirSync(cwd, { recursive: true }).filter((name) => name !== 'out' && !name.startsWith('.millrace')),
  ).toEqual(['in', 'job.mjs']);
});

test('a blocked plugin, and what it spawned, die with a parent that is killed', async () => {
  const cwd = folder({
    in: 'x',
    'job.mjs': `
      import { spawn } from 'node:child_process';
      import { renameSync, writeFileSync } from 'node:fs';
      export default { map() {
        writeFileSync('draft', process.pid + ' ' + spawn('sleep', ['600']).pid);
        renameSync('draft', 'pids');
        for (;;);
      } };`,
  });
  const run = start(['run', 'job.mjs', 'in', '--slots', '1'], { cwd });
  await until(() => existsSync(join(cwd, 'pids')));
  const pids = readFileSync(join(cwd, 'pids'), 'utf8').split(' ');
  expect(pids.map(isGone)).toEqual([false, false]);
  process.kill(run.pid, 'SIGKILL');
  await until(() => pids.every(isGone));
});

test.each([
  ['export default { map: () => process.exit(0) };', 1, /^error: .*process.exit\(0\) during map on in, record 1\n$/],
  ['export default { map: () => void Promise.reject(new Error("x")) };', 1, /unhandled.*\n.*x\n.*job.mjs:1:\d+\)\n$/],
  ['await new Promise(() => {});', 2, /^error: loading the plugin awaits a promise/],
])('under mr sequential, a plugin cannot end the process in silence: %s', async (source, exitCode, message) => {
  const cwd = folder({ in: 'x', 'job.mjs': source });
  const { code, stderr } = await mr(['sequential', 'job.mjs', 'in', '-o', 'out'], { cwd });
  expect({ code, stderr }).toEqual({ code: exitCode, stderr: expect.stringMatching(message) });
});
