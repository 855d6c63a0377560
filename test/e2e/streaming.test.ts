import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { folder, mr, resultFiles, resultLines, start, until } from '../support/mr.js';
import { standingCluster } from '../support/standing-cluster.js';

const script = (body) => `#!${process.execPath}
const fs = require('fs');
const lines = fs.readFileSync(0, 'utf8').split('\\n').slice(0, -1);
${body}`;

const WORD_COUNT = {
  'map.cjs': script(`
    for (const word of lines.flatMap((line) => line.split(' '))) console.log(word + '\\t1');
    console.error('reporter:counter:words,lines,' + lines.length);`),
  'sum.cjs': script(`
    const totals = new Map();
    for (const [word, count] of lines.map((line) => line.split('\\t'))) totals.set(word, (totals.get(word) ?? 0) + +count);
    for (const total of totals) console.log(total.join('\\t'));
    console.error('reporter:counter:words,summed on ' + (process.env.mapreduce_task_ismap === 'true' ? 'maps' : 'reduces') + ',' + lines.length);`),
  'in/1.txt': 'b a b\nb\n',
  'in/2.txt': 'a c',
};
const COUNT_WORDS = '-files map.cjs,sum.cjs -mapper map.cjs -combiner sum.cjs -reducer sum.cjs --json';
const GUIDE_KEYS = { in: '11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n' };
const DOTTED_KEYS = '-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4';

const argumentsOf = (text) => ['streaming', '-input', 'in', '-output', 'out', ...(text.match(/\S+/g) ?? [])];

async function streaming(files, text, code = 0) {
  const cwd = folder(files);
  const run = await mr(argumentsOf(text), { cwd });
  expect(run).toMatchObject({ code });
  return { ...run, cwd, output: join(cwd, 'out') };
}

test('a word count with shipped scripts, a combiner and counters; its output is never replaced', async () => {
  const { cwd, output, stdout, stderr } = await streaming(WORD_COUNT, `-D mapreduce.map.memory.mb=9 ${COUNT_WORDS}`);
  expect(resultFiles(output)).toEqual({ 'part-00000': 'a\t2\nb\t3\nc\t1\n' });
  expect(readdirSync(output).sort()).toEqual(['_SUCCESS', 'part-00000']);
  expect(readFileSync(join(output, '_SUCCESS'), 'utf8')).toBe('');
  expect(JSON.parse(stdout).counters).toEqual({
    'words.lines': 3,
    'words.summed on maps': 6,
    'words.summed on reduces': 4,
  });
  expect(stderr.match(/ignored.*/g)).toEqual([expect.stringContaining('mapreduce.map.memory.mb')]);
  expect(await mr(argumentsOf(''), { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining('out') });
});

test('a script that was saved with CRLF is refused as that', async () => {
  const { stderr } = await streaming(
    { in: 'a', 'pass.sh': '#!/usr/bin/env sh\r\ncat\r\n' },
    '-file pass.sh -mapper pass.sh',
    1,
  );
  expect(stderr).toContain('the mapper pass.sh cannot start: its #! line ends with CRLF');
});

test('the same job runs on a cluster whose worker has never seen the scripts', async () => {
  const cluster = await standingCluster(WORD_COUNT);
  cluster.addWorker(2);
  expect(await cluster.mr(...argumentsOf(`${COUNT_WORDS} -numReduceTasks 2`))).toMatchObject({ code: 0 });
  // Hadoop hashes a one-byte key to 31 plus that byte.
  expect(resultFiles(join(cluster.cwd, 'out'))).toEqual({ 'part-00000': 'a\t2\nc\t1\n', 'part-00001': 'b\t3\n' });
});

test("the partitioner example of Hadoop's guide", async () => {
  const { output } = await streaming(
    GUIDE_KEYS,
    `${DOTTED_KEYS} -D map.output.key.field.separator=. -D mapreduce.partition.keypartitioner.options=-k1,2
     -D mapreduce.job.reduces=12 -mapper /bin/cat -reducer /bin/cat
     -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner`,
  );
  const parts = Object.values(resultFiles(output));
  expect(parts).toHaveLength(12);
  expect(parts.filter(Boolean).sort()).toEqual([
    '11.11.4.1\t\n',
    '11.12.1.1\t\n11.12.1.2\t\n',
    '11.14.2.2\t\n11.14.2.3\t\n',
  ]);
});

test("the comparator example of Hadoop's guide", async () => {
  const { output } = await streaming(
    GUIDE_KEYS,
    `-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator
     ${DOTTED_KEYS} -D mapreduce.map.output.key.field.separator=. -D mapreduce.partition.keycomparator.options=-k2,2nr
     -D mapreduce.job.reduces=1 -mapper /bin/cat -reducer /bin/cat`,
  );
  expect(resultLines(output)).toEqual(['11.14.2.3\t', '11.14.2.2\t', '11.12.1.2\t', '11.12.1.1\t', '11.11.4.1\t']);
});

test('any bytes pass through, line ends and the byte order mark go, and a bare key gains a tab', async () => {
  const input = Buffer.from('\xef\xbb\xbf\xff\t\xe9\r\na\ra\x01\t1\n\na', 'latin1');
  const { output } = await streaming({ in: input }, '-mapper cat -D mapreduce.output.fileoutputformat.compress=true');
  expect(gunzipSync(readFileSync(join(output, 'part-00000.gz'))).toString('latin1')).toBe(
    '\t\na\t\na\t\na\x01\t1\n\xff\t\xe9\n',
  );
});

test('a line that repeats beyond any block reaches the reducer every time', async () => {
  const files = {
    in: 'again\n'.repeat(500_000),
    'count.cjs': script('console.log(lines.length, new Set(lines).size)'),
  };
  const { output } = await streaming(files, '-file count.cjs -reducer count.cjs -numReduceTasks 2');
  expect(resultLines(output)).toEqual(['500000 1\t']);
});

test('a map-only job keeps its order, and its commands know their task', async () => {
  const names = [
    'mapreduce_map_input_file',
    'map_input_file',
    'mapreduce_task_partition',
    'mapreduce_task_is_map',
    'my_x',
    'Y',
  ];
  const files = {
    'in/a': 'z\ny\n',
    'in/deep/b': '',
    'env.cjs': script(`console.log(...lines, ...${JSON.stringify(names)}.map((name) => process.env[name]));
      console.error(process.env.mapreduce_job_id, process.env.mapreduce_task_attempt_id)`),
  };
  const { output, stderr } = await streaming(
    files,
    '-D mapreduce.input.fileinputformat.input.dir.recursive=true -D my.x=1 -cmdenv Y=2=3 -file env.cjs -mapper env.cjs -reducer NONE',
  );
  const [a, b] = ['a', 'deep/b'].map((name) => join(output, '../in', name));
  expect(resultFiles(output)).toEqual({
    'part-00000': `z y ${a} ${a} 0 true 1 2=3\t\n`,
    'part-00001': `${b} ${b} 1 true 1 2=3\t\n`,
  });
  expect(stderr).toMatch(/job_(\S+) attempt_\1_m_000001_\d+/);
});

test('a failing reducer is tried again, and then reported with the end of its stderr', async () => {
  const files = { in: 'a\n', 'fail.cjs': script('console.error("no such table"); process.exit(3)') };
  const { stderr, output } = await streaming(
    files,
    '-D mapreduce.reduce.maxattempts=2 -file fail.cjs -reducer fail.cjs',
    1,
  );
  expect(stderr).toMatch(
    /the reducer \(\.\/fail.cjs\) exited with status 3 on partition 0 \(2 attempts\)\n +no such table\n +Kept 1 finished task/,
  );
  expect(existsSync(output)).toBe(false);
});

test('input that Hadoop would decompress, and that is not gzip, is never read as lines', async () => {
  const { stderr } = await streaming({ 'in/part-00000.bz2': 'BZh9' }, '', 1);
  expect(stderr).toContain('in/part-00000.bz2 has a compression that is not supported');
});

test('a command does not outlive a job that is killed', async () => {
  const cwd = folder({
    in: 'a\n',
    'hang.cjs': script('console.error("pid", process.pid); setInterval(() => {}, 1000)'),
  });
  const job = start(argumentsOf('-file hang.cjs -mapper hang.cjs'), { cwd });
  const [, pid] = await job.says(/pid (\d+)\n/);
  job.kill('SIGKILL');
  await until(() => hasEnded(Number(pid)));
});

/** Where nothing collects orphans, as in a container, one that has ended stays listed as a zombie. */
function hasEnded(pid) {
  return !/^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}
