// Jobs whose time is all overhead.
import { alternate } from './support/measure.mjs';
import { benchFile, mrRun } from './support/outputs.mjs';

const timed = (name, target, argsOf) => async (options) => {
  const { job } = await alternate({ job: mrRun(options, argsOf(options)) }, options.runs * 3);
  return [{ name, value: job.wall, unit: 's', target }];
};

export const CASES = {
  books: timed('wc on 3.3 MB', '< 0.8', ({ books, data }) => ['wc', books ?? data('text', 3.3)]),
  files: timed('10,000 one-line files', '< 3', ({ oneLineFiles }) => [
    benchFile('jobs/wordcount.mjs'),
    oneLineFiles(10_000),
  ]),
  stages: timed('ten stages on a few rows', '< 0.7', ({ data }) => [
    benchFile('pipelines/ten-stages.mjs'),
    data('logs', 0.001, 1),
  ]),
};
