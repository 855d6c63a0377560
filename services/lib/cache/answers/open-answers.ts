import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { storage } from '../../storage/index.js';
import { CacheEntry } from '../entry.js';
import { Shelf } from './shelf.js';
import { AnswerStore } from './store.js';

/** Of logs and indexes. Another format would be another entry. */
const FORMAT = '1';

export interface OpenAnswers {
  store: AnswerStore;
  /** Never rejects: the answers are safe by then, and all that can fail is tidying. */
  close(): Promise<void>;
}

/** Stores on S3 between tasks, by folder, so that a process downloads each file once. */
const idle = new Map<string, AnswerStore>();

/** The answers that a cache holds for a service. */
export async function openAnswers(location: string, service: string, scratch: string): Promise<OpenAnswers> {
  const entry = new CacheEntry({ location, storage }, { kind: 'answers', name: service, key: FORMAT });
  const release = await entry.hold();
  const store = idle.get(entry.folder) ?? new AnswerStore(new Shelf(storage, entry.folder, scratch), true);
  idle.delete(entry.folder);
  store.shelf.scratch = scratch;
  const close = async (): Promise<void> => {
    const [sealing] = await Promise.allSettled([store.seal()]);
    if (sealing.status === 'fulfilled' && store.shelf.isRemote && !idle.has(entry.folder))
      idle.set(entry.folder, store);
    else await store.close();
    await release();
  };
  try {
    await store.refresh();
  } catch (error) {
    await close();
    throw error;
  }
  return { store, close };
}

/** A store that lasts as long as the folder `scratch`. */
export async function temporaryAnswers(scratch: string): Promise<OpenAnswers> {
  const store = new AnswerStore(new Shelf(storage, await mkdtemp(join(scratch, 'answers-')), scratch), false);
  return { store, close: () => store.close() };
}
