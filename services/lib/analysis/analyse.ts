// This loads the parser, so import it late, and only when a job is planned.
import { Findings } from './findings.js';
import { KnownCalls } from './known-calls.js';
import { LeadingTests, type Role } from './leading-tests.js';
import { type RowUse, unknownUse } from './needs.js';
import { ParsedFunction } from './parsed-function.js';
import { RowFlow } from './row-flow.js';

export interface AnalysisOptions {
  /** Which parameter is the row; the first by default. */
  position?: number;
  /** Which parameter is the task's context, if one is. */
  context?: number;
  /** How it drops rows, if it does. Without a role, no tests are looked for. */
  role?: Role;
}

/** Finds from a function's source what it does with a row. Where that cannot be told, it assumes the worst. */
export function analyse(rowFunction: (...values: never[]) => unknown, options: AnalysisOptions = {}): RowUse {
  const { position = 0, context, role } = options;
  const parsed = ParsedFunction.of(Function.prototype.toString.call(rowFunction));
  if (parsed === undefined) return unknownUse('the function is bound or built in, and has no source to read');
  const obstacle = obstacleIn(parsed, position);
  if (obstacle !== undefined) return unknownUse(`the function uses ${obstacle}`);

  const { params } = parsed.root;
  const calls = new KnownCalls(parsed, context === undefined ? undefined : params.at(context));
  const findings = new Findings();
  const parameter = params.at(position);
  if (parameter) new RowFlow(parsed, calls, findings).bind(parameter, { path: [] });
  const tests = parameter && role && position === 0 ? new LeadingTests(parsed, calls, role).find(parameter) : [];
  return { ...findings.toUse(), pure: calls.isPure, tests };
}

/** What could reach the row without naming it. */
function obstacleIn(parsed: ParsedFunction, position: number): string | undefined {
  if (parsed.root.params.slice(0, position + 1).some(({ type }) => type === 'RestElement')) return 'a rest parameter';
  for (const node of parsed.nodes) {
    if (node.type === 'WithStatement') return '`with`';
    if (parsed.isVariableName(node) && (node.name === 'arguments' || node.name === 'eval')) return parsed.quote(node);
  }
  return undefined;
}
