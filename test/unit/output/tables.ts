// Writes tables in memory, and makes them agree as a job's last pass does.
import { loadOutputFormat } from '../../../services/lib/formats/write.js';
import { rewriteTable } from '../../../services/lib/formats/writers/rewrite.js';
import { agreedSchemas, decodeSchema, fitsSchema } from '../../../services/lib/job/table-schema.js';

/** Stands among rows, and ends the row group. */
export const FLUSH = Symbol('flush');

export async function writeTable(options, rows) {
  const chunks = [];
  const writer = (await loadOutputFormat(options)).createWriter((bytes) => chunks.push(Buffer.from(bytes)));
  for (const row of rows) {
    if (row === FLUSH) writer.flush();
    else writer.record(row);
  }
  writer.end();
  return { bytes: Buffer.concat(chunks), schema: writer.schema?.() };
}

/** `parts` has the rows of each file, by the file's name or number. */
export async function writeAgreed(options, parts) {
  const files = [];
  for (const [name, rows] of Object.entries(parts)) files.push({ name, ...(await writeTable(options, rows)) });
  const agreed = agreedSchemas(files);
  return Promise.all(files.map((file, index) => conformed(file, agreed[index])));
}

async function conformed({ name, bytes, schema }, agreed) {
  if (fitsSchema(schema, agreed)) return { bytes, rewritten: false };
  const handle = { read: async (target, position) => bytes.copy(target, 0, position), close: async () => {} };
  const file = { path: name, location: name, bytes: bytes.length, version: '' };
  const chunks = [];
  await rewriteTable(
    {
      file,
      schema: decodeSchema(schema),
      agreed: decodeSchema(agreed),
      storage: { open: async () => handle },
      onProgress() {},
    },
    (chunk) => chunks.push(Buffer.from(chunk)),
  );
  return { bytes: Buffer.concat(chunks), rewritten: true };
}
