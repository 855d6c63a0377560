// Publishing, stopped before each of its steps in turn.
import { dirname } from 'node:path';
import { createPublisher } from '../../../services/coordinator/output/publisher.js';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';
import { FakeStorage } from '../../simulation/fake-storage.js';
import { finish, isOwner, specFor, stage } from './publishing.js';

const filesOf = (job: string, names: string[]) => names.map((name) => ({ name, bytes: `${job} ${name}` }));
const textsOf = (files) => Object.fromEntries(files.map(({ name, bytes }) => [name, bytes]));

const OLD = filesOf('old', ['mr-out-0', 'mr-out-1', 'b/mr-out-0']);
const DAYS = filesOf('old', ['day=1/mr-out-0', 'day=2/mr-out-0', 'day=2/mr-out-1']);
const WAYS = [
  { way: '--overwrite', output: { overwrite: true }, old: OLD, files: filesOf('new', ['mr-out-0', 'a/mr-out-0']) },
  { way: "Hadoop's layout", output: { layout: 'hadoop' }, files: filesOf('new', ['part-00000', 'part-00001']) },
  {
    way: '--overwrite-partitions',
    output: { overwritePartitions: true },
    old: DAYS,
    files: filesOf('new', ['day=2/mr-out-0', 'day=3/mr-out-0']),
    kept: [DAYS[0]],
  },
  { way: '--incremental', incremental: true, old: OLD, files: [OLD[1], ...filesOf('new', ['mr-out-0'])] },
  { way: '--incremental and no change', incremental: true, old: OLD, files: OLD },
];
const KINDS = WAYS.flatMap((way) => [false, true].map((movesByCopy) => ({ ...way, movesByCopy })));

describe.each(KINDS)('with $way, and movesByCopy $movesByCopy', (kind) => {
  const { output, incremental, old, files, kept = [], movesByCopy } = kind;
  const spec = { ...specFor('/out', output), settings: { ...DEFAULT_SETTINGS, incremental } };
  const wanted = textsOf([...kept, ...files]);

  /** Runs the publish until just before step `stopAt`. `wake` lets it go on, as an owner that has been replaced. */
  async function stoppedAt(stopAt: number) {
    const fake = new FakeStorage({ movesByCopy });
    const publisher = createPublisher(fake.connect());
    if (old) await finish(publisher, await stage(fake.connect(), publisher, 'old', spec, old));
    const publication = await stage(fake.connect(), publisher, 'new', spec, files);

    let [steps, go, isReplaced] = [0, () => {}, false];
    const beforeStep = () => (steps++ === stopAt ? new Promise<void>((resolve) => (go = resolve)) : undefined);
    const assertOwner = async () => (isReplaced ? Promise.reject(new Error('fenced')) : undefined);
    const running = Promise.allSettled([finish(createPublisher(fake.connect(beforeStep)), publication, assertOwner)]);
    await new Promise((resolve) => setImmediate(resolve));
    const wake = () => {
      isReplaced = true;
      go();
      return running;
    };
    return { fake, publication, wake, wasStopped: steps > stopAt };
  }

  function expectMarkerToTellTheTruth(fake: FakeStorage) {
    const { _SUCCESS: marker, ...rest } = fake.textsUnder('/out');
    const visible = Object.fromEntries(Object.entries(rest).filter(([name]) => !name.startsWith('.')));
    if (marker === undefined) return;
    expect(visible).toEqual(marker.includes('"job":"old"') ? textsOf(old) : wanted);
    const listed = marker && JSON.parse(marker).outputs.map(({ name }) => name);
    if (listed) expect(listed.sort()).toEqual(Object.keys(visible));
  }

  test('a disk with no room for the summary leaves the output as it was', async () => {
    const { fake, publication } = await stoppedAt(0);
    const before = fake.textsUnder('/out');
    const full = fake.connect((step) => (step.startsWith('write') ? Promise.reject(new Error('ENOSPC')) : undefined));
    await expect(finish(createPublisher(full), publication)).rejects.toThrow('ENOSPC');
    expect(fake.textsUnder('/out')).toEqual(before);
  });

  test('a successor finishes it, and the owner that then wakes changes nothing', async () => {
    let stopAt = 0;
    for (let hasMoreSteps = true; hasMoreSteps; stopAt++) {
      const { fake, publication, wake, wasStopped } = await stoppedAt(stopAt);
      hasMoreSteps = wasStopped;
      const successor = createPublisher(fake.connect(() => expectMarkerToTellTheTruth(fake)));
      await finish(successor, publication, isOwner);
      const result = { ...wanted, _SUCCESS: spec.output.layout === 'hadoop' ? '' : publication.summaryJson };
      expect(fake.textsUnder('/out')).toEqual(result);

      await wake();
      expect(fake.textsUnder('/out')).toEqual(result);
      expect(fake.folders).toEqual(
        new Set(['/', '/out', ...Object.keys(wanted).map((name) => dirname(`/out/${name}`))]),
      );
    }
    expect(stopAt).toBeGreaterThan(15);
  });
});
