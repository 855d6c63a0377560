import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { MillraceError } from '../../lib/job/failure.js';
import type { Disk } from './disk.js';
import type { Probe } from './probe.js';

/** A live process owns the journal. */
export class JournalInUse extends MillraceError {
  constructor(
    folder: string,
    /** For people: which process. */
    readonly owner: string,
  ) {
    super('refused', `the state in ${folder} is in use by another coordinator (${owner})`, {
      hint: 'Stop that one first, or give this one a --state folder of its own.',
    });
  }
}

export class TakenOver extends MillraceError {
  constructor(state: string) {
    super('storage-error', `another coordinator has taken over the state in ${state}, or it was removed`, {
      hint: 'This one has stopped, so that the two cannot disagree.',
    });
  }
}

/** The numbers of the files called `KIND-NUMBER`, highest first. */
export function numbered(kind: 'epoch' | 'log', names: readonly string[]): number[] {
  return names
    .filter((name) => name.startsWith(`${kind}-`) && /^[a-z]+-\d+$/.test(name))
    .map((name) => Number(name.slice(kind.length + 1)))
    .sort((a, b) => b - a);
}

/** The right to write a journal. It belongs to whoever created the highest `epoch-N` file. */
export class Epoch {
  private constructor(
    private readonly disk: Disk,
    private readonly folder: string,
    readonly number: number,
    /** Unlike the number, it is never used again, even if the folder is removed and made anew. */
    readonly token: string,
    readonly stopAnswering: () => Promise<void>,
  ) {}

  static async take(disk: Disk, probe: Probe, folder: string): Promise<Epoch> {
    const token = randomBytes(8).toString('hex');
    // It answers before its epoch appears, so that no rival takes a newborn owner for a dead one.
    const stopAnswering = await probe.answer(folder, token);
    try {
      for (;;) {
        const names = await disk.list(folder);
        const latest = Math.max(0, ...numbered('epoch', names), ...numbered('log', names));
        const owner = await readOwner(disk, folder, latest);
        if (owner && (await probe.isAnswered(folder, owner.token))) throw new JournalInUse(folder, owner.description);

        const file = await disk.create(epochPath(folder, latest + 1));
        if (file === undefined) continue;
        // It needs no sync: a power cut that loses it also ends every process that it could have fenced.
        const contents = Buffer.from(`${token} ${describeProcess()}\n`);
        await file.append([contents]).finally(() => file.close());
        return new Epoch(disk, folder, latest + 1, token, stopAnswering);
      }
    } catch (error) {
      await stopAnswering();
      throw error;
    }
  }

  get path(): string {
    return epochPath(this.folder, this.number);
  }

  /** Passing proves that whatever was synced before the call will be read by any later owner. */
  async assertLatest(): Promise<void> {
    const [latest] = numbered('epoch', await this.disk.list(this.folder));
    if (latest === this.number && (await readOwner(this.disk, this.folder, latest))?.token === this.token) return;
    throw new TakenOver(this.folder);
  }
}

export function describeProcess(): string {
  return `process ${process.pid} on ${hostname()}`;
}

function epochPath(folder: string, number: number): string {
  return join(folder, `epoch-${number}`);
}

/** Undefined also if the owner died before it had written its name. */
export async function readOwner(
  disk: Disk,
  folder: string,
  number: number,
): Promise<{ token: string; description: string } | undefined> {
  const fields = /^([0-9a-f]+) (.*)\n/.exec((await disk.read(epochPath(folder, number)))?.toString() ?? '');
  return fields ? { token: fields[1], description: fields[2] } : undefined;
}
