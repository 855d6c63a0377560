// Where a coordinator keeps its journal, and the name under which it claims outputs.
import { createHash, randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { MillraceError } from '../../lib/job/failure.js';
import { storage } from '../../lib/storage/index.js';
import { joinLocation } from '../../lib/storage/locations.js';

export type StateKind = 'job' | 'cluster';

export const journalIn = (stateDir: string): string => joinLocation(stateDir, 'journal');

const identityIn = (stateDir: string): string => joinLocation(stateDir, 'identity');

/** One job's journal needs a local disk. This one is found again by the same command, and outlasts a reboot. */
export function stateDirForS3(output: string): string {
  const name = createHash('sha256')
    .update(`${process.env.AWS_ENDPOINT_URL ?? ''} ${output}`)
    .digest('hex');
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'millrace', name.slice(0, 32));
}

/**
 * The same for every coordinator that ever runs on this folder. It also keeps the two kinds apart, since a single
 * job discards whatever else it finds in its journal.
 */
export async function identifyState(stateDir: string, kind: StateKind): Promise<string> {
  await storage.makeFolder(stateDir);
  await storage.createExclusive(identityIn(stateDir), Buffer.from(`${kind} ${randomUUID()}\n`));
  const identity = String(await storage.readWhole(identityIn(stateDir))).trim();
  if (identity.startsWith(`${kind} `)) return identity;
  const [found, wanted] = kind === 'job' ? ['a standing cluster', 'one job'] : ['one unfinished job', 'a cluster'];
  throw new MillraceError('refused', `${stateDir} holds the state of ${found}, and cannot be used for ${wanted}`, {
    hint: 'Choose another --state folder.',
  });
}

export async function forgetIdentity(stateDir: string): Promise<void> {
  await storage.remove([identityIn(stateDir)]);
}
