import { type Options, parse } from 'acorn';
import { analyze, type Scope, type Variable } from 'eslint-scope';
import type * as ES from 'estree';

export type FunctionNode = ES.FunctionExpression | ES.ArrowFunctionExpression;

/** A function is cut out of its module and its class, so it may hold what is legal only there. */
const SYNTAX: Options = {
  ecmaVersion: 'latest',
  ranges: true,
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};
const MAX_QUOTE_LENGTH = 40;

/** A function's syntax tree, with each node's parent and each name's variable. */
export class ParsedFunction {
  /** Every node inside the function, parents first. */
  readonly nodes: ES.Node[] = [];
  private readonly parents = new Map<ES.Node, ES.Node>();
  private readonly variables = new Map<ES.Node, Variable>();

  private constructor(
    private readonly source: string,
    readonly root: FunctionNode,
    scopes: readonly Scope[],
  ) {
    this.adopt(root);
    for (const variable of scopes.flatMap((scope) => scope.variables)) {
      for (const name of variable.identifiers) this.variables.set(name, variable);
      for (const { identifier } of variable.references) this.variables.set(identifier as ES.Identifier, variable);
    }
  }

  /** Undefined for what has no source, as a bound or native function, and for a class. */
  static of(text: string): ParsedFunction | undefined {
    // A method's source is valid only inside an object.
    for (const source of [`(${text})`, `({${text}})`]) {
      const program = tryParse(source);
      if (program === undefined) continue;
      const { expression } = program.body[0] as ES.ExpressionStatement;
      const root =
        expression.type === 'ObjectExpression' ? (expression.properties[0] as ES.Property).value : expression;
      if (root.type !== 'FunctionExpression' && root.type !== 'ArrowFunctionExpression') return undefined;
      return new ParsedFunction(source, root, analyze(program, { ecmaVersion: 2022 }).scopes);
    }
    return undefined;
  }

  parentOf(node: ES.Node): ES.Node {
    return this.parents.get(node) as ES.Node;
  }

  /** Undefined for a name from outside the function. */
  variableOf(name: ES.Node): Variable | undefined {
    return this.variables.get(name);
  }

  /** Whether `node` belongs to the function itself, and not to one inside it. */
  isOwn(node: ES.Node): boolean {
    let outer = this.parentOf(node);
    while (!outer.type.includes('Function')) outer = this.parentOf(outer);
    return outer === this.root;
  }

  /** Whether an identifier stands for a variable, and not for a field or a label. */
  isVariableName(node: ES.Node): node is ES.Identifier {
    if (node.type !== 'Identifier') return false;
    const parent = this.parentOf(node);
    if (parent.type === 'MemberExpression') return parent.computed || parent.object === node;
    return parent.type !== 'Property' || parent.computed || parent.value === node;
  }

  /** Whether `node` is assigned to, updated or deleted. */
  isTarget(node: ES.Node): boolean {
    const parent = this.parentOf(node);
    switch (parent.type) {
      case 'AssignmentExpression':
      case 'AssignmentPattern':
      case 'ForInStatement':
      case 'ForOfStatement':
        return parent.left === node;
      case 'UpdateExpression':
      case 'ArrayPattern':
      case 'RestElement':
        return true;
      case 'Property':
        return parent.value === node && this.parentOf(parent).type === 'ObjectPattern';
      case 'UnaryExpression':
        return parent.operator === 'delete';
      case 'ChainExpression':
        return this.isTarget(parent);
      default:
        return false;
    }
  }

  /** `outer` and all the nodes inside it. */
  within(outer: ES.Node): ES.Node[] {
    return [outer, ...childrenOf(outer).flatMap((child) => this.within(child))];
  }

  textOf({ range }: ES.Node): string {
    return this.source.slice(...(range as [number, number]));
  }

  /** A node's text, short enough for a message. */
  quote(node: ES.Node): string {
    const text = this.textOf(node).replace(/\s+/g, ' ');
    return `\`${text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}...` : text}\``;
  }

  private adopt(parent: ES.Node): void {
    for (const child of childrenOf(parent)) {
      this.parents.set(child, parent);
      this.nodes.push(child);
      this.adopt(child);
    }
  }
}

/** The name of the field that is read or defined, if the source alone tells it. */
export function fieldNameOf(node: ES.MemberExpression | ES.Property): string | undefined {
  const key = node.type === 'Property' ? node.key : node.property;
  if (!node.computed && key.type === 'Identifier') return key.name;
  return constantTextOf(key);
}

export function constantTextOf(node: ES.Node): string | undefined {
  if (node.type === 'TemplateLiteral' && node.expressions.length === 0) return node.quasis[0].value.cooked ?? undefined;
  const isName = node.type === 'Literal' && (typeof node.value === 'string' || typeof node.value === 'number');
  return isName ? String(node.value) : undefined;
}

function tryParse(source: string): ES.Program | undefined {
  try {
    return parse(source, SYNTAX) as ES.Program;
  } catch {
    return undefined;
  }
}

function childrenOf(node: ES.Node): ES.Node[] {
  return Object.values(node)
    .flat()
    .filter((value): value is ES.Node => typeof (value as Partial<ES.Node> | null)?.type === 'string');
}
