import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { answerKey } from '../../../services/lib/cache/answers/answer-key.js';
import { Shelf } from '../../../services/lib/cache/answers/shelf.js';
import { AnswerStore } from '../../../services/lib/cache/answers/store.js';
import { storage } from '../../../services/lib/storage/index.js';
import { folder } from '../../support/mr.js';

const range = (start: number, end: number) => Array.from({ length: end - start }, (_, index) => start + index);
/** Some are longer than what a reader takes at once, and all hold what looks like the start of a frame. */
const answerTo = (number: number) => `MRa1 ${number} `.repeat(number % 997 === 5 ? 9000 : 1 + (number % 4));

async function open(path: string) {
  const store = new AnswerStore(new Shelf(storage, path, path), false);
  await store.refresh();
  return store;
}

const put = (store: AnswerStore, numbers: number[]) =>
  store.put(numbers.map((number) => ({ key: answerKey(number), answer: Buffer.from(answerTo(number)) })));

/** Throws on a wrong answer. */
async function missingOf(path: string, numbers: number[]) {
  const store = await open(path);
  const missing: number[] = [];
  for (const number of numbers) {
    const quick = store.get(answerKey(number));
    const found = quick === 'unsure' ? await store.search(answerKey(number)) : quick;
    if (found === undefined) missing.push(number);
    else if (found.toString() !== answerTo(number)) throw new Error(`the answer to ${number} is wrong`);
  }
  await store.close();
  return missing;
}

test('many writers at once lose no answer, whether they finish or die, and the indexes stay few', async () => {
  const path = folder();
  const writer = async (lane: number) => {
    for (const turn of range(0, 8)) {
      const store = await open(path);
      const first = (turn * 5 + lane) * 200;
      await Promise.all([put(store, range(first, first + 150)), put(store, range(first + 150, first + 200))]);
      if ((turn + lane) % 3 > 0) await store.seal();
      await store.close();
    }
  };
  await Promise.all(range(0, 5).map(writer));
  expect(await missingOf(path, range(0, 8003))).toEqual([8000, 8001, 8002]);
  expect(readdirSync(path).filter((name) => name.endsWith('.index')).length).toBeLessThan(6);
});

test('a file that is torn, spoilt or lost costs calls, and never gives a wrong answer', async () => {
  const sound = folder();
  for (const turn of range(0, 3)) {
    const store = await open(sound);
    await put(store, range(turn * 40, turn * 40 + 40));
    if (turn < 2) await store.seal();
    await store.close();
  }
  const damage = fc.record({ file: fc.nat(), how: fc.constantFrom('flip', 'cut', 'remove'), at: fc.noBias(fc.nat()) });
  await fc.assert(
    fc.asyncProperty(damage, async ({ file, how, at }) => {
      const path = folder();
      cpSync(sound, path, { recursive: true });
      const name = readdirSync(path)[file % 5];
      const bytes = readFileSync(join(path, name));
      // Towards the end, where a log has its short answers and an index its footer.
      const place = bytes.length - 1 - (at % Math.min(bytes.length, 1500));
      bytes[place] ^= 1 << (at % 8);
      if (how === 'remove') rmSync(join(path, name));
      else writeFileSync(join(path, name), how === 'cut' ? bytes.subarray(0, place) : bytes);

      const missing = await missingOf(path, range(0, 120));
      expect(missing.length).toBeLessThanOrEqual(how === 'flip' ? 1 : name.endsWith('.index') ? 0 : 40);
      const mender = await open(path);
      await put(mender, missing);
      await mender.close();
      expect(await missingOf(path, range(0, 120))).toEqual([]);
    }),
    { seed: 14, numRuns: 60 },
  );
});

test('arguments have one key if they are equal, and only then', () => {
  expect(answerKey({ a: 1, b: [2] })).toBe(answerKey({ b: [2], a: 1 }));
  const different = [1, '1', 1n, [1], ['1'], [[1]], '[1]', null, 'null', undefined, [], {}, [undefined], { a: 1 }];
  const more = [[['a', 1]], new Date(1), new Set([1]), Buffer.from([1]), new Int8Array([1]), '\ud800', '\ud801'];
  expect(new Set([...different, ...more].map(answerKey)).size).toBe(different.length + more.length);
  expect(() => answerKey({ body: new AbortController() })).toThrow('an instance of AbortController');
});
