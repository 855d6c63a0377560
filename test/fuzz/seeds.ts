// Gives each seed of a range to every fuzzer, and prints what came of them as JSON. See run.mjs.
import { fuzzCsv } from './csv.js';
import { Dice } from './dice.js';
import { fuzzJsonDocument, fuzzJsonLines } from './json.js';
import { fuzzParquet } from './parquet.js';

const FUZZERS = { csv: fuzzCsv, jsonl: fuzzJsonLines, json: fuzzJsonDocument, parquet: fuzzParquet };
const MAX_FAILURES = 10;
const [first = 1, last = first] = process.argv.slice(2).map(Number);

const report = { seeds: 0, failures: [] as string[], tally: {} as Record<string, number> };
for (let seed = first; seed <= last && report.failures.length < MAX_FAILURES; seed++, report.seeds++) {
  for (const [name, fuzz] of Object.entries(FUZZERS)) {
    try {
      for (const outcome of await fuzz(new Dice(seed))) {
        report.tally[`${name}: ${outcome}`] = (report.tally[`${name}: ${outcome}`] ?? 0) + 1;
      }
    } catch (error) {
      report.failures.push(`seed ${seed}, ${name}: ${(error as Error).message}`);
    }
  }
}
console.log(
  JSON.stringify({ ...report, tally: Object.fromEntries(Object.entries(report.tally).sort()) }, undefined, 2),
);
process.exitCode = report.failures.length > 0 ? 1 : 0;
