import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mockApi } from '../support/mock-api.js';
import { folder, mr, ROOT, summaryOf } from '../support/mr.js';
import { jsonl, resultTree } from '../support/traced-pipeline.js';

const example = (name: string) => join(ROOT, 'plugins/examples', `${name}.ts`);

test('embeddings skips the one text that is refused, and pays for each other once', async () => {
  const api = await mockApi({
    textsIn: (body) => (body as { input: string[] }).input,
    reply: (texts) => ({ data: texts.map((text) => ({ embedding: [text.length, 0.5] })) }),
  });
  api.status = (texts) => (texts.includes('') ? 400 : 200);
  const docs = Array.from({ length: 200 }, (_, index) => ({ id: `d${index}`, text: 'x'.repeat(index % 150) }));
  const cwd = folder({
    'docs.jsonl': jsonl(...docs),
    'show.mjs': "import { read } from 'millrace'; export default read.parquet('vectors');",
  });
  const run = ['run', example('embeddings'), 'docs.jsonl', '--param', `api=${api.url}`, '--max-bad-records', '2'];
  await mr([...run, '-o', 'first'], { cwd });
  await mr([...run, '-o', 'vectors'], { cwd });
  expect(api.paid()).toHaveLength(149);
  expect(summaryOf(join(cwd, 'vectors')).services).toMatchObject({ 'embeddings-text-embedding-3-small': { calls: 1 } });
  const expected = docs.filter(({ text }) => text).map((doc) => ({ ...doc, vector: [doc.text.length, 0.5] }));
  expect((await mr(['sequential', 'show.mjs'], { cwd })).stdout).toBe(jsonl(...expected));
});

test('nightly reads only the new day, and does not touch the old one', async () => {
  const request = (account: string, status: number) => ({ account, status, bytes: 10 });
  const cwd = folder({
    'logs/date=2025-03-09/a.jsonl': jsonl(request('a', 200), request('a', 503), request('b', 200)),
    'accounts.csv': 'account,plan\na,free\nb,free\n',
  });
  const run = ['run', example('nightly'), ...'--input logs=logs --input accounts=accounts.csv -o out'.split(' ')];
  await mr([...run, '--incremental'], { cwd });
  const day = join(cwd, 'out/date=2025-03-09');
  const inodes = () => readdirSync(day).map((name) => statSync(join(day, name)).ino);
  const before = inodes();

  mkdirSync(join(cwd, 'logs/date=2025-03-10'));
  writeFileSync(join(cwd, 'logs/date=2025-03-10/a.jsonl'), jsonl(request('c', 500)));
  await mr([...run, '--incremental'], { cwd });
  expect(resultTree(join(cwd, 'out'))).toEqual({
    'date=2025-03-09/mr-out-0.csv': 'plan,requests,failures,bytes,accounts\nfree,3,1,30,2\n',
    'date=2025-03-10/mr-out-0.csv': 'plan,requests,failures,bytes,accounts\n,1,1,10,1\n',
  });
  expect(inodes()).toEqual(before);
  expect(summaryOf(join(cwd, 'out')).reusedTasks).toBe(2);
});
