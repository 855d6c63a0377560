import type { Variable } from 'eslint-scope';
import type * as ES from 'estree';
import type { KnownCalls } from './known-calls.js';
import type { TestPlan } from './needs.js';
import { fieldNameOf, type ParsedFunction } from './parsed-function.js';

/** How a function drops a row: a `filter` by returning something falsy, and a `map` by returning with no effect. */
export type Role = 'filter' | 'map';

/** The function goes on only if `test` is truthy or, when `negated`, falsy. */
interface Guard {
  test: ES.Expression;
  negated: boolean;
}

const SAFE_OPERATOR = /^([=!]==?|[<>]=?|!|typeof|void|&&|\|\||\?\?)$/;

/** Finds the tests of single fields that come before all else that a function does. */
export class LeadingTests {
  private row?: Variable;
  /** Variables that hold one top-level field. */
  private readonly aliases = new Map<Variable | undefined, string>();

  constructor(
    private readonly parsed: ParsedFunction,
    private readonly calls: KnownCalls,
    private readonly role: Role,
  ) {}

  find(parameter: ES.Pattern): TestPlan[] {
    const { parsed } = this;
    const { params, async, generator } = parsed.root;
    if (generator || (async && this.role === 'filter') || !params.every(isSimple)) return [];
    if (parameter.type === 'Identifier') this.row = parsed.variableOf(parameter);
    else this.addAliases(parameter);

    const guards = this.guards().flatMap(split);
    const compiled = this.compile(guards);
    const [first] = guards.length > 0 ? this.fieldsIn(guards[0].test) : [];
    // Outer variables can be seen only by the function itself, and stay as they are only if it is pure.
    const needsTrial = guards.some(({ test }) => this.soleFieldIn(test) === first && !this.isClosed(test));
    if (first === undefined || !needsTrial || !this.calls.isPure) return compiled;
    return [{ field: first }, ...compiled.filter(({ field }) => field !== first)];
  }

  private guards(): Guard[] {
    const { body } = this.parsed.root;
    if (body.type !== 'BlockStatement') {
      if (this.role === 'filter') return [{ test: body, negated: false }];
      return body.type === 'LogicalExpression' && body.operator === '&&' ? [{ test: body.left, negated: false }] : [];
    }
    const guards: Guard[] = [];
    for (const statement of body.body) {
      if (statement.type === 'VariableDeclaration' && statement.declarations.every((one) => this.declare(one)))
        continue;
      if (statement.type === 'ReturnStatement' && statement.argument && this.role === 'filter') {
        guards.push({ test: statement.argument, negated: false });
      }
      if (statement.type !== 'IfStatement' || statement.alternate) break;
      if (!dropsRow(statement.consequent)) {
        if (statement === body.body.at(-1)) guards.push({ test: statement.test, negated: false });
        break;
      }
      guards.push({ test: statement.test, negated: true });
    }
    return guards;
  }

  /** True if the declaration does no more than to give names to fields. */
  private declare({ id, init }: ES.VariableDeclarator): boolean {
    if (
      !init ||
      !isSimple(id) ||
      (this.parsed.parentOf(this.parsed.parentOf(id)) as ES.VariableDeclaration).kind === 'var'
    ) {
      return false;
    }
    const field = this.fieldAt(init);
    if (id.type === 'Identifier' && field !== undefined) this.aliases.set(this.parsed.variableOf(id), field);
    else if (id.type === 'ObjectPattern' && this.isRow(init)) this.addAliases(id);
    else return false;
    return true;
  }

  private addAliases(pattern: ES.Pattern): void {
    for (const property of (pattern as ES.ObjectPattern).properties as ES.AssignmentProperty[]) {
      this.aliases.set(this.parsed.variableOf(property.value), fieldNameOf(property) as string);
    }
  }

  /** A guard may be tried out of turn only if those before it cannot throw, or else a bad record would go unseen. */
  private compile(guards: readonly Guard[]): TestPlan[] {
    const codes = new Map<string, string[]>();
    let onlyField: string | undefined;
    for (const { test, negated } of guards) {
      const nodes = this.parsed.within(test);
      const isEffect = (node: ES.Node): boolean => node.type === 'CallExpression' && this.calls.isEffect(node.callee);
      if (nodes.some((node) => !this.calls.isPureStep(node) || isEffect(node) || isAssignment(node))) break;
      const field = this.isClosed(test) ? this.soleFieldIn(test) : undefined;
      const isUsable = field !== undefined && field === (onlyField ?? field);
      if (isUsable) codes.set(field, [...(codes.get(field) ?? []), `${negated ? '!' : ''}${this.codeOf(test)}`]);
      if (nodes.every((node) => this.cannotThrow(node))) continue;
      if (!isUsable) break;
      onlyField = field;
    }
    return [...codes].map(([field, parts]) => ({ field, code: parts.join(' && ') }));
  }

  /** The test as an expression of `row`, whatever the function calls its row and its fields. */
  private codeOf(test: ES.Expression): string {
    const { parsed } = this;
    const names = new Map<string, string>();
    for (const node of parsed.within(test)) {
      if (!parsed.isVariableName(node) || parsed.variableOf(node) === undefined) continue;
      names.set(node.name, this.isRow(node) ? 'row' : `row[${JSON.stringify(this.fieldAt(node))}]`);
    }
    return `((${[...names.keys()].join()}) => (${parsed.textOf(test)}))(${[...names.values()].join()})`;
  }

  /** Whether it uses nothing but the row's fields. Even a name such as `isNaN` may be the module's own. */
  private isClosed(test: ES.Expression): boolean {
    const { parsed } = this;
    return parsed.within(test).every((node) => {
      if (node.type === 'ThisExpression' || node.type === 'Super' || node.type === 'MetaProperty') return false;
      if (!parsed.isVariableName(node)) return true;
      if (parsed.variableOf(node) === undefined) return node.name === 'undefined';
      return this.fieldAt(this.isRow(node) ? parsed.parentOf(node) : node) !== undefined;
    });
  }

  private cannotThrow(node: ES.Node): boolean {
    if (node.type === 'MemberExpression') return this.fieldAt(node) !== undefined;
    if (node.type === 'NewExpression') return node.arguments.every(({ type }) => type === 'Literal');
    if ('operator' in node) return SAFE_OPERATOR.test(node.operator);
    return node.type === 'Identifier' || node.type === 'Literal';
  }

  private soleFieldIn(test: ES.Expression): string | undefined {
    const fields = this.fieldsIn(test);
    return fields.length === 1 ? fields[0] : undefined;
  }

  private fieldsIn(test: ES.Expression): string[] {
    return [...new Set(this.parsed.within(test).flatMap((node) => this.fieldAt(node) ?? []))];
  }

  /** The top-level field that `node` is. */
  private fieldAt(node: ES.Node): string | undefined {
    const isField = node.type === 'MemberExpression' && this.isRow(node.object);
    const field = isField ? fieldNameOf(node) : this.aliases.get(this.parsed.variableOf(node));
    return field === undefined || field in Object.prototype ? undefined : field;
  }

  private isRow(node: ES.Node): boolean {
    return this.row !== undefined && this.parsed.variableOf(node) === this.row;
  }
}

function split({ test, negated }: Guard): Guard[] {
  if (test.type === 'UnaryExpression' && test.operator === '!')
    return split({ test: test.argument, negated: !negated });
  if (test.type !== 'LogicalExpression' || test.operator !== (negated ? '||' : '&&')) return [{ test, negated }];
  return [test.left, test.right].flatMap((side) => split({ test: side, negated }));
}

function dropsRow(statement: ES.Statement): boolean {
  if (statement.type === 'BlockStatement') return statement.body.length === 1 && dropsRow(statement.body[0]);
  if (statement.type !== 'ReturnStatement') return false;
  return !statement.argument || (statement.argument.type === 'Literal' && !statement.argument.value);
}

/** A name, or names for fields: binding it runs no code. */
function isSimple(pattern: ES.Pattern): boolean {
  if (pattern.type !== 'ObjectPattern') return pattern.type === 'Identifier';
  return pattern.properties.every(
    (property) =>
      property.type === 'Property' && property.value.type === 'Identifier' && fieldNameOf(property) !== undefined,
  );
}

function isAssignment({ type }: ES.Node): boolean {
  return type === 'AssignmentExpression' || type === 'UpdateExpression';
}
