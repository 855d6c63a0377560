import type { JobNotes } from '../lib/analysis/job-reads.js';
import { describeNeed } from '../lib/analysis/needs.js';
import type { ExplainedOperator, ExplainedStage } from '../lib/job/explanation.js';
import type { JobShape } from '../lib/job/spec.js';
import { counted } from '../lib/job/units.js';
import { explainPipeline } from '../pipeline/explain.js';
import type { PreparedJob } from './prepare.js';

export function explain({ spec: { shape }, found }: Pick<PreparedJob, 'spec' | 'found'>): ExplainedStage[] {
  return found ? explainPipeline(shape!, found) : explainJob(shape!);
}

/** Each of a job's steps is shown as one stage. */
function explainJob({ steps, notes }: JobShape): ExplainedStage[] {
  const { reads = [] } = (notes ?? {}) as Partial<JobNotes>;
  return steps.map(({ name, sources, reducers, partition, repeat }, index) => {
    const inputs = sources.flatMap(({ from }) => {
      if (typeof from !== 'string') return [];
      const use = reads.find(({ step, input }) => step === index && input === from)?.use;
      return { name: from, ...(use && { fields: describeNeed(use) }) };
    });
    const after = sources.flatMap(({ from }) => (typeof from === 'number' ? from + 1 : []));
    const again = repeat && `repeats while "${repeat.while}" is counted, for at most ${counted(repeat.max, 'round')}`;
    const operators: ExplainedOperator[] = [{ name: `${name}: map`, depth: 0, ...(again && { note: again }) }];
    if (reducers !== 0) operators.push({ name: `${name}: reduce`, depth: 0, note: `after a ${partition} shuffle` });
    return { inputs, after, operators };
  });
}
