// The columns that a file itself declares, in a header or a footer.
import type { Column } from '../job/column-types.js';
import { unbatched } from '../job/file-batch.js';
import type { InputOptions } from '../job/format-options.js';
import type { InputFile } from '../job/spec.js';
import type { Storage } from '../storage/storage.js';
import { checkParquet } from './contents.js';
import { withRanges } from './input-file.js';

export function parquetColumnsOf(file: InputFile, storage: Storage): Promise<Column[]> {
  return withRanges(file, storage, async (ranges) => {
    checkParquet(ranges);
    return (await import('./parquet/file-columns.js')).parquetColumns(ranges);
  });
}

/** Of Parquet or CSV. */
export async function columnNames(file: InputFile, options: InputOptions, storage: Storage): Promise<string[]> {
  if (options.format === 'parquet') return (await parquetColumnsOf(file, storage)).map(({ name }) => name);
  const [{ readLayout }, { TextFile }] = await Promise.all([import('./csv/layout.js'), import('./text/text-file.js')]);
  return withRanges(
    file,
    storage,
    async (ranges) => (await readLayout(await TextFile.open(ranges, options), options)).names,
  );
}

/** At most `count` files at even steps, from the first to the last or to the last batch. */
export function spreadOver(files: readonly InputFile[], count: number): InputFile[] {
  const steps = Math.min(count, files.length) - 1;
  const chosen = Array.from(
    { length: steps + 1 },
    (_, index) => files[Math.round((index * (files.length - 1)) / (steps || 1))],
  );
  return chosen.map((entry) => [...unbatched([entry])][0]);
}
