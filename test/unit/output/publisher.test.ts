import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createPublisher } from '../../../services/coordinator/output/publisher.js';
import { storage } from '../../../services/lib/storage/index.js';
import { folder } from '../../support/mr.js';
import { finish, runJob, specFor, stage } from './publishing.js';

const treeOf = (root: string) => readdirSync(root, { recursive: true }).sort();
const overwrite = { overwrite: true };

describe('an old result', () => {
  test('is refused, and with overwrite is replaced along with its empty folders, and nothing else', async () => {
    const out = folder({ 'notes.txt': 'mine', 'b/notes.txt': 'mine' });
    await runJob('old', specFor(out), ['mr-out-0', 'mr-out-1', 'a/x/mr-out-0', 'b/mr-out-0']);
    writeFileSync(`${out}/mr-out-7`, 'mine');
    await expect(runJob('new', specFor(out), ['mr-out-0'])).rejects.toThrow(`${out} already holds a result`);
    await runJob('new', specFor(out, overwrite), ['mr-out-0']);
    expect(treeOf(out)).toEqual(['_SUCCESS', 'b', 'b/notes.txt', 'mr-out-0', 'mr-out-7', 'notes.txt']);
    expect(readFileSync(`${out}/mr-out-0`, 'utf8')).toBe('new mr-out-0');
  });

  test.each(['out/mr-out-0', 'file-link', 'folder-link/mr-out-0'])('is kept if %s is an input', async (input) => {
    const root = folder();
    await runJob('old', specFor(`${root}/out`), ['mr-out-0']);
    symlinkSync('out/mr-out-0', `${root}/file-link`);
    symlinkSync('out', `${root}/folder-link`);
    for (const out of ['out', 'folder-link']) {
      const spec = specFor(`${root}/${out}`, overwrite, [`${root}/${input}`]);
      await expect(runJob('new', spec, ['mr-out-0'])).rejects.toThrow(`would remove the input ${root}/${input}`);
    }
    expect(treeOf(`${root}/out`)).toEqual(['_SUCCESS', 'mr-out-0']);
  });

  test.each([
    'not JSON',
    '{"version":2,"outputs":[],"badRecords":{"files":[]}}',
    '{"version":1,"outputs":[{"name":"../precious"}],"badRecords":{"files":[]}}',
  ])('is not guessed at when its summary is %s', async (summary) => {
    const root = folder({ 'out/_SUCCESS': summary, precious: 'mine' });
    await expect(runJob('new', specFor(`${root}/out`, overwrite), ['mr-out-0'])).rejects.toThrow(/cannot tell which/);
    expect(treeOf(root)).toEqual(['out', 'out/_SUCCESS', 'precious']);
  });

  test('is not given up for a new one that has lost a file', async () => {
    const out = folder();
    await runJob('old', specFor(out), ['mr-out-0']);
    const publisher = createPublisher(storage);
    const publication = await stage(storage, publisher, 'new', specFor(out, overwrite), ['mr-out-0']);
    rmSync(`${out}/.mr-staging/files-new/0`);
    await expect(finish(publisher, publication)).rejects.toThrow(/were removed or changed/);
    expect(JSON.parse(readFileSync(`${out}/_SUCCESS`, 'utf8')).job).toBe('old');
  });
});

describe("a user's file", () => {
  test.each([
    ['mr-out-0', 'mr-out-0'],
    ['a/mr-out-0', 'a/mr-out-0'],
    ['a', 'a/mr-out-0'],
    ['a/mr-out-0/inner', 'a/mr-out-0'],
  ])('%s is never replaced by the output %s', async (theirs, ours) => {
    const out = folder({ [theirs]: 'mine' });
    const before = treeOf(out);
    await expect(runJob('job', specFor(out, overwrite), [ours])).rejects.toThrow(/is in the way/);
    expect(treeOf(out)).toEqual(before);
    expect(readFileSync(`${out}/${theirs}`, 'utf8')).toBe('mine');
  });

  test.each(['mr-out-0', '_SUCCESS'])('%s is spared even if it appears after the list was journaled', async (name) => {
    const out = folder();
    const publisher = createPublisher(storage);
    const publication = await stage(storage, publisher, 'job', specFor(out), ['mr-out-0']);
    writeFileSync(`${out}/${name}`, 'mine');
    await expect(finish(publisher, publication)).rejects.toThrow(`${name} is in the way`);
  });

  test.each(['../mr-out-0', '/mr-out-0', '.mr-staging/mr-out-0', '_SUCCESS/mr-out-0'])(
    'is out of reach of the name %s',
    (name) => expect(runJob('job', specFor(folder()), [name])).rejects.toThrow('a result cannot have a file called'),
  );
});

describe('a claim', () => {
  const cluster = (isUnfinished: boolean) =>
    createPublisher(storage, {
      claimant: { id: 'c', advice: 'Ask the cluster.' },
      isUnfinished: async () => isUnfinished,
    });

  test('goes to one of several rivals, and the others cannot release it', async () => {
    const spec = specFor(`${folder()}/out`);
    const jobs = ['a', 'b', 'c', 'd'];
    const claims = await Promise.allSettled(jobs.map((job) => createPublisher(storage).claim(job, spec)));
    const winners = jobs.filter((_, index) => claims[index].status === 'fulfilled');
    expect(winners).toHaveLength(1);
    for (const job of jobs) if (job !== winners[0]) await createPublisher(storage).release(job, spec.output);
    await expect(createPublisher(storage).claim('e', spec)).rejects.toThrow(`in use by another job (${winners[0]})`);
  });

  test('of a dead job says how to get past it, and that works', async () => {
    const spec = specFor(folder());
    const staging = `${spec.output.location}/.mr-staging`;
    await cluster(true).claim('dead', spec);
    await expect(runJob('new', spec, [])).rejects.toMatchObject({
      failure: { hint: `Ask the cluster.\nIf that job is gone for good, remove ${staging} and try again.` },
    });
    rmSync(staging, { recursive: true });
    await runJob('new', spec, ['mr-out-0']);
  });

  test('that its coordinator never journaled is taken over after a restart, and only then', async () => {
    const spec = specFor(folder());
    const first = cluster(false);
    await first.claim('lost', spec);
    await expect(first.claim('next', spec)).rejects.toThrow(/in use/);
    await expect(cluster(true).claim('next', spec)).rejects.toThrow(/in use/);
    await cluster(false).claim('next', spec);
    expect(readdirSync(`${spec.output.location}/.mr-staging`)).toEqual(['claim', 'files-next']);
  });
});

test('a failed job leaves no folder that was made for it, and keeps one that was there', async () => {
  const root = folder();
  mkdirSync(`${root}/there`);
  for (const spec of [specFor(`${root}/there/a/b`), specFor(`${root}/there`)]) {
    await stage(storage, createPublisher(storage), 'job', spec, ['mr-out-0']);
    await createPublisher(storage).release('job', spec.output);
    expect(treeOf(root)).toEqual(['there']);
  }
});

test.each([
  ['file', /is a file, not a folder/],
  ['file/out', /cannot write to .*file\/out: ENOTDIR/],
])('the output %s is refused', async (name, message) => {
  const claim = createPublisher(storage).claim('job', specFor(`${folder({ file: '' })}/${name}`));
  await expect(claim).rejects.toMatchObject({ failure: { code: 'refused', message: expect.stringMatching(message) } });
});

test("Hadoop's layout wants a new folder, and leaves an empty marker", async () => {
  const root = folder();
  await expect(runJob('job', specFor(root, { layout: 'hadoop' }), [])).rejects.toThrow(/already exists/);
  expect(existsSync(root)).toBe(true);
  await runJob('job', specFor(`${root}/out`, { layout: 'hadoop' }), ['part-00000']);
  expect(readFileSync(`${root}/out/_SUCCESS`, 'utf8')).toBe('');
  await runJob('next', specFor(`${root}/out`, overwrite), ['mr-out-0']);
  expect(treeOf(`${root}/out`)).toEqual(['_SUCCESS', 'mr-out-0']);
});
