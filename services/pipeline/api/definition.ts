import {
  DEFINITION,
  type Definition,
  definitionIn,
  type LiveOperation,
  type LiveOperator,
  PIPELINE_VERSION,
} from '../operators.js';
import { refuse } from './arguments.js';

/** What the engine can run: a dataset, a write, or several of them. */
export abstract class Defined {
  /** @internal */
  declare readonly [DEFINITION]: Definition;

  constructor(definition: Omit<Definition, 'version'>) {
    this[DEFINITION] = { version: PIPELINE_VERSION, ...definition };
  }
}

export function operatorOf(operation: LiveOperation, ...inputs: readonly unknown[]): { operator: LiveOperator } {
  // V8 words a stack only when it is read, which planning alone does.
  const site = new Error();
  const operators = inputs.map((input) => {
    const operator = definitionIn(input)?.operator;
    return operator && !operator.operation.kind.startsWith('write')
      ? operator
      : refuse(operation.kind, 'a dataset', input);
  });
  return { operator: { operation, inputs: operators, site } };
}
