// Parquet without checksums cannot show all damage. But a damaged file must end, as rows or as the file's own fault.
import { parquetWriteBuffer } from 'hyparquet-writer';
import type { Dice } from './dice.js';
import { readAnyhow, tallyOf } from './outcomes.js';

const rows = Array.from({ length: 40 }, (_, index) => index);
const column = (name: string, type: string, encoding: string | undefined, make: (row: number) => unknown) => ({
  ...{ name, type, encoding },
  data: rows.map((row) => (row % 7 === 3 ? null : make(row))),
});
const columnData = [
  column('flag', 'BOOLEAN', undefined, (row) => row % 3 === 0),
  column('id', 'INT64', 'PLAIN', (row) => BigInt(row) ** 9n),
  column('step', 'INT32', 'DELTA_BINARY_PACKED', (row) => row * row),
  column('share', 'DOUBLE', 'BYTE_STREAM_SPLIT', (row) => row / 7),
  column('kind', 'STRING', undefined, (row) => `kind ${row % 3}`),
  column('name', 'STRING', 'DELTA_BYTE_ARRAY', (row) => `name ${row}`),
  column('text', 'STRING', 'PLAIN', (row) => 'é'.repeat(row)),
  column('when', 'TIMESTAMP', undefined, (row) => new Date(1e12 * (row % 4))),
];
const FILES = ['SNAPPY', 'UNCOMPRESSED'].map((codec) =>
  Buffer.from(parquetWriteBuffer({ columnData, codec, rowGroupSize: 25, pageSize: 100 } as never)),
);

export async function fuzzParquet(dice: Dice): Promise<string[]> {
  const file = Buffer.from(dice.pick(FILES));
  for (let left = 1 + dice.below(3); left > 0; left--) {
    file[dice.below(file.length)] = dice.pick([0, 0x7f, 0xff, dice.below(256)]);
  }
  return tallyOf(await readAnyhow(dice, file, { format: 'parquet' }));
}
