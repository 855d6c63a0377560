// Finds and reads inputs on disk as a job would, and builds the archives to try that on.
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { DRAINED } from '../../../services/lib/formats/format.js';
import { resolveInputs } from '../../../services/lib/formats/inputs.js';
import { openSplit } from '../../../services/lib/formats/read.js';
import { encodeReading } from '../../../services/lib/formats/reading.js';
import { canSplit } from '../../../services/lib/job/file-detail.js';
import { storage } from '../../../services/lib/storage/index.js';

export function find(cwd, names, { demand, folderFilters, ...options }) {
  void [demand, folderFilters];
  return resolveInputs(names, { cwd, spoolDir: join(cwd, '.spool'), reading: encodeReading(options) });
}

/** Each record as `[path, record]`. */
export async function readWithPaths(cwd, names, options, splitBytes = Infinity) {
  const records = [];
  for (const file of (await find(cwd, names, options)).files) {
    const step = canSplit(file) && options.format !== 'file' ? splitBytes : Infinity;
    for (let start = 0; start === 0 || start < file.bytes; start += step) {
      const split = { ...file, source: '', start, end: Math.min(file.bytes, start + step), fromStep: false };
      const cursor = await openSplit(split, options, storage);
      try {
        while (await cursor.refill()) {
          for (let record; (record = cursor.next()) !== DRAINED;) records.push([file.path, record]);
        }
      } finally {
        await cursor.close();
      }
    }
  }
  return records;
}

export const readAll = async (...args) => (await readWithPaths(...args)).map(([, record]) => record);

export const jsonl = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** A member is its contents, or a header such as that of a link. */
export function tarOf(members) {
  const tar = pack();
  for (const [name, member] of Array.isArray(members) ? members : Object.entries(members)) {
    if (member.type) tar.entry({ name, ...member });
    else tar.entry({ name }, member);
  }
  tar.finalize();
  return buffer(tar);
}

export function zipOf(members, { method = 8, flags = 0 } = {}) {
  const fields = (...pairs) =>
    Buffer.concat(pairs.map(([bytes, value]) => Buffer.from(Uint32Array.of(value).buffer, 0, bytes)));
  const [locals, directory] = [[], []];
  let offset = 0;
  for (const [path, contents] of Object.entries(members)) {
    const [name, plain] = [Buffer.from(path), Buffer.from(contents)];
    const packed = method === 8 ? deflateRawSync(plain) : plain;
    const sizes = fields([4, crc32(plain)], [4, packed.length], [4, plain.length], [2, name.length], [2, 0]);
    const shared = Buffer.concat([fields([2, 20], [2, flags], [2, method], [4, 0]), sizes]);
    locals.push(Buffer.concat([fields([4, 0x04034b50]), shared, name, packed]));
    directory.push(fields([4, 0x02014b50], [2, 20]), shared, Buffer.alloc(10), fields([4, offset]), name);
    offset += locals.at(-1).length;
  }
  const [count, listing] = [locals.length, Buffer.concat(directory)];
  const end = fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...locals, listing, end]);
}
