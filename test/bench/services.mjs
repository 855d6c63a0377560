// Services: how closely a job keeps to its rate, and how fast remembered answers come back.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundle } from '../support/bundle.mjs';
import { withCluster } from './support/cluster.mjs';
import { alternate } from './support/measure.mjs';
import { benchFile, mrRun } from './support/outputs.mjs';

const [RATE, BATCH, SECONDS, LATENCY_MS] = [50, 64, 10, 100];
/** At the default of 1,000, ten million. */
const ANSWERS_PER_MEGABYTE = 10_000;

const params = (values) => Object.entries(values).flatMap(([name, value]) => ['--param', `${name}=${value}`]);

async function paced(options, flags = []) {
  const calls = [];
  const api = createServer(async (request, response) => {
    const atMs = performance.now();
    const texts = await json(request);
    calls.push({ atMs, size: texts.length });
    await sleep(LATENCY_MS);
    response.end(JSON.stringify(texts.map((text) => text.length)));
  }).listen(0, '127.0.0.1');
  await once(api, 'listening');
  const values = {
    url: `http://127.0.0.1:${api.address().port}`,
    rate: RATE,
    batch: BATCH,
    rows: RATE * BATCH * SECONDS,
  };
  const cache = ['--cache', join(options.workDir, 'cache')];
  await mrRun(options, [benchFile('pipelines/paced.mjs'), ...params(values), ...cache, ...flags])().finally(() =>
    api.close(),
  );

  const times = calls.map(({ atMs }) => atMs).sort((a, b) => a - b);
  const busiest = Math.max(
    ...times.map((start) => times.filter((atMs) => atMs >= start && atMs < start + 1000).length),
  );
  const reached = ((times.length - 1) * 1000) / (times.at(-1) - times[0]);
  return [
    { name: 'calls made', value: (100 * reached) / RATE, unit: '% of the rate', target: '>= 90' },
    { name: 'the busiest second', value: (100 * busiest) / RATE, unit: '% of the rate', target: '<= 110' },
    { name: 'the mean batch', value: (100 * values.rows) / calls.length / BATCH, unit: '% full', target: '>= 90' },
  ];
}

async function remembered(options) {
  // A fifth as many as the store is tried with, since a whole job takes far longer over each.
  const rows = (options.megabytes * ANSWERS_PER_MEGABYTE) / 5;
  const cache = join(options.workDir, 'answers');
  const job = (mayCall) => async () => {
    if (mayCall) rmSync(cache, { recursive: true, force: true });
    const sample = await mrRun(options, [
      benchFile('pipelines/remembered.mjs'),
      ...params({ rows, mayCall }),
      '--cache',
      cache,
    ])();
    const { outputs } = JSON.parse(readFileSync(join(options.workDir, 'out/_SUCCESS'), 'utf8'));
    assert.deepEqual(JSON.parse(readFileSync(join(options.workDir, 'out', outputs[0].name), 'utf8')), { right: rows });
    return sample;
  };
  const { storing, recalling } = await alternate({ storing: job(true), recalling: job(false) }, 1);
  rmSync(cache, { recursive: true });
  return [
    { name: `storing ${rows} answers`, value: storing.wall, unit: 's' },
    { name: 'a pipeline that recalls them', value: rows / recalling.cpu, unit: 'rows a CPU second' },
    { name: 'peak memory', value: Math.max(storing.mebibytes, recalling.mebibytes), unit: 'MiB', target: '< 900' },
  ];
}

async function store({ megabytes, workDir }) {
  const [count, folder] = [megabytes * ANSWERS_PER_MEGABYTE, mkdtempSync(join(workDir, 'store-'))];
  const program = bundle(new URL('support/answers-load.ts', import.meta.url));
  try {
    const { inOrder, scattered, peakMiB } = JSON.parse(
      execFileSync(process.execPath, [program.path, folder, String(count)]),
    );
    const speed = { unit: 'a CPU second', target: '>= 100000' };
    return [
      { name: `of ${count} answers, lookups in the order stored`, value: inOrder, ...speed },
      { name: 'in another order', value: scattered, ...speed },
      { name: 'peak memory', value: peakMiB, unit: 'MiB', target: '< 400' },
    ];
  } finally {
    program.remove();
    rmSync(folder, { recursive: true });
  }
}

export const CASES = {
  rate: (options) => paced(options),
  'rate-on-cluster': (options) => withCluster(options, ({ address }) => paced(options, ['--coordinator', address])),
  store,
  remembered,
};
