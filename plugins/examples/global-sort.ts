// Sorts CSV rows by a numeric column, largest first. The output files, in name order, are one sorted table.
//   mr run global-sort.ts sales.csv --param by=amount -o sorted
import { desc, type PipelineArguments, read, type Write } from 'millrace';

export default ({ params: { by = 'amount' } }: PipelineArguments): Write =>
  read
    .csv({ types: { [by]: 'number!' } })
    .sortBy(desc(by))
    .write.csv();
