// A Bloom filter of one side's keys drops most rows of the other side that have no match, before they cost anything.
import type { RowStep } from '../steps.js';
import { hashKey } from './keys.js';
import type { Push, StepContext } from './step-context.js';
import { broadcastRecords, openStore } from './stored-rows.js';

const HASHES_PER_RECORD = 16_384;
/** With three bits for each key, all in one word, about one stranger in a hundred gets through. */
const KEYS_PER_WORD = 2;

export async function storeHashes(_: unknown, task: StepContext): Promise<Push> {
  const hashes = new Int32Array(HASHES_PER_RECORD);
  let count = 0;
  const flush = (): void => {
    if (count > 0) output.write(hashes.subarray(0, count));
    count = 0;
  };
  const output = await openStore(task, flush);
  return (_row, key) => {
    if (key === null) return;
    const hash = hashKey(key);
    if (count > 0 && hashes[count - 1] === hash) return;
    hashes[count++] = hash;
    if (count === HASHES_PER_RECORD) flush();
  };
}

export async function sift({ from, width }: RowStep & { kind: 'sift' }, task: StepContext, next: Push): Promise<Push> {
  const words = await task.shared(async () => filterOf(await broadcastRecords<Int32Array>(from, task)));
  const mayMatch = (key: unknown): boolean => {
    const hash = hashKey(key);
    const bits = bitsOf(hash);
    return (words[hash & (words.length - 1)] & bits) === bits;
  };
  const push = task.code().compile<Push>('(row, key) => { if (mayMatch(key)) next(row, key); }', { mayMatch, next });
  return Object.assign(push, width === 1 && { mayMatch: [mayMatch] });
}

function filterOf(records: readonly Int32Array[]): Int32Array {
  const keys = records.reduce((sum, { length }) => sum + length, 1);
  const words = new Int32Array(2 ** Math.ceil(Math.log2(Math.max(1, keys / KEYS_PER_WORD))));
  for (const hashes of records) for (const hash of hashes) words[hash & (words.length - 1)] |= bitsOf(hash);
  return words;
}

function bitsOf(hash: number): number {
  const mixed = Math.imul(hash, 0x9e3779b1);
  return (1 << (mixed >>> 27)) | (1 << (mixed >>> 22)) | (1 << (mixed >>> 17));
}
