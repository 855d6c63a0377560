// The files in frozen/ were written by a release, and are never written again. Every later one must read them.
import { cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeHead } from '../../services/coordinator/journal/head-format.js';
import { openJournal } from '../../services/coordinator/journal/journal.js';
import { ListTasksRequest } from '../../services/lib/rpc/generated/mr/v1/jobs.js';
import { FakeStorage } from '../simulation/fake-storage.js';
import { folder, ROOT } from '../support/mr.js';
import { startCluster } from './frozen-cluster.js';

const FROZEN = join(ROOT, 'test/compat/frozen');

let cluster: Awaited<ReturnType<typeof startCluster>>;
let journal: Awaited<ReturnType<typeof openJournal>>;
let outputs: FakeStorage;

/** Starts a coordinator for each test, on a copy of the journal and of the output folders that were frozen with it. */
function thaw(name: string, kind: string, emptyFolders: string[] = []) {
  beforeEach(async () => {
    const state = folder();
    cpSync(join(FROZEN, name, kind), state, { recursive: true });
    journal = await openJournal(state);
    outputs = new FakeStorage();
    for (const path of emptyFolders) outputs.addFolder(path);
    const texts = JSON.parse(readFileSync(join(FROZEN, name, 'outputs.json'), 'utf8'));
    for (const [path, text] of Object.entries<string>(texts)) {
      outputs.addFolder(dirname(`/results/${path}`));
      outputs.put(`/results/${path}`, text);
    }
    cluster = await startCluster(journal, outputs.connect());
  });
  afterEach(async () => {
    await cluster.coordinator.stop();
    await journal.close();
  });
}

describe.each(['records', 'snapshot'])('a version 1 journal that starts with %s', (kind) => {
  thaw('journal-1', kind, ['/results/running/.mr-staging/files-job-running']);

  test('remembers how its jobs ended, and finishes the one that was being published', async () => {
    expect(journal.recovered.snapshot !== undefined).toBe(kind === 'snapshot');
    await cluster.coordinator.whenEnded('job-publishing');
    expect((await cluster.coordinator.listJobs({})).jobs).toMatchObject([
      { name: 'running', state: 'JOB_STATE_RUNNING', counters: { words: 5 }, attempts: 3, failedAttempts: 1 },
      { name: 'publishing', state: 'JOB_STATE_SUCCEEDED', counters: { words: 10 } },
      { name: 'cancelled', state: 'JOB_STATE_CANCELLED' },
      { name: 'failed', state: 'JOB_STATE_FAILED', failure: { code: 'bad-record' } },
      { name: 'succeeded', counters: { words: 20 }, attempts: 11, passes: [{ step: 'count' }, { step: 'rank' }] },
    ]);
    expect(outputs.textsUnder('/results/publishing')).toEqual({
      _SUCCESS: expect.stringContaining('job-publishing'),
      'mr-out-0': 'part 0\n',
      'mr-out-1': 'part 1\n',
    });
  });

  test('goes on with its running job, and still accepts the attempt that was under way', async () => {
    const [{ coordinator }, jobId] = [cluster, 'job-running'];
    expect(await coordinator.submit(coordinator.specOf(jobId), 'request-running')).toBe(jobId);
    expect(coordinator.specOf(jobId)).toMatchObject({ params: { day: '1' }, settings: { maxAttempts: 7 } });
    expect((await coordinator.listTasks(ListTasksRequest.fromPartial({ jobId }))).tasks).toMatchObject([
      { inputs: ['a.txt'], state: 'TASK_STATE_ACCEPTED' },
      { inputs: ['b.txt'], state: 'TASK_STATE_RUNNING', attempts: 2 },
      { state: 'TASK_STATE_PENDING' },
      { state: 'TASK_STATE_PENDING' },
    ]);

    await cluster.reportMap({ jobId, attemptId: 3 }, { result: { counters: { words: 2 }, digest: 'd' } });
    for (const attemptId of [4, 5]) {
      const task = await cluster.takeReduce();
      expect(task).toMatchObject({ attemptId, segments: [{ address: 'w1:7000', attemptIds: [1, 3] }] });
      await cluster.reportReduce(task, { result: {} });
    }
    expect(await coordinator.whenEnded(jobId)).toMatchObject({ state: 'JOB_STATE_SUCCEEDED', counters: { words: 7 } });
  });
});

describe.each(['records', 'snapshot'])('a version 2 journal that starts with %s', (kind) => {
  thaw('journal-2', kind);

  test('goes on with a graph that has a broadcast, a shuffle between reduces and two outputs', async () => {
    expect(journal.recovered.snapshot !== undefined).toBe(kind === 'snapshot');
    const jobId = 'job-diamond';
    await cluster.reportReduce(
      { jobId, attemptId: 5 },
      { state: 'ATTEMPT_STATE_FAILED', failure: { code: 'drained' } },
    );
    const task = await cluster.takeReduce();
    expect(task).toMatchObject({ attemptId: 6, pass: 3, segments: [{ attemptIds: [4], share: { pass: 2, node: 4 } }] });

    outputs.put('/results/diamond/.mr-staging/files-job-diamond/6-0', 'top\n');
    const file = { name: 'top/mr-out-0', staged: '6-0', node: 5, bytes: 4, checksum: 'crc32:00000000' };
    await cluster.reportReduce(task, { result: { outputs: [file] } });
    expect(await cluster.coordinator.whenEnded(jobId)).toMatchObject({
      state: 'JOB_STATE_SUCCEEDED',
      counters: { visits: 10 },
    });
    expect(outputs.textsUnder('/results/diamond')).toEqual({
      _SUCCESS: expect.stringContaining(jobId),
      'top/mr-out-0': 'top\n',
      'totals/mr-out-0': 'totals\n',
    });
  });
});

test('the head of a version 2 journal in S3 names its leader, its pieces and its last records', () => {
  const { tail, ...head } = decodeHead('head', readFileSync(join(FROZEN, 'journal-2/head')));
  expect({ ...head, tail: tail.map(String) }).toEqual({
    term: 3,
    leader: { token: 'token', description: 'head:50051' },
    serial: 9,
    pieces: [{ name: 'journal/pieces/3-1', bytes: 80 }],
    tail: ['first', 'second'],
  });
});
