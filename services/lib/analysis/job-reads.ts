// What the map functions of a job use of their inputs: found once at planning, and carried in the shape's notes.
import type { JobDefinition, SourceDefinition } from '../job/definition.js';
import type { Demand } from '../job/demand.js';
import type { InputFormat } from '../job/format-options.js';
import type { PassPlan } from '../job/spec.js';
import type { RowUse } from './needs.js';
import { toDemand, toFieldTests } from './to-demand.js';

export interface JobNotes {
  reads: { step: number; input: string; use: RowUse }[];
}

const FORMATS_WITH_FIELDS: readonly InputFormat[] = ['csv', 'tsv', 'jsonl', 'json', 'parquet'];

/** Undefined if no input has fields, and the parser is then not loaded. */
export async function findJobReads({ inputs, steps }: JobDefinition): Promise<JobNotes | undefined> {
  const readers = steps.flatMap(({ sources }, step) =>
    sources.flatMap(({ from, unboundMap }) => {
      const format = typeof from === 'string' ? inputs.get(from)?.format : undefined;
      const hasFields = format !== undefined && FORMATS_WITH_FIELDS.includes(format);
      return hasFields && unboundMap ? [{ step, input: from as string, map: unboundMap }] : [];
    }),
  );
  if (readers.length === 0) return undefined;
  const { analyse } = await import('./analyse.js');
  return { reads: readers.map(({ map, ...place }) => ({ ...place, use: analyse(map, { context: 1, role: 'map' }) })) };
}

/** The demand for one split of an input. `isLimited` if only its first records are wanted, which tests would change. */
export function demandOfJob(plan: PassPlan, source: SourceDefinition, isLimited: boolean): Demand | undefined {
  const { reads = [] } = (plan.notes ?? {}) as Partial<JobNotes>;
  const use = reads.find(({ step, input }) => step === plan.step && input === source.from)?.use;
  if (use === undefined) return undefined;
  const params = Object.assign(Object.create(null) as object, plan.params);
  return toDemand(use, isLimited ? [] : toFieldTests(use, source.map, { params }));
}
