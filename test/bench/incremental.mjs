// What --incremental saves and costs, on an aggregate whose input gains one file.
import assert from 'node:assert/strict';
import { linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { alternate, measureCommands } from './support/measure.mjs';
import { benchFile, digestOf } from './support/outputs.mjs';

const inFiles =
  (files, hasTargets) =>
  async ({ cli, workDir, data, megabytes, runs }) => {
    const source = data('logs', megabytes, files);
    const [input, output, cache] = [`in-${files}`, 'out', 'cache'].map((name) => join(workDir, name));
    const names = readdirSync(source);
    // A name from the middle, as one at the end would move no other file's task under any plan.
    const newcomer = names[names.length >> 1];
    const add = (name) => linkSync(join(source, name), join(input, name));
    const remove = (...paths) => paths.forEach((path) => rmSync(path, { recursive: true, force: true }));
    const mr = (...flags) =>
      measureCommands([
        [
          process.execPath,
          cli,
          'run',
          benchFile('jobs/aggregate.mjs'),
          input,
          '-o',
          output,
          '--cache',
          cache,
          ...flags,
        ],
      ]);
    mkdirSync(input);
    names.forEach(add);

    let expected;
    const { plain, first, unchanged, added } = await alternate(
      {
        async plain() {
          remove(output, cache);
          const sample = await mr();
          expected = await digestOf(output, { isSorted: false });
          return sample;
        },
        first() {
          remove(output, join(input, newcomer));
          return mr('--incremental');
        },
        unchanged: () => mr('--incremental'),
        async added() {
          add(newcomer);
          const sample = await mr('--incremental');
          assert.equal(await digestOf(output, { isSorted: false }), expected, "the result differs from a plain run's");
          return sample;
        },
      },
      runs,
    );
    remove(input, output, cache);
    const firstOfAll = (first.wall * files) / (files - 1);
    const target = (text) => (hasTargets ? text : undefined);
    return [
      { name: 'without the flag', value: plain.wall, unit: 's' },
      { name: 'the first run', value: firstOfAll / plain.wall, unit: 'times as long', target: target('<= 1.15') },
      { name: 'no change', value: unchanged.wall, unit: 's', target: target('< 0.6') },
      { name: 'one new file', value: added.wall, unit: 's' },
      {
        name: 'one new file, beyond no change',
        value: (added.wall - unchanged.wall) / plain.wall,
        unit: 'of a full run',
        target: target('<= 0.1'),
      },
    ];
  };

export const CASES = { '100-files': inFiles(100, true), '10000-files': inFiles(10_000, false) };
