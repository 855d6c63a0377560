import { readdirSync } from 'node:fs';
import { join, parse } from 'node:path';

export const quoted = (text) => `'${text.replaceAll("'", "''")}'`;

/** The command that writes a query's result to `path`, with a view for each of `tables`' files that the query names. */
export function duckdbCommand(query, tables, path) {
  const views = readdirSync(tables)
    .map((file) => ({ file, table: parse(file).name }))
    .filter(({ table }) => new RegExp(`\\b${table}\\b`, 'i').test(query))
    .map(({ file, table }) => `CREATE VIEW ${table} AS FROM ${quoted(join(tables, file))};`);
  return ['duckdb', '-c', `${views.join(' ')} COPY (${query}) TO ${quoted(path)}`];
}
