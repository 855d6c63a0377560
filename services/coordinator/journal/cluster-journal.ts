import { randomBytes } from 'node:crypto';
import type { Log } from '../../lib/job/log.js';
import { storage } from '../../lib/storage/index.js';
import { isS3 } from '../../lib/storage/locations.js';
import { systemClock } from '../clock.js';
import { Bucket } from './bucket.js';
import { openBucketJournal } from './bucket-journal.js';
import { describeProcess } from './epoch.js';
import { beatingProbe, openJournalAsStandby } from './folder-standby.js';
import { openJournal, type LeadersJournal } from './journal.js';
import type { Vigil } from './silence.js';
import { identifyState, journalIn } from './state-folder.js';
import { assertHonoursConditions } from './store-check.js';

export interface StandbyOptions extends Partial<Omit<Vigil, 'clock'>> {
  /** Wait for the owner of a folder, rather than be refused. On S3 a coordinator always waits. */
  standby?: boolean;
}

/** Resolves once this process leads. `id` is the same for every coordinator of this state. */
export async function openClusterJournal(
  state: string,
  { standby, signal, onWaiting = () => {}, log }: StandbyOptions & { log: Log },
): Promise<{ id: string; journal: LeadersJournal }> {
  const vigil = { clock: systemClock, signal, onWaiting };
  if (!isS3(state)) {
    const [id, folder] = [await identifyState(state, 'cluster'), journalIn(state)];
    return {
      id,
      journal: await (standby ? openJournalAsStandby(folder, vigil) : openJournal(folder, { probe: beatingProbe })),
    };
  }
  const { registerAt } = await import('../../lib/storage/s3/register.js');
  const bucket = new Bucket(state, { ...storage, registerAt }, systemClock, log);
  const giveUp = (): void => bucket.close(signal?.reason);
  signal?.addEventListener('abort', giveUp);
  try {
    const id = await identify(bucket);
    const leader = { token: randomBytes(8).toString('hex'), description: describeProcess() };
    return { id, journal: await openBucketJournal(bucket, { ...vigil, leader }) };
  } finally {
    signal?.removeEventListener('abort', giveUp);
  }
}

const checked = new Set<string>();

/** Only at its start does a process give up on the store, which may then be a wrong address rather than an outage. */
async function identify(bucket: Bucket): Promise<string> {
  const state = bucket.location;
  if (checked.has(state)) {
    await bucket.read('identity');
  } else {
    await storage.readWhole(`${state}/identity`);
    await assertHonoursConditions(bucket);
    checked.add(state);
  }
  return identifyState(state, 'cluster');
}
