import { linkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { BatchedList, unbatched } from '../../../services/lib/job/file-batch.js';
import { planMaps, sampleWindows, sourceFile } from '../../../services/plan/splits.js';
import { folder } from '../../support/mr.js';
import { find } from './on-disk.js';

test('files in batches make the tasks and the sample that they make one by one', () => {
  const file = fc.record({ bytes: fc.oneof(fc.nat(100), fc.nat(9_000_000)), ending: fc.constantFrom('', '.gz') });
  const settings = fc.record(
    { splitBytes: fc.integer({ min: 2e6, max: 9e7 }), sampleRecords: fc.constant(5), incremental: fc.boolean() },
    { requiredKeys: [] },
  );
  const cut = fc.constantFrom(undefined, 'file-per-task', 'one-task');
  const property = fc.property(
    fc.array(file, { maxLength: 600, size: 'max' }),
    fc.nat(3),
    settings,
    cut,
    (drawn, plain, settings, cut) => {
      const files = drawn.map(({ bytes, ending }, n) => ({
        path: `${n}`,
        location: `/${n}${ending}`,
        bytes,
        version: '1',
      }));
      const list = new BatchedList(plain);
      for (const file of files) list.push(file);
      const plan = (entries) => {
        const sources = entries.map((entry) => sourceFile(entry, { name: 'in', splittable: true }, false));
        const maps = planMaps({ plugin: {}, settings }, cut, sources).map((splits) => [...unbatched(splits)]);
        return JSON.stringify([maps, sampleWindows(sources, 4)]);
      };
      expect(plan(list.flush())).toBe(plan(files));
    },
  );
  fc.assert(property, { seed: 4, numRuns: 40 });
});

test('a long list of files ends in batches, and keeps the order of its paths', async () => {
  const cwd = folder({ 'a/x': 'x', 'a.1': '', 'a0/x': '' });
  const names = Array.from({ length: 17_000 }, (_, n) => `a/${n}`);
  for (const name of names) linkSync(join(cwd, 'a/x'), join(cwd, name));
  const { files } = await find(cwd, ['*'], { format: 'lines' });
  expect(files.length).toBeLessThan(16_400);
  expect(Array.from(unbatched(files), ({ path }) => path).join()).toBe([...names, 'a/x', 'a.1', 'a0/x'].sort().join());
});
