import type { Variable } from 'eslint-scope';
import type * as ES from 'estree';
import type { Findings, Part } from './findings.js';
import { type KnownCalls, methodKindOf } from './known-calls.js';
import { constantTextOf, fieldNameOf, type ParsedFunction } from './parsed-function.js';

/** Variables that each join two others double the paths to follow. Past this many, the row counts as lost. */
const MAX_BINDINGS = 2000;

/**
 * Follows a row from its parameter to every place that a part of it can reach. The order of statements is ignored, so
 * a variable stands for all that it was ever declared as. Whatever has no rule here loses the part.
 */
export class RowFlow {
  private readonly open = new Set<Variable>();
  private bindings = 0;

  constructor(
    private readonly parsed: ParsedFunction,
    private readonly calls: KnownCalls,
    private readonly findings: Findings,
  ) {}

  /** `part` is given to a parameter or a declaration. */
  bind(pattern: ES.Pattern, part: Part): void {
    const { findings, parsed } = this;
    findings.touch(part);
    switch (pattern.type) {
      case 'Identifier':
        return this.bindVariable(parsed.variableOf(pattern), part);
      case 'AssignmentPattern':
        return this.bind(pattern.left, part);
      case 'RestElement':
        return this.bind(pattern.argument, findings.read(part, `${parsed.quote(pattern)} takes the rest of the row`));
      case 'ObjectPattern':
        for (const property of pattern.properties) {
          if (property.type === 'RestElement') this.bind(property, part);
          else this.bind(property.value, this.fieldOf(part, property));
        }
        return;
      case 'ArrayPattern':
        for (const item of pattern.elements)
          if (item) this.bind(item, findings.read(part, 'the row is read as a list'));
        return;
      default:
        return this.lose(part, pattern);
    }
  }

  private bindVariable(variable: Variable | undefined, part: Part): void {
    if (variable === undefined || this.open.has(variable) || ++this.bindings > MAX_BINDINGS) {
      return this.findings.lose(part, 'the row goes through too many variables');
    }
    this.open.add(variable);
    for (const use of variable.references) if (use.isRead()) this.follow(use.identifier as ES.Identifier, part);
    this.open.delete(variable);
  }

  /** The expression `node` may be `part`. */
  private follow(node: ES.Node, part: Part): void {
    const { findings, parsed } = this;
    const parent = parsed.parentOf(node);
    findings.touch(part);
    switch (parent.type) {
      case 'MemberExpression':
        return parent.object === node ? this.followMember(parent, part) : this.read(part, parent);
      case 'ChainExpression':
      case 'AwaitExpression':
        return this.follow(parent, part);
      case 'ConditionalExpression':
        return parent.test === node ? undefined : this.follow(parent, part);
      case 'LogicalExpression':
        // The left of && is the result only when it is falsy, and then it has no fields.
        return parent.operator === '&&' && parent.left === node ? undefined : this.follow(parent, part);
      case 'SequenceExpression':
        return parent.expressions.at(-1) === node ? this.follow(parent, part) : undefined;
      case 'ExpressionStatement':
      case 'IfStatement':
      case 'WhileStatement':
      case 'DoWhileStatement':
      case 'ForStatement':
        return;
      case 'UnaryExpression':
        return ['!', 'typeof', 'void'].includes(parent.operator) ? undefined : this.read(part, parent);
      case 'BinaryExpression':
        return this.followOperand(parent, node, part);
      case 'SwitchStatement':
      case 'SwitchCase':
        return this.read(part, parent);
      case 'TemplateLiteral':
        return parsed.parentOf(parent).type === 'TaggedTemplateExpression'
          ? this.lose(part, parent)
          : this.read(part, parent);
      case 'AssignmentExpression':
        return ['=', '||=', '&&=', '??='].includes(parent.operator) ? this.lose(part, parent) : this.read(part, parent);
      case 'VariableDeclarator':
        return this.bind(parent.id, part);
      case 'ForOfStatement':
        if (parent.left.type !== 'VariableDeclaration') return this.lose(part, parent);
        return this.bind(parent.left.declarations[0].id, findings.read(part, 'the row is read as a list'));
      case 'Property':
        return parent.value === node ? this.followHolder(parsed.parentOf(parent), part) : this.read(part, parent);
      case 'ArrayExpression':
        return this.followHolder(parent, part);
      case 'SpreadElement':
        return this.followSpread(parent, part);
      case 'CallExpression':
      case 'NewExpression':
        return this.followArgument(parent, node, part);
      case 'ReturnStatement':
      case 'ArrowFunctionExpression':
      case 'YieldExpression':
        return this.followResult(node, part);
      default:
        return this.lose(part, parent);
    }
  }

  private followMember(member: ES.MemberExpression, part: Part): void {
    const { findings, parsed } = this;
    const call = this.callOf(member);
    if (call !== undefined) {
      const reason = `the row's method ${parsed.quote(member)} is called`;
      const kind = part.path.length > 0 && call.type === 'CallExpression' ? methodKindOf(member) : undefined;
      if (kind === undefined) return findings.lose(part, reason);
      const whole = findings.read(part, reason);
      return kind === 'gives-part' ? this.follow(call, whole) : undefined;
    }
    const field = this.fieldOf(part, member);
    if (!parsed.isTarget(member)) return this.follow(member, field);
    findings.change(part);
    // An assignment such as ??= also gives the old value.
    const parent = parsed.parentOf(member);
    const whole = findings.read(field, `${parsed.quote(member)} is set`);
    if (parent.type === 'AssignmentExpression' && parent.operator !== '=') this.follow(parent, whole);
  }

  /** The call that has `member`'s object as its `this`. */
  private callOf(member: ES.Node): ES.Node | undefined {
    const parent = this.parsed.parentOf(member);
    if (parent.type === 'ChainExpression') return this.callOf(parent);
    if (parent.type === 'TaggedTemplateExpression') return parent;
    return parent.type === 'CallExpression' && parent.callee === member ? parent : undefined;
  }

  private fieldOf(part: Part, access: ES.MemberExpression | ES.Property): Part {
    const name = fieldNameOf(access);
    if (part.vague) return part;
    if (name === undefined) return this.findings.read(part, `${this.parsed.quote(access)} has a computed name`);
    if (name in Object.prototype) return this.findings.read(part, `${this.parsed.quote(access)} may be a method`);
    return { path: [...part.path, name] };
  }

  private followOperand(operation: ES.BinaryExpression, operand: ES.Node, part: Part): void {
    const other = operation.left === operand ? operation.right : operation.left;
    const isNullish = ['null', 'undefined', 'void 0'].includes(this.parsed.textOf(other));
    if (isNullish && /^[=!]==?$/.test(operation.operator)) return;
    if (operation.operator === 'instanceof') return this.lose(part, operation);
    const field = operation.operator === 'in' && operation.right === operand ? constantTextOf(other) : undefined;
    if (field === undefined) return this.read(part, operation);
    this.findings.touch({ path: [...part.path, field] });
  }

  /** `holder` is an array or an object that is made with `part` in it. */
  private followHolder(holder: ES.Node, part: Part): void {
    if (holder.type === 'ObjectExpression' && !this.isPlain(holder)) return this.lose(part, holder);
    this.follow(holder, this.findings.read(part, `the row is put into ${this.parsed.quote(holder)}`));
  }

  private followSpread(spread: ES.SpreadElement, part: Part): void {
    const holder = this.parsed.parentOf(spread);
    if (holder.type !== 'ObjectExpression' || part.path.length > 0 || part.vague || !this.isPlain(holder)) {
      return holder.type === 'CallExpression' || holder.type === 'NewExpression'
        ? this.followArgument(holder, spread, part)
        : this.followHolder(holder, part);
    }
    const replaced = holder.properties
      .slice(holder.properties.indexOf(spread) + 1)
      .flatMap((property) => (property.type === 'Property' ? (fieldNameOf(property) ?? []) : []));
    this.follow(holder, { path: [], copyExcept: [...(part.copyExcept ?? []), ...replaced] });
  }

  /** An accessor, a method or a prototype could reach the object's other fields through `this`. */
  private isPlain({ properties }: ES.ObjectExpression): boolean {
    return properties.every(
      (property) =>
        property.type === 'SpreadElement' ||
        (property.kind === 'init' &&
          property.value.type !== 'FunctionExpression' &&
          fieldNameOf(property) !== '__proto__'),
    );
  }

  private followArgument(call: ES.CallExpression | ES.NewExpression, argument: ES.Node, part: Part): void {
    const reason = `the row is passed to ${this.parsed.quote(call.callee)}`;
    if (call.callee !== argument && this.calls.onlyReads(call)) this.findings.read(part, reason);
    else this.findings.lose(part, reason);
  }

  private followResult(result: ES.Node, part: Part): void {
    const { findings, parsed } = this;
    if (!parsed.isOwn(result)) return findings.lose(part, 'an inner function returns the row');
    findings.give(parsed.root.generator ? findings.read(part, 'the row is yielded') : part);
  }

  private read(part: Part, place: ES.Node): void {
    this.findings.read(part, `the whole row is used in ${this.parsed.quote(place)}`);
  }

  private lose(part: Part, place: ES.Node): void {
    this.findings.lose(part, `the row cannot be followed through ${this.parsed.quote(place)}`);
  }
}
