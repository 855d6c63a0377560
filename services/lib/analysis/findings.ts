import { type FieldNames, type FieldTree, mergeFields, mergeNames, type RowUse } from './needs.js';

/** What an expression may be, in terms of the row. */
export interface Part {
  path: readonly string[];
  /** It is not just the value at `path`, but anything in it, or something that holds it. All of that is in use. */
  vague?: true;
  /** It is a spread of the row, in which these fields were replaced. */
  copyExcept?: readonly string[];
}

/** Collects what happens to the parts of a row. */
export class Findings {
  private fields: FieldTree = {};
  private reason?: string;
  private changesRow = false;
  private changes: FieldNames = [];
  private returns: FieldNames = [];
  private passes?: RowUse['passes'];

  /** It matters whether the part is there, but not which fields it has. */
  touch({ path }: Part): void {
    this.add(path, {});
  }

  /** All of the part is used. `reason` is kept if the part is the row. */
  read({ path }: Part, reason: string): Part {
    if (path.length === 0) this.reason ??= reason;
    this.add(path, 'all');
    return { path, vague: true };
  }

  /** The part goes where it cannot be followed. */
  lose(part: Part, reason: string): void {
    this.read(part, reason);
    this.changes = mergeNames(this.changes, topOf(part));
    this.changesRow ||= part.path.length === 0;
  }

  /** One of the part's fields is set or deleted. */
  change(part: Part): void {
    const isRow = part.path.length === 0;
    if (!isRow || part.vague) this.changes = mergeNames(this.changes, topOf(part));
    this.changesRow ||= isRow && part.copyExcept === undefined;
  }

  /** The part is the function's result, or is in it. */
  give(part: Part): void {
    if (part.path.length > 0 || part.vague) {
      this.read(part, 'the row is part of the result');
      this.returns = mergeNames(this.returns, topOf(part));
      return;
    }
    const replaced = part.copyExcept ?? [];
    this.passes = {
      except: (this.passes?.except ?? replaced).filter((field) => replaced.includes(field)),
      sameObject: this.passes?.sameObject === true || part.copyExcept === undefined,
    };
  }

  toUse(): Omit<RowUse, 'pure' | 'tests'> {
    const { fields, reason, changesRow, changes, returns, passes } = this;
    return {
      fields: withWholeLeaves(fields),
      ...(reason !== undefined && { reason }),
      changesRow,
      changes,
      returns,
      ...(passes && { passes }),
    };
  }

  private add(path: readonly string[], use: FieldTree): void {
    this.fields = mergeFields(
      this.fields,
      path.reduceRight((inner, field) => ({ [field]: inner }), use),
    );
  }
}

function topOf({ path }: Part): FieldNames {
  return path.length === 0 ? 'all' : [path[0]];
}

/** A field that is only tested is nearly always a plain value, so readers are spared objects with no fields. */
function withWholeLeaves(fields: FieldTree): FieldTree {
  if (fields === 'all') return fields;
  return Object.fromEntries(
    Object.entries(fields).map(([field, use]) => [field, Object.keys(use).length === 0 ? 'all' : withWholeLeaves(use)]),
  );
}
