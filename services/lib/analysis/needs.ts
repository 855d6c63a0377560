// What the analysis finds, and how findings add up. It is all JSON, and nothing here loads the parser.

/** The parts of a value that are used. Only a plain object is ever cut down: any other value is given whole. */
export type FieldTree = 'all' | { readonly [field: string]: FieldTree };

/** Some of a row's top-level fields. */
export type FieldNames = 'all' | readonly string[];

/** What some code asks of the rows that it is given. */
export interface Need {
  fields: FieldTree;
  /** Why `fields` is `all`, as a clause: "the row is passed to `format`". */
  reason?: string;
  /** It may set or delete fields of the row itself. */
  changesRow: boolean;
  /** The fields whose values it may change, or give to code that cannot be seen. */
  changes: FieldNames;
}

/** What one function does with one parameter. Its `Need` holds even if its result is thrown away. */
export interface RowUse extends Need {
  /** The fields whose values may be somewhere in its result. With `all`, the row itself may be. */
  returns: FieldNames;
  /** The result may be the row or a spread of it, and then has the row's fields, but for those that it replaces. */
  passes?: { except: string[]; sameObject: boolean };
  /** It changes nothing but its own variables, and calls only the context and built-ins that give the same each time. */
  pure: boolean;
  tests: TestPlan[];
}

/** A test of one field that a row must pass before the function does anything else with it. */
export interface TestPlan {
  field: string;
  /** An expression of `row`, which has that field alone. Absent if it needs outer variables: the function is then asked. */
  code?: string;
}

export const NOTHING: Need = { fields: {}, changesRow: false, changes: [] };

/** The need of code that only looks at these fields, as a selector given by name does. */
export function reading(...fields: string[]): Need {
  return { ...NOTHING, fields: Object.fromEntries(fields.map((field) => [field, 'all'])) };
}

/** The need of code that looks at the whole row and changes nothing, as a writer does. */
export function readingAll(reason: string): Need {
  return { ...NOTHING, fields: 'all', reason };
}

/** The use of a function that might do anything. */
export function unknownUse(reason: string): RowUse {
  return { fields: 'all', reason, changesRow: true, changes: 'all', returns: 'all', pure: false, tests: [] };
}

/** The need of several pieces of code that are given the same row. */
export function mergeNeeds(...needs: readonly Need[]): Need {
  const reason = needs.find(({ fields }) => fields === 'all')?.reason;
  return {
    fields: needs.map(({ fields }) => fields).reduce(mergeFields, {}),
    ...(reason !== undefined && { reason }),
    changesRow: needs.some(({ changesRow }) => changesRow),
    changes: needs.map(({ changes }) => changes).reduce(mergeNames, []),
  };
}

/** What a function needs of its row, given what is needed of its result. */
export function needBefore(use: RowUse, result: Need): Need {
  const changes = changesAnything(result) ? use.returns : [];
  const ofReturned = { fields: {}, changes, changesRow: changes === 'all' };
  if (use.passes === undefined) return mergeNeeds(use, ofReturned);
  const { except, sameObject } = use.passes;
  return mergeNeeds(use, ofReturned, { ...withoutFields(result, except), changesRow: sameObject && result.changesRow });
}

/** What is left of a need when something else supplies these fields. */
export function withoutFields(need: Need, supplied: readonly string[]): Need {
  const { fields, changes } = need;
  const isLeft = (field: string): boolean => !supplied.includes(field);
  return {
    ...need,
    fields: fields === 'all' ? fields : Object.fromEntries(Object.entries(fields).filter(([field]) => isLeft(field))),
    changes: changes === 'all' ? changes : changes.filter(isLeft),
  };
}

export function changesAnything({ changesRow, changes }: Need): boolean {
  return changesRow || changes === 'all' || changes.length > 0;
}

export function mergeFields(a: FieldTree, b: FieldTree): FieldTree {
  if (a === 'all' || b === 'all') return 'all';
  const merged = new Map(Object.entries(a));
  for (const [field, use] of Object.entries(b)) merged.set(field, mergeFields(merged.get(field) ?? {}, use));
  return Object.fromEntries(merged);
}

export function mergeNames(a: FieldNames, b: FieldNames): FieldNames {
  return a === 'all' || b === 'all' ? 'all' : [...new Set([...a, ...b])];
}

/** For people: "id, user.name", or "all fields, because ...". */
export function describeNeed({ fields, reason }: Pick<Need, 'fields' | 'reason'>): string {
  if (fields === 'all') return reason === undefined ? 'all fields' : `all fields, because ${reason}`;
  return pathsOf(fields).join(', ') || 'no fields';
}

function pathsOf(fields: Exclude<FieldTree, 'all'>): string[] {
  return Object.entries(fields).flatMap(([field, use]) =>
    use === 'all' ? [field] : pathsOf(use).map((path) => `${field}.${path}`),
  );
}
