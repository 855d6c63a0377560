// All that a pipeline is written with.
export { count, countDistinct, first, fold, last, list, max, mean, min, quantile, sum } from './aggregators.js';
export type { PipelineArguments, RowContext, TaskContext } from './contexts.js';
export { type Dataset, desc, type Groups } from './dataset.js';
export { from, input, read, source } from './sources.js';
export { outputs, type Write } from './writes.js';
