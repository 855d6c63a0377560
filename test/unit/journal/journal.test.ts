import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { openJournal, type Journal } from '../../../services/coordinator/journal/journal.js';
import { deafProbe } from '../../simulation/fake-disk.js';
import { folder } from '../../support/mr.js';

const append = (journal: Journal, ...texts: string[]) => journal.append(texts.map((text) => Buffer.from(text)));
const filesIn = (dir: string) => readdirSync(dir).map((name) => [name, readFileSync(`${dir}/${name}`)]);

async function recover(dir: string) {
  const journal = await openJournal(dir);
  await journal.close();
  return { snapshot: journal.recovered.snapshot?.toString(), records: journal.recovered.records.map(String) };
}

async function journalWith(...texts: string[]) {
  const dir = folder();
  const journal = await openJournal(dir);
  for (const text of texts) await append(journal, text);
  await journal.close();
  return dir;
}

test('compaction is wanted as records pile up, and keeps what is appended after it', async () => {
  const dir = folder();
  const journal = await openJournal(dir, { compactAfterBytes: 1000 });
  await append(journal, 'x'.repeat(900));
  expect(journal.wantsCompaction).toBe(false);
  await append(journal, 'x'.repeat(900));
  expect(journal.wantsCompaction).toBe(true);
  await journal.compact([Buffer.from('state')]);
  await append(journal, 'a', 'b');
  expect(journal.wantsCompaction).toBe(false);
  await journal.close();
  expect(statSync(`${dir}/log-1`).size).toBeLessThan(100);
  expect(await recover(dir)).toEqual({ snapshot: 'state', records: ['a', 'b'] });
  expect(readdirSync(dir)).toEqual(['epoch-2', 'log-2']);
});

test('a torn tail is dropped for good, so that later appends can be read', async () => {
  const dir = await journalWith('a');
  appendFileSync(`${dir}/log-1`, 'half a fra');
  const journal = await openJournal(dir);
  await append(journal, 'b');
  await journal.close();
  expect((await recover(dir)).records).toEqual(['a', 'b']);
});

test.each([
  ['first', 'fir5t', /log-1 is damaged at byte 35/],
  ['journal 2', 'journal 3', /log-1 is of version 3, and this release reads only up to version 2/],
])('a log with %s changed to %s is refused, and no file changes', async (from, to, message) => {
  const dir = await journalWith('first', 'second');
  writeFileSync(`${dir}/log-1`, readFileSync(`${dir}/log-1`, 'latin1').replace(from, to), 'latin1');
  const before = filesIn(dir);
  await expect(openJournal(dir)).rejects.toThrow(message);
  expect(filesIn(dir)).toEqual(before);
});

test('a live owner keeps its journal, however long the path', async () => {
  const dir = `${folder()}/${'long/'.repeat(60)}journal`;
  const owner = await openJournal(dir);
  await expect(openJournal(dir)).rejects.toThrow(`in use by another coordinator (process ${process.pid} on`);
  await append(owner, 'still mine');
  await owner.close();
  expect((await recover(dir)).records).toEqual(['still mine']);
});

test('an owner that cannot be probed is fenced, and stays so', async () => {
  const dir = folder();
  const old = await openJournal(dir, { probe: deafProbe });
  await append(old, 'a');
  const successor = await openJournal(dir);
  await expect(append(old, 'late')).rejects.toThrow(/taken over/);
  await expect(old.compact([Buffer.from('late')])).rejects.toThrow(/taken over/);
  await expect(old.destroy()).rejects.toThrow(/taken over/);
  await append(successor, 'b');
  await successor.close();
  expect((await recover(dir)).records).toEqual(['a', 'b']);
});

test('an owner whose folder was removed does not mistake a new epoch 1 for its own', async () => {
  const dir = folder();
  const old = await openJournal(dir);
  rmSync(dir, { recursive: true });
  const newcomer = await openJournal(dir);
  await expect(old.compact([Buffer.from('stale')])).rejects.toThrow(/taken over/);
  await old.close();
  await newcomer.destroy();
  expect(readdirSync(dir)).toEqual([]);
});
