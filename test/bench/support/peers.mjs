// The programs that Millrace is measured beside. None is a dependency, so a run checks for them before it starts.
import { spawnSync } from 'node:child_process';

const PEERS = {
  duckdb: {
    parts: ['tpch', 'tpch-tenfold', 'tables', 'workloads'],
    probe: ['duckdb', '--version'],
    needs: 'duckdb on PATH',
  },
  spark: {
    parts: ['tpch', 'workloads'],
    probe: ['python', '-c', 'import pyspark'],
    needs: 'a python with PySpark on PATH',
  },
  polars: {
    parts: ['tpch', 'tables'],
    probe: [process.execPath, '-e', "require('nodejs-polars')"],
    needs: 'nodejs-polars (0.24 on Node 20), here or on NODE_PATH',
  },
};

/** A message for each peer that these parts need, and that does not start. */
export function missingPeers(chosenParts, without) {
  return Object.entries(PEERS)
    .filter(([name, { parts }]) => !without.includes(name) && parts.some((part) => chosenParts.includes(part)))
    .filter(([, { probe }]) => spawnSync(probe[0], probe.slice(1)).status !== 0)
    .map(([name, { needs }]) => `The benchmark needs ${needs}, or --without ${name}.`);
}
