// The program that Spark pipes its tasks through, fed as Spark would feed it.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_SETTINGS } from '../../services/lib/job/spec.js';
import { buildPackage } from '../../services/spark/package.js';
import { decodeLine, encodeLine } from '../../services/spark/wire.js';
import { folder, mr, ROOT } from '../support/mr.js';

/** Builds the package for `wc`, and maps one file with it. */
async function shipWc(name: string, contents: Buffer) {
  const [cwd, staging] = [folder({ [name]: contents }), folder()];
  const plugin = { digest: 'digest', fileName: 'plugin.mjs' };
  await buildPackage(
    join(cwd, 'package'),
    { plugin, files: {} },
    new Map([['digest', join(ROOT, 'dist/plugins/wc.mjs')]]),
  );
  const pass = { step: 0, round: 0, maps: 1, reducers: 1, boundaries: [], counters: {}, layout: 'millrace' };
  const graph = { nodes: [0, 1], shuffles: [{ node: 0, partitions: 1, partition: 'hash' }], broadcasts: {} };
  const plan = { ...pass, ...graph, version: 1, plugin, files: {}, params: {}, settings: DEFAULT_SETTINGS, staging };
  writeFileSync(join(cwd, 'plan.json'), JSON.stringify({ jobId: 'job', plan, isPiped: true }));
  function pipe(kind, input) {
    const args = ['package/dist/spark-task.js', kind, 'plan.json'];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd,
      input,
      encoding: 'utf8',
      timeout: 60_000,
    });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    return stdout;
  }

  const file = { path: name, location: join(cwd, name), bytes: contents.length, version: '' };
  const splits = [{ ...file, source: '', start: 0, end: contents.length, fromStep: false }];
  return { pipe, staging, shuffled: pipe('map', `${encodeLine({ index: 0, splits })}\n`) };
}

test('the shipped package maps and reduces on its own, also when all its input is there before it starts', async () => {
  const { pipe, staging, shuffled } = await shipWc('in.txt', Buffer.from('b a b\n'));
  const { result } = decodeLine(pipe('reduce', shuffled));
  expect(readFileSync(join(staging, result.outputs[0].staged), 'utf8')).toBe('a 1\nb 2\n');
  // A failed fetch ends the input early. Spark must see no result, and no exit status that hides the cause.
  expect(pipe('reduce', shuffled.slice(0, -2))).toBe('');
});

test.each(['bz2', 'xz', 'zst'])('the shipped package has the WebAssembly that unpacks .%s', async (extension) => {
  const path = join(ROOT, `test/fixtures/compressed/grain.${extension}`);
  const { pipe, staging, shuffled } = await shipWc(`in.${extension}`, readFileSync(path));
  const { result } = decodeLine(pipe('reduce', shuffled));
  const { stdout } = await mr(['run', 'wc', path], { cwd: folder() });
  expect(stdout).not.toBe('');
  expect(readFileSync(join(staging, result.outputs[0].staged), 'utf8')).toBe(stdout);
});
