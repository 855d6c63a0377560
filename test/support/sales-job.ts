// The tables of fixtures/sales.mjs, and its result as plain loops give it.
import { join } from 'node:path';
import { range } from './ledger-job.js';
import { resultLines, ROOT, summaryOf } from './mr.js';

export const SALES = join(ROOT, 'test/fixtures/sales.mjs');
export const SALES_FLAGS = ['--memory', '1MiB', '--split-size', '96KiB', '-r', '3'];

const regions = range(7).map((region) => ({ region, regionName: `region ${region}` }));
const customers = range(6000).map((n) => ({ customer: n, region: n % 8, name: `customer number ${10_000 + n}` }));
const orders = range(16_000).map((n) => ({ customer: (n * 7919) % 6100, cents: (n * n) % 997 }));

export const salesInputs = () =>
  Object.fromEntries(
    Object.entries({ regions, customers, orders }).map(([name, rows]) => [
      `in/${name}/rows.jsonl`,
      rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
    ]),
  );

export function expectExactSales(output: string) {
  const byRegion = regions.map(({ regionName }) => ({ regionName, orders: 0, cents: 0 }));
  const byName = new Map<string, number>();
  for (const { customer, cents } of orders) {
    const { region, name } = customers[customer] ?? {};
    if (byRegion[region] === undefined) continue;
    byRegion[region].orders += 1;
    byRegion[region].cents += cents;
    byName.set(name, (byName.get(name) ?? 0) + cents);
  }
  const buyers = [...byName].map(([name, cents]) => ({ name, cents }));
  buyers.sort((a, b) => b.cents - a.cents || a.name.localeCompare(b.name));

  const rowsOf = (name: string) => resultLines(join(output, name)).map((line) => JSON.parse(line));
  expect(rowsOf('regions')).toEqual(byRegion);
  expect(rowsOf('buyers')).toEqual(buyers);
  expect(summaryOf(output).counters).toEqual({
    regions: regions.length,
    customers: customers.length,
    orders: orders.length,
    joined: orders.length,
    buyers: buyers.length,
  });
}
