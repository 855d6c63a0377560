import type { Bucket } from './bucket.js';
import { bytesOf, decodeHead, EMPTY_HEAD, encodeHead, type Head } from './head-format.js';
import { awaitSilence, type Sign, type Vigil } from './silence.js';

export const HEAD = 'journal/head';

export interface Seen {
  head: Head;
  version?: string;
}

export async function readHead(bucket: Bucket): Promise<Seen> {
  const found = await bucket.read(HEAD);
  if (found === undefined) return { head: EMPTY_HEAD };
  return { head: decodeHead(`${bucket.location}/${HEAD}`, found.contents), version: found.version };
}

/**
 * Waits until the head is this leader's. It is taken on condition of the version that was silent, so a leader that has
 * written since stays, and the new one has every record that the old one could have acknowledged.
 */
export async function winHead(bucket: Bucket, leader: NonNullable<Head['leader']>, vigil: Vigil): Promise<Seen> {
  const look = async (): Promise<Seen & Sign> => {
    const { failures } = bucket;
    const { head, version } = await readHead(bucket);
    const isAnothers = head.leader !== undefined && head.leader.token !== leader.token;
    return {
      head,
      version,
      mark: isAnothers ? version : undefined,
      leader: head.leader?.description,
      journalBytes: bytesOf(head.pieces),
      wasTroubled: bucket.failures > failures,
    };
  };
  // A store may serve reads and no writes. The leader is then silent through no fault of its own.
  const rehearse = (): Promise<unknown> => bucket.replace('rehearsal', Buffer.from(leader.token), '"never"');
  for (;;) {
    const seen = await awaitSilence(look, vigil, rehearse);
    // The reply to an earlier try was lost.
    if (seen.head.leader?.token === leader.token) return seen;
    const head = { ...seen.head, leader, term: seen.head.term + 1, serial: seen.head.serial + 1 };
    // Against a leader it is tried only once: insisting would race that one at the end of an outage.
    const write = seen.mark === undefined ? bucket.replace : bucket.tryReplace;
    const version = await write.call(bucket, HEAD, encodeHead(head), seen.version);
    if (version !== undefined) return { head, version };
  }
}
