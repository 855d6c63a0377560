import { MillraceError } from '../../lib/job/failure.js';
import { suggest } from '../../lib/job/suggest.js';
import type { NodeOf } from './logical-plan.js';
import { knownFields } from './shapes.js';

/** A misspelt field would send every row to the folder for null in silence. */
export function checkPartitionFields({ operation, inputs, name, at }: NodeOf<'write'>, isTable: boolean): void {
  const { partitionBy } = operation;
  const refuse = (problem: string, hint = ''): never => {
    throw new MillraceError('refused', `partitionBy, of ${name} at ${at}, ${problem}`, { hint });
  };
  const repeated = partitionBy.find((field, index) => partitionBy.indexOf(field) < index);
  if (repeated !== undefined) refuse(`names "${repeated}" twice`);
  const known = knownFields(inputs[0]);
  if (known === undefined || partitionBy.length === 0) return;
  const stray = partitionBy.find((field) => !known.includes(field));
  if (stray !== undefined) refuse(`names "${stray}", which the rows lack`, suggest(stray, known));
  if (isTable && partitionBy.length === known.length) refuse('takes every field, which leaves the files no column');
}
