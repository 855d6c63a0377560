// Leaves a cluster running through many small jobs, and watches what its processes hold. It reads /proc.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const SAMPLES = 20;
const TIMED_JOBS = 21;
/** Time for a cluster to have runners ready for the next job. */
const SETTLE_MS = 500;
/** A job's runners outlive it by a second. A sample taken sooner would count as many jobs as fitted in that time. */
const REST_MS = 2000;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** More than a worker's cache holds, so that every job's code is fetched anew. */
const VERSIONS = 80;

const plugin = (id) => `export default {
  map(line, { emit }) {
    console.log('version ${id % VERSIONS} read', line);
    for (const word of line.split(' ')) emit(word, 1);
  },
  combine: (a, b) => a + b,
};`;

export async function measure({ cli, workDir, jobs }) {
  const { run } = await import(new URL('index.js', pathToFileURL(cli)));
  const root = join(workDir, 'soak');
  const services = [];

  async function startService(name, args, ready) {
    const cwd = join(root, name);
    mkdirSync(cwd, { recursive: true });
    const env = { ...process.env, TMPDIR: cwd };
    const child = spawn(process.execPath, [cli, ...args], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
    services.push({ name, cwd, pid: child.pid, exited: once(child, 'exit'), child, samples: [] });
    return new Promise((resolve, reject) => {
      child.stderr.setEncoding('utf8').on('data', (text) => ready.test(text) && resolve(text.match(ready)[0]));
      child.on('exit', (code) => reject(new Error(`the ${name} exited with ${code}`)));
    });
  }

  try {
    const address = /127\.0\.0\.1:\d+/;
    const coordinator = await startService(
      'coordinator',
      ['coordinator', '--state=.', '--listen=127.0.0.1:0'],
      address,
    );
    for (const name of ['worker 1', 'worker 2']) {
      await startService(name, ['worker', '--slots=1', `--coordinator=${coordinator}`], address);
    }
    writeFileSync(join(root, 'in.txt'), 'a b a\n');

    async function timeJob(id) {
      writeFileSync(join(root, 'job.mjs'), plugin(id));
      const startMs = performance.now();
      await run({ plugin: 'job.mjs', inputs: ['in.txt'], output: 'out', reducers: 1, cwd: root, coordinator });
      const elapsedMs = performance.now() - startMs;
      const result = readFileSync(join(root, 'out/mr-out-0'), 'utf8');
      if (result !== 'a 2\nb 1\n') throw new Error(`job ${id} gave ${JSON.stringify(result)}`);
      rmSync(join(root, 'out'), { recursive: true });
      return elapsedMs;
    }

    for (let id = 1; id <= jobs; id++) {
      await timeJob(id);
      if (id % Math.ceil(jobs / SAMPLES) !== 0) continue;
      await sleep(REST_MS);
      for (const service of services) service.samples.push(sample(service));
    }
    const timesMs = [];
    while (timesMs.length < TIMED_JOBS) {
      await sleep(SETTLE_MS);
      timesMs.push(await timeJob(jobs + 1 + timesMs.length));
    }
    const tiny = {
      name: 'tiny job, submit to result',
      value: Math.round(median(timesMs)),
      unit: 'ms',
      target: '< 500',
    };
    return [tiny, ...services.flatMap(growthRows)];
  } finally {
    for (const { child } of services) child.kill('SIGTERM');
    await Promise.all(services.map(({ exited }) => exited));
    rmSync(root, { recursive: true, force: true });
  }
}

function sample({ pid, cwd }) {
  const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  return {
    memory: Math.round(Number(read('status').match(/VmRSS:\s+(\d+)/)[1]) / 1024),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    children: read(`task/${pid}/children`).split(' ').length - 1,
    disk: parseInt(execFileSync('du', ['-sk', cwd], { encoding: 'utf8' })),
  };
}

/** Compares the peaks of the second and last quarters: in the first, the heap and the history are still filling. */
function growthRows({ name, samples }) {
  const quarter = Math.ceil(samples.length / 4);
  const resources = [
    ['memory', 'MiB', 16],
    ['descriptors', 'descriptors', 3],
    ['children', 'processes', 1],
    ['disk', 'KiB', 1024],
  ];
  return resources.map(([resource, unit, limit]) => {
    const peak = (some) => Math.max(...some.map((one) => one[resource]));
    const [early, late] = [peak(samples.slice(quarter, 2 * quarter)), peak(samples.slice(-quarter))];
    return {
      name: `soak: growth of ${name} ${resource} from ${early}`,
      value: late - early,
      unit,
      target: `< ${limit}`,
    };
  });
}
