import type { OutputFormat, OutputOptions } from '../../lib/job/format-options.js';
import { type Definition, definitionIn } from '../operators.js';
import { code, fieldName, named, optionsOf, refuse } from './arguments.js';
import type { TaskContext } from './contexts.js';
import { Defined, operatorOf } from './definition.js';
import type { Field } from './row-types.js';

/** A job's output options, and two more. */
export interface WriteOptions<Row> extends Omit<OutputOptions, 'format'> {
  /** Fields that leave the rows, and become folders named `field=value`. */
  partitionBy?: Field<Row> | readonly Field<Row>[];
  /** With 1, each folder gets one file. */
  files?: 1;
}

/** Somewhere else to write, in two phases, so that each row arrives once whatever crashes. */
export interface Destination<Row, Token> {
  /** Called by each attempt. It stages the rows where no reader sees them, and returns JSON that says where. */
  write: (rows: Iterable<Row>, context: TaskContext) => Token | Promise<Token>;
  /** Makes the rows of the accepted attempts visible. It may be called again with the same tokens. */
  commit: (tokens: Token[], context: TaskContext) => unknown;
  /** Called if the job fails before `commit` has begun. It voids every token. */
  abort?: (context: TaskContext) => unknown;
}

/** Rows on their way to a place, or several such. Export it from the plugin. */
export class Write extends Defined {}

/** The ways to write a dataset. */
export class Writer<Row> {
  /** @internal */
  constructor(private readonly dataset: Defined) {}

  /** A line for each row: a string as it is, and anything else as JSON. */
  text(options?: WriteOptions<Row>): Write {
    return this.files('text', options);
  }

  jsonl(options?: WriteOptions<Row>): Write {
    return this.files('jsonl', options);
  }

  csv(options?: WriteOptions<Row>): Write {
    return this.files('csv', options);
  }

  tsv(options?: WriteOptions<Row>): Write {
    return this.files('tsv', options);
  }

  parquet(options?: WriteOptions<Row>): Write {
    return this.files('parquet', options);
  }

  /** Writes to a database, or anywhere else. */
  to<Token>(destination: Destination<Row, Token>): Write {
    const { write, commit, abort } = optionsOf('write.to', destination);
    const sink = {
      write: code("write.to's write", write),
      commit: code("write.to's commit", commit),
      ...(abort !== undefined && { abort: code("write.to's abort", abort) }),
    };
    return new Write(operatorOf({ kind: 'write.to', ...sink }, this.dataset));
  }

  private files(format: OutputFormat, given: unknown = {}): Write {
    const { partitionBy = [], files, ...options } = optionsOf(`write.${format}`, given);
    if (files !== undefined && files !== 1) refuse('the option files', '1', files);
    const fields = [partitionBy].flat().map((name) => fieldName('partitionBy', name));
    const write = { options: { ...options, format }, partitionBy: fields, oneFile: files === 1 };
    return new Write(operatorOf({ kind: 'write', ...write }, this.dataset));
  }
}

/** Several results of one job, each in the sub-folder of its name. They are published together. */
export function outputs(results: Readonly<Record<string, Defined>>): Write {
  const definitionOf = (result: unknown): Definition =>
    definitionIn(result) ?? refuse('outputs', 'datasets and writes', result);
  const entries = named('outputs', results, definitionOf);
  return entries.length > 0 ? new Write({ outputs: entries }) : refuse('outputs', 'at least one result', results);
}
