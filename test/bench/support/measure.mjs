// Measures commands from outside, with every process that they start. It reads /proc, so it needs Linux.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';

const SAMPLE_MS = 100;
const TICKS_PER_SECOND = 100;
const PAGES_PER_MIB = 256;

function readProcess(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ').at(-1).split(' ').map(Number);
    return {
      parent: fields[1],
      ticks: fields[11] + fields[12],
      endedTicks: fields[13] + fields[14],
      pages: fields[21],
    };
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}

/** The kernel adds what a process used to its parent's account once that has waited for it. */
function usedByEnded() {
  const bytes = Number(/rchar: (\d+)/.exec(readFileSync('/proc/self/io', 'latin1'))[1]);
  return { bytes, ticks: readProcess('self').endedTicks };
}

/**
 * Starts the commands together, and waits for all of them. Memory is the peak of their summed resident sets, with those
 * of the running processes named in `beside`.
 */
export async function measureCommands(commands, env = {}, { beside = [] } = {}) {
  const before = usedByEnded();
  const started = performance.now();
  const children = commands.map(([program, ...args]) =>
    spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] }),
  );
  const ticks = new Map([...children, ...beside].map(({ pid }) => [pid, 0]));
  const strangers = new Set();
  let [peakPages, peakMainPages, printed] = [0, 0, ''];
  const sampler = setInterval(() => {
    let pages = 0;
    for (const pid of readdirSync('/proc').map(Number)) {
      const seen = pid > 0 && !strangers.has(pid) ? readProcess(pid) : undefined;
      if (seen === undefined) continue;
      if (ticks.has(pid) || ticks.has(seen.parent)) {
        ticks.set(pid, seen.ticks);
        pages += seen.pages;
        if (pid === children[0].pid) peakMainPages = Math.max(peakMainPages, seen.pages);
      } else strangers.add(pid);
    }
    peakPages = Math.max(peakPages, pages);
  }, SAMPLE_MS);

  try {
    await Promise.all(
      children.map(async (child, index) => {
        let errors = '';
        child.stdout.setEncoding('utf8').on('data', (text) => (printed += text));
        child.stderr.on('data', (text) => (errors = (errors + text).slice(-4000)));
        const [code] = await once(child, 'close');
        if (code !== 0) throw new Error(`${commands[index].join(' ')} exited with ${code}\n${errors}`);
      }),
    );
  } finally {
    clearInterval(sampler);
    for (const child of children) child.kill();
  }
  const wall = (performance.now() - started) / 1000;
  const after = usedByEnded();
  // Samples miss a short process's last moments, and the account misses a process that nobody waited for.
  const sampledTicks = [...ticks.values()].reduce((sum, count) => sum + count);
  return {
    wall,
    cpu: Math.max(sampledTicks, after.ticks - before.ticks) / TICKS_PER_SECOND,
    mebibytes: peakPages / PAGES_PER_MIB,
    mainMebibytes: peakMainPages / PAGES_PER_MIB,
    megabytesRead: (after.bytes - before.bytes) / 1e6,
    printed,
  };
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Runs each contender in turn, `runs` times over, so that a slow spell of the machine falls on all of them. */
export async function alternate(contenders, runs, isRunOnce = () => false) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let run = 1; run <= runs; run++) {
    for (const [name, measure] of Object.entries(contenders)) {
      if (run > 1 && isRunOnce(name)) continue;
      const sample = await measure();
      samples[name].push(sample);
      console.error(`  ${name}, run ${run}: ${sample.wall.toFixed(2)} s, ${sample.mebibytes.toFixed(0)} MiB`);
    }
  }
  const summarise = (list) => ({
    wall: median(list.map(({ wall }) => wall)),
    cpu: median(list.map(({ cpu }) => cpu)),
    mebibytes: Math.max(...list.map(({ mebibytes }) => mebibytes)),
    mainMebibytes: Math.max(...list.map(({ mainMebibytes }) => mainMebibytes)),
    megabytesRead: Math.max(...list.map(({ megabytesRead }) => megabytesRead)),
  });
  return Object.fromEntries(Object.entries(samples).map(([name, list]) => [name, summarise(list)]));
}
