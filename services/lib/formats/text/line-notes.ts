import { createHash } from 'node:crypto';
import { appendFile, open } from 'node:fs/promises';
import { join } from 'node:path';

const NOTE = /^from (\d+) to (\d+): (\d+) lines$/gm;

/** A range of a file, by where it ends. */
export interface CountedRange {
  from: number;
  lines: number;
}

/** The notes that this process has read, of the last file that it asked about. */
let last: { path: string; bytes: number; ranges: Map<number, CountedRange> } | undefined;

/**
 * How many lines the ranges of one file have, as far as the tasks on this machine have counted them. With these, naming
 * a bad record's line does not take reading the file from its start. They only save work, so a failure to write or read
 * them is passed over.
 */
export class LineNotes {
  private readonly path: string;

  /** `identity` is all that the counts depend on. */
  constructor(folder: string, identity: unknown[]) {
    this.path = join(folder, `lines-${createHash('sha256').update(JSON.stringify(identity)).digest('hex')}`);
  }

  async add(from: number, to: number, lines: number): Promise<void> {
    await appendFile(this.path, `from ${from} to ${to}: ${lines} lines\n`).catch(() => {});
  }

  async read(): Promise<ReadonlyMap<number, CountedRange>> {
    const known = last?.path === this.path ? last : (last = { path: this.path, bytes: 0, ranges: new Map() });
    const start = known.bytes;
    const text = await readFrom(this.path, start).catch(() => '');
    known.bytes = start + text.lastIndexOf('\n') + 1;
    for (const [, from, to, lines] of text.matchAll(NOTE)) {
      if (+from < (known.ranges.get(+to)?.from ?? +to)) known.ranges.set(+to, { from: +from, lines: +lines });
    }
    return known.ranges;
  }
}

async function readFrom(path: string, start: number): Promise<string> {
  let text = '';
  for await (const chunk of (await open(path)).createReadStream({ start, encoding: 'latin1' })) text += chunk;
  return text;
}
