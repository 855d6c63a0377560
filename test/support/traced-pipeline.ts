// Pipelines that note, in the trace of `traced`, each row that they really work on.
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

/** `await visit(name)` notes the name. It throws if `TRIP` is the name, and waits for the file `go` if `HOLD` is. */
export const tracedPipeline = (body: string) => `
  import { appendFileSync, existsSync, readFileSync } from 'node:fs';
  import { count, desc, from, input, outputs, read, source, sum } from 'millrace';
  async function visit(name) {
    appendFileSync(process.env.TRACE, name + '\\n');
    if (name === process.env.TRIP) throw new Error('tripped');
    while (name === process.env.HOLD && !existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
  }
  const noted = async (row, { file }) => (await visit(file), row);
  ${body}`;

export const jsonl = (...rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** Every file of a result but its summary, by its path in the output. */
export function resultTree(output: string) {
  const files = readdirSync(output, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.filter(({ name }) => name !== '_SUCCESS').map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.sort().map((path) => [relative(output, path), readFileSync(path, 'utf8')]));
}
