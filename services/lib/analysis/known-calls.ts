// The calls whose effects are known without their source.
import type * as ES from 'estree';
import { fieldNameOf, type ParsedFunction } from './parsed-function.js';

type Call = ES.CallExpression | ES.NewExpression;

/** Methods of the built-in types that change nothing, keep nothing, and return no part of an object. */
const READING_METHOD = new RegExp(
  `^(${[
    'get(UTC)?(FullYear|Month|Date|Day|Hours|Minutes|Seconds|Milliseconds)|getTime',
    'to(ISOString|String|Fixed|Precision|LowerCase|UpperCase)',
    'startsWith|endsWith|includes|indexOf|lastIndexOf|has|join|localeCompare',
    'charAt|charCodeAt|codePointAt|substring|trim|trimStart|trimEnd|padStart|padEnd|split',
  ].join('|')})$`,
);
/** These change nothing either, but what they return may hold parts of the object. */
const PART_METHOD = /^(slice|at)$/;
const PURE_GLOBAL =
  /^(Number|String|Boolean|BigInt|parseInt|parseFloat|isNaN|isFinite|Array\.isArray|Date\.(UTC|parse)|Number\.\w+|Math\.(?!random)\w+)$/;
/** They encode their arguments at once. */
const CONTEXT_EFFECT = /^(emit|write|count)$/;

export class KnownCalls {
  constructor(
    private readonly parsed: ParsedFunction,
    /** The parameter that is a task's context, if one is. */
    private readonly context?: ES.Pattern,
  ) {}

  /** Whether it neither changes nor keeps its arguments, and its result holds none of them. */
  onlyReads(call: Call): boolean {
    const { callee } = call;
    const global = this.globalNameOf(callee);
    if (call.type === 'NewExpression') return global === 'Date' && call.arguments.length > 0;
    if (PURE_GLOBAL.test(global) || this.isEffect(callee)) return true;
    if (global === 'JSON.stringify') return call.arguments.length === 1;
    if (callee.type !== 'MemberExpression') return false;
    // An expression from outside may have the flag g, and then remembers where it last matched.
    if (fieldNameOf(callee) === 'test') return 'regex' in callee.object;
    return methodKindOf(callee) === 'reads';
  }

  /** Whether the whole function has no effect but through the context, and does the same each time. */
  get isPure(): boolean {
    const { parsed } = this;
    if (parsed.root.async || parsed.root.generator) return false;
    return parsed.nodes.every((node) => this.isPureStep(node));
  }

  /** Whether this one node, apart from those inside it, is pure. */
  isPureStep(node: ES.Node): boolean {
    switch (node.type) {
      case 'CallExpression':
        return this.onlyReads(node) || (node.callee.type === 'MemberExpression' && !!methodKindOf(node.callee));
      case 'NewExpression':
        return this.onlyReads(node);
      case 'MemberExpression':
        return !this.parsed.isTarget(node);
      case 'Identifier':
        return !this.parsed.isTarget(node) || this.parsed.variableOf(node) !== undefined;
      // Each may run unseen code: an iterator from outside is used up by being read.
      case 'ForOfStatement':
      case 'ArrayPattern':
      case 'SpreadElement':
      case 'TaggedTemplateExpression':
      case 'ImportExpression':
      case 'AwaitExpression':
      case 'YieldExpression':
        return false;
      default:
        return true;
    }
  }

  /** Whether `callee` is the context's `emit`, `write` or `count`. */
  isEffect(callee: ES.Node): boolean {
    const { parsed, context } = this;
    const name = callee.type === 'MemberExpression' ? callee.object : callee;
    const variable = parsed.variableOf(name);
    if (variable?.identifiers.length !== 1 || variable.references.some((use) => use.isWrite())) return false;
    const [declared] = variable.identifiers;
    if (callee.type === 'MemberExpression') return declared === context && isEffectName(callee);
    const property = parsed.parentOf(declared);
    return property.type === 'Property' && parsed.parentOf(property) === context && isEffectName(property);
  }

  /** Such as `Math.max`; empty if it does not start with a name from outside. */
  private globalNameOf(node: ES.Node): string {
    if (node.type === 'MemberExpression') return `${this.globalNameOf(node.object)}.${fieldNameOf(node) ?? ''}`;
    return node.type === 'Identifier' && this.parsed.variableOf(node) === undefined ? node.name : '';
  }
}

export function methodKindOf(method: ES.MemberExpression): 'reads' | 'gives-part' | undefined {
  const name = fieldNameOf(method) ?? '';
  if (READING_METHOD.test(name)) return 'reads';
  return PART_METHOD.test(name) ? 'gives-part' : undefined;
}

function isEffectName(node: ES.MemberExpression | ES.Property): boolean {
  return CONTEXT_EFFECT.test(fieldNameOf(node) ?? '');
}
