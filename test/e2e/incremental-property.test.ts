// After each of many random changes, an incremental run must give the bytes of a first one.
// INCREMENTAL_RUNS sets how many histories are tried.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { folder, mr, start, summaryOf, until } from '../support/mr.js';
import { jsonl, resultTree } from '../support/traced-pipeline.js';

const RUNS = Number(process.env.INCREMENTAL_RUNS ?? 1);
const IMPORTS = `
  import { readFileSync } from 'node:fs';
  import { count, desc, list, outputs, read } from 'millrace';
  import { weight } from './weight.mjs';
  const weigh = (sale, { params, files }) => sale.paid.valueOf() * weight + Number(params.fee) + Number(readFileSync(files.tip));`;

const PLUGINS = {
  job: `${IMPORTS}
    export default { input: 'jsonl', steps: [
      { map: (sale, context) => context.emit(sale.shop, weigh(sale, context)), reduce: (shop, paid) => [...paid].join() },
      { map: ([shop, paid], { emit }) => emit(paid.length, shop), reduce: (length, shops) => [...shops].join() },
    ] };`,
  pipeline: `${IMPORTS}
    const sales = read.jsonl().map((sale, context) => ({ ...sale, paid: weigh(sale, context) }));
    const shops = read.jsonl('shops').groupBy('shop').aggregate({ size: count() });
    export default outputs({
      sales: sales.write.csv(),
      sizes: sales.join(shops, { on: 'shop' }).groupBy('size').aggregate({ paid: list('paid') }).write.jsonl({ partitionBy: 'size' }),
      ranked: sales.join(shops, { on: 'shop', how: 'full' }).sortBy(desc('paid')),
    });`,
};

const sale = fc.record({ shop: fc.nat(5), paid: fc.oneof({ weight: 9, arbitrary: fc.nat(9) }, fc.constant(null)) });
const rows = fc.array(sale, { minLength: 1, maxLength: 6 });
const changeOf = (kind: string) => fc.record({ kind: fc.constant(kind), rows, number: fc.noBias(fc.nat(99)) });
const KINDS = ['add', 'edit', 'remove', 'shops', 'code', 'side file', 'parameter', 'kill'];
/** Each kind of change once, in any order, and two before each run. */
const history = fc
  .tuple(...KINDS.map(changeOf))
  .chain((changes) => fc.shuffledSubarray(changes, { minLength: changes.length }));

test.each(Object.keys(PLUGINS))(
  'whatever has changed, and wherever it was killed, a %s gives what a first run would',
  async (form) => {
    let reused = 0;
    const property = fc.asyncProperty(fc.tuple(rows, rows, rows, rows), history, async (first, changes) => {
      const cwd = folder({ 'p.mjs': PLUGINS[form], 'weight.mjs': 'export const weight = 1;', tip: '0' });
      const write = (name: string, text: string) => writeFileSync(join(cwd, name), text);
      mkdirSync(join(cwd, 'in'));
      for (const [place, name] of ['shops', 'in/25', 'in/50', 'in/75'].entries()) write(name, jsonl(...first[place]));
      let fee = 0;
      const flags = () => `p.mjs in --incremental --param fee=${fee} --file tip=tip --max-bad-records 99`.split(' ');
      const run = () => start(['run', ...flags(), '-o', 'out', '--slots', '2'], { cwd });
      await run().exited;

      for (const [place, { kind, rows, number }] of changes.entries()) {
        const names = readdirSync(join(cwd, 'in'));
        const chosen = `in/${names[number % names.length]}`;
        if (kind === 'add' || kind === 'kill') write(`in/${number}-${place}`, jsonl(...rows));
        if (kind === 'edit' || kind === 'shops') write(kind === 'edit' ? chosen : 'shops', jsonl(...rows));
        if (kind === 'remove') rmSync(join(cwd, chosen));
        if (kind === 'code') write('weight.mjs', `export const weight = ${number + 2};`);
        if (kind === 'side file') write('tip', String(number + 1));
        if (kind === 'parameter') fee = number + 1;
        if (kind === 'kill') {
          const killed = run();
          const hasStarted = () => readdirSync(join(cwd, 'out')).some((name) => name.startsWith('.'));
          await until(() => hasStarted() || killed.output.stderr.includes('done'));
          await sleep(4 * number);
          killed.kill('SIGKILL');
          await killed.exited;
        }
        if (place % 2 === 0) continue;
        const expected = join(folder(), 'out');
        const ended = await Promise.all([
          run().exited,
          mr(['sequential', ...flags(), '-o', expected, '--cache', folder()], { cwd }),
        ]);
        for (const { code, stderr } of ended) expect(code === 0 || stderr).toBe(true);
        expect(resultTree(join(cwd, 'out'))).toEqual(resultTree(expected));
        const [summary, plain] = [summaryOf(join(cwd, 'out')), summaryOf(expected)];
        expect(summary).toMatchObject({ badRecords: plain.badRecords, counters: plain.counters });
        reused += summary.reusedTasks;
      }
    });
    await fc.assert(property, { seed: 14, numRuns: RUNS, endOnFailure: true });
    expect(reused).toBeGreaterThan(0);
  },
  RUNS * 120_000,
);
