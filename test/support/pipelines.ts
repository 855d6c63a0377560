import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, mr } from './mr.js';

const API =
  'count, countDistinct, desc, first, fold, from, input, list, max, mean, min, outputs, quantile, read, source, sum';

/** A plugin's text, with the whole API imported on its first line. */
export const plugin = (body: string) => `import { ${API} } from 'millrace';\n${body}`;

/** The rows of a folder of JSONL parts, in order. */
export function rowsIn(output: string) {
  return readdirSync(output)
    .filter((name) => name.endsWith('.jsonl'))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .flatMap((name) => readFileSync(join(output, name), 'utf8').split('\n').slice(0, -1))
    .map((line) => JSON.parse(line));
}

export const jsonl = (rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** Runs `mr run job.ts ARGS -o out` in a folder of these files. */
export async function runPipeline(body: string, files: Record<string, string | Uint8Array> = {}, ...args: string[]) {
  const cwd = folder({ 'job.ts': plugin(body), ...files });
  const ended = await mr(['run', 'job.ts', ...args, '-o', 'out'], { cwd });
  return { ...ended, cwd, out: join(cwd, 'out') };
}
