// A standby for a journal in a folder. It may be on another machine, where no socket reaches, so the leader also beats
// in a file.
import { randomUUID } from 'node:crypto';
import { rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { realDisk } from './disk.js';
import { JournalInUse, numbered, readOwner } from './epoch.js';
import { openJournal, type LeadersJournal } from './journal.js';
import { socketProbe, type Probe } from './probe.js';
import { awaitSilence, BEAT_MS, type Sign, type Vigil } from './silence.js';

const beatPath = (folder: string, token: string): string => join(folder, `owner-${token}.beat`);

export const beatingProbe: Probe = {
  isAnswered: socketProbe.isAnswered,
  async answer(folder, token) {
    // The file is written in place, which needs no free space.
    const beat = (flag: string): Promise<void> => writeFile(beatPath(folder, token), randomUUID(), { flag });
    await beat('w');
    const stopAnswering = await socketProbe.answer(folder, token);
    const timer = setInterval(() => void Promise.allSettled([beat('r+')]), BEAT_MS).unref();
    return async () => {
      clearInterval(timer);
      await stopAnswering();
      await rm(beatPath(folder, token), { force: true });
    };
  },
};

/** Waits for as long as another coordinator leads. */
export async function openJournalAsStandby(folder: string, vigil: Vigil): Promise<LeadersJournal> {
  for (;;) {
    const silent = await awaitSilence(() => look(folder), vigil);
    try {
      // Any other owner is a standby that was quicker.
      return await openJournal(folder, {
        probe: { ...beatingProbe, isAnswered: async (_, token) => token !== silent.token },
      });
    } catch (error) {
      if (!(error instanceof JournalInUse)) throw error;
    }
  }
}

async function look(folder: string): Promise<Sign & { token?: string }> {
  const names = await realDisk.list(folder);
  const [epoch, log] = [numbered('epoch', names).at(0), numbered('log', names).at(0)];
  if (epoch === undefined) return { journalBytes: 0 };
  const journalBytes = (await stat(join(folder, `log-${log}`)).catch(() => undefined))?.size ?? 0;
  const owner = await readOwner(realDisk, folder, epoch);
  if (owner === undefined) return { mark: `epoch ${epoch}`, journalBytes };
  const { token, description: leader } = owner;
  const beat = await realDisk.read(beatPath(folder, token));
  // With no file, the owner has stepped down, or is of a release that does not beat.
  const mark = beat?.toString() ?? ((await socketProbe.isAnswered(folder, token)) ? randomUUID() : undefined);
  return { mark, journalBytes, leader, token };
}
