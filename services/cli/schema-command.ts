import { inspect } from 'node:util';
import { withWorkspace } from '../client/workspace.js';
import { resolveInputs } from '../lib/formats/inputs.js';
import { checkInputOptions } from '../lib/formats/options.js';
import { findSchema, type FoundSchema } from '../lib/formats/schema/find-schema.js';
import type { TypeSpec } from '../lib/job/column-types.js';
import { errorMessage } from '../lib/job/failure.js';
import type { InputOptions } from '../lib/job/format-options.js';
import { formatCount } from '../lib/job/units.js';
import { storage } from '../lib/storage/index.js';
import { EXIT } from './exit.js';
import { parseCommand, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';
import { terminal } from './terminal.js';
import { printable, shorten, table } from './text.js';

const DEFAULT_RECORDS = 10_000;
const EXAMPLE_WIDTH = 40;

export async function schemaCommand(args: string[]): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.schema, args);
  if (operands.length === 0) throw wrongCall('name a file, a folder or a glob', 'mr schema');
  const { format, encoding, delimiter, skipRows, sample = DEFAULT_RECORDS } = flags;
  const stated = Object.entries({ format, encoding, delimiter, skipRows }).filter(([, value]) => value !== undefined);
  const given = Object.fromEntries(stated) as Partial<InputOptions>;
  try {
    checkInputOptions({ format: 'csv', ...given });
  } catch (error) {
    throw wrongCall(errorMessage(error), 'mr schema');
  }
  const schema = await withWorkspace({}, async (spoolDir) => {
    const { files, warnings } = await resolveInputs(operands, { cwd: process.cwd(), spoolDir });
    for (const warning of warnings) terminal.log('warn', warning);
    return findSchema(files, given, sample, storage);
  });
  const columns = schema.columns.map((column) => ({ ...column, example: exampleText(column.example) }));
  console.log(printable(flags.json ? JSON.stringify({ ...schema, columns }, undefined, 2) : asSource(schema)));
  return EXIT.success;
}

/** All of it can be pasted into a plugin: what is not the options is a comment. */
function asSource({ options, columns, records, notes }: FoundSchema): string {
  const rows = columns.map(({ name, type, nulls, example }) => {
    const remarks = [example !== undefined && exampleText(example), nulls > 0 && `${formatCount(nulls)} empty`];
    const remark = remarks.filter(Boolean).join('; ');
    return [`${keyText(name)}: ${typeText(type)},`, remark && `// ${remark}`];
  });
  // A nested type may be long, and would push all comments far to the right.
  const short = rows.filter(([field]) => field.length <= 60);
  const aligned = table(short);
  return [
    `// Fitted to ${formatCount(records)} ${records === 1 ? 'record' : 'records'}.`,
    ...notes.map((note) => `// ${note.replace(/[\n\r\u2028\u2029]/g, ' ')}`),
    '{',
    ...Object.entries(options)
      .filter(([name]) => name !== 'types')
      .map(([name, value]) => `  ${name}: ${literal(value)},`),
    '  types: {',
    ...rows.map((row) => `    ${aligned[short.indexOf(row)] ?? row[0]}`),
    '  },',
    '}',
  ].join('\n');
}

function typeText(type: TypeSpec): string {
  if (typeof type === 'string') return literal(type);
  if (Array.isArray(type)) return `[${typeText(type[0])}]`;
  return `{ ${Object.entries(type)
    .map(([name, inner]) => `${keyText(name)}: ${typeText(inner)}`)
    .join(', ')} }`;
}

function keyText(name: string): string {
  if (name === '__proto__') return `[${literal(name)}]`;
  return /^[a-z_$][\w$]*$/i.test(name) ? name : literal(name);
}

function literal(value: unknown): string {
  const text = inspect(value, { breakLength: Infinity, compact: true, maxStringLength: null });
  // Backticks are not allowed around a field's name, and these two characters would end a comment.
  return (text.startsWith('`') ? JSON.stringify(value) : text)
    .replaceAll('\u2028', '\\u2028')
    .replaceAll('\u2029', '\\u2029');
}

function exampleText(value: unknown): string {
  return value === undefined ? '' : shorten(literal(value), EXAMPLE_WIDTH);
}
