import { canSplit } from '../../job/file-detail.js';
import type { InputFormat, InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import { MiB } from '../../job/units.js';
import type { Storage } from '../../storage/storage.js';
import { codecOf } from '../compression/codecs.js';
import { openPacked } from '../contents.js';
import { BadRecord, DRAINED } from '../format.js';
import { withRanges } from '../input-file.js';
import { openSplit } from '../read.js';

const MAX_WINDOWS = 16;
const MIN_WINDOW_BYTES = MiB;
const JSON_START = /^\ufeff?\s*(\{\s*["}]|\[\s*([[{\]]|$))/;

export interface Sample {
  records: unknown[];
  /** The first record that could not be read, in words. */
  fault?: string;
}

/** From the file's first bytes, and otherwise from its name. Only `mr schema` guesses, and it prints what it took. */
export function guessFormat(file: InputFile, storage: Storage): Promise<InputFormat> {
  return withRanges(file, storage, async (ranges) => {
    const codec = codecOf(file.path, ranges.head);
    const start = String(codec ? (await openPacked(ranges, codec)).head : ranges.head);
    const extension = /\.(parquet|csv|tsv|tab|jsonl|ndjson|json)(\.\w+)?$/i.exec(file.path)?.[1].toLowerCase();
    if (extension === 'parquet' || (start.startsWith('PAR1') && start.includes('\0'))) return 'parquet';
    if (extension === 'tsv' || extension === 'tab') return 'tsv';
    if (extension === 'csv' || (extension === undefined && !JSON_START.test(start))) return 'csv';
    const isOnePerLine = /^\ufeff?\s*\{.*\}\s*\n\s*\{/.test(start);
    return extension === 'jsonl' || extension === 'ndjson' || isOnePerLine ? 'jsonl' : 'json';
  });
}

/** About `wanted` records, from places all over the files. */
export async function sampleRecords(
  files: InputFile[],
  options: InputOptions,
  wanted: number,
  storage: Storage,
): Promise<Sample> {
  const windows = files.flatMap((file) => {
    const most =
      canSplit(file) && options.format !== 'json' && options.format !== 'parquet' ? MAX_WINDOWS / files.length : 1;
    const count = Math.max(1, Math.floor(Math.min(most, file.bytes / MIN_WINDOW_BYTES)));
    const edge = (index: number): number => Math.floor((file.bytes * index) / count);
    return Array.from({ length: count }, (_, at) => ({
      ...file,
      source: '',
      start: edge(at),
      end: edge(at + 1),
      fromStep: false,
    }));
  });
  const sample: Sample = { records: [] };
  for (const [index, window] of windows.entries()) {
    let left = Math.ceil((wanted - sample.records.length) / (windows.length - index));
    const cursor = await openSplit(window, options, storage);
    try {
      for (let isDrained = true; left > 0 && (!isDrained || (await cursor.refill()));) {
        try {
          const record = cursor.next();
          isDrained = record === DRAINED;
          if (isDrained) continue;
          sample.records.push(record);
        } catch (error) {
          if (!(error instanceof BadRecord)) throw error;
          isDrained = false;
          sample.fault ??=
            `${window.path}, ${cursor.unit} ${await cursor.locate(cursor.mark)}: ${error.message}. ${error.hint}`.trim();
        }
        left--;
      }
    } finally {
      await cursor.close();
    }
  }
  return sample;
}
