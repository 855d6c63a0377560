// Shuffles rows by a key and an order, for sorts, limits, `distinct`, `top` and `mapGroups`.
import { preview } from '../../lib/job/field-checks.js';
import type { Grouping } from '../../lib/records/grouping.js';
import { pluginError } from '../../task/plugin-errors.js';
import type { Arrangement, RootStep } from '../steps.js';
import { BestRows, FirstRows } from './best-rows.js';
import { promiseRefusal, titleOf } from './flow.js';
import { withGroups } from './grouped-input.js';
import { survivesAsKey, toKey } from './keys.js';
import { packed, unpacker } from './packing.js';
import { itemsOf } from './row-steps.js';
import type { Push, StepContext } from './step-context.js';

/** A packed row, and the parts of its key if the shuffle would change them. */
type WithKey = [fields: unknown, parts?: unknown[]];

function widthOf({ keys }: Arrangement): number {
  return keys === 'row' ? 1 : keys.length;
}

/** A key is an array: the group's parts, and then those of the order. */
function groupingOf(arrangement: Arrangement): Grouping {
  const { orders } = arrangement;
  const width = widthOf(arrangement);
  const order = [
    ...Array<'asc'>(width).fill('asc'),
    ...orders.map(({ descending }) => (descending ? 'desc' : 'asc')),
  ] as const;
  return { order, ...(width > 0 && orders.length > 0 && { groupBy: width }) };
}

export function shuffle(step: Arrangement, task: StepContext): Push {
  const { keys, orders, layout, keep, givesKey } = step;
  const grouping = groupingOf(step);
  const emit = task.exchange.openShuffle(task.id, grouping);
  const send = (key: unknown[], value: unknown): void => {
    emit(key, value);
    task.meter.sent++;
  };
  const Keeper = orders.length > 0 ? BestRows : FirstRows;
  const keeper =
    keep === undefined ? undefined : new Keeper({ width: widthOf(step), keep, order: grouping.order }, task, send);

  const code = task.code();
  const group = keys === 'row' ? ['row'] : keys.map((by) => code.select(by));
  const parts = group.map((_, part) => `part${part}`);
  const key = [...parts, ...orders.map(({ by }) => code.select(by))].map((part) => `toKey(${part})`);
  const isPlain = parts.map((part) => `survivesAsKey(${part})`).join(' && ');
  const value = givesKey
    ? `${isPlain} ? [${packed(layout)}] : [${packed(layout)}, [${parts.join()}].map((part) => part ?? null)]`
    : packed(layout);
  return code.compile(
    `(row) => {
      meter.rows++;
      try {
        ${group.map((part, place) => `const ${parts[place]} = ${part};`).join('\n')}
        const key = [${key.join()}];
        ${keeper ? `if (keeper.wants(key)) keeper.add(key, ${value});` : `send(key, ${value});`}
      } catch (thrown) { flow.bad(operator, thrown, row); }
    }`,
    { toKey, survivesAsKey, keeper, send },
  );
}

export function gather(step: Arrangement, task: StepContext, next: Push): Promise<void> {
  const { flow } = task;
  const { keep = Infinity } = step;
  const unpack = unpacker(step.layout, task);
  const isOneGroup = widthOf(step) === 0;
  return withGroups(groupingOf(step), task, async (groups) => {
    let left = keep;
    while (left > 0 && groups.nextGroup()) {
      for (const fields of groups.values()) {
        flow.offset++;
        next(unpack(fields));
        if (flow.needsAttention && !(await flow.attend())) return;
        if (--left === 0) break;
      }
      if (!isOneGroup) left = keep;
    }
  });
}

export function mapGroups(step: RootStep & { kind: 'map-groups' }, task: StepContext, next: Push): Promise<void> {
  const { flow, context, operator, attempt } = task;
  const { board } = attempt.task;
  const convert = task.functionOf(step.code);
  const unpack = unpacker(step.layout, task);
  const code = task.code();
  const keyOf = code.compile<(parts: unknown) => unknown>(
    `(parts) => { ${code.rowOf(step.names.map((name, part) => [name, `parts[${part}]`]))} return made; }`,
  );
  return withGroups(groupingOf(step), task, async (groups) => {
    board.begin('reduce');
    while (groups.nextGroup()) {
      const values = groups.values()[Symbol.iterator]() as Iterator<WithKey, undefined>;
      const first = values.next().value!;
      const decoded = groups.key();
      const key = keyOf(first[1] ?? decoded);
      board.beginKey(decoded);
      const failed = (thrown: unknown): unknown =>
        attempt.fault ?? pluginError(`${titleOf(operator)} failed on the key ${preview(key)}`, thrown);
      let results: Iterator<unknown>;
      try {
        const returned = convert(key, new GroupRows(first, values, unpack, board.tick), context);
        if (typeof (returned as Promise<unknown> | undefined)?.then === 'function')
          throw promiseRefusal(operator, returned as Promise<unknown>);
        results = itemsOf(returned)[Symbol.iterator]();
      } catch (thrown) {
        throw failed(thrown);
      }
      for (let result: IteratorResult<unknown>; ;) {
        try {
          result = results.next();
        } catch (thrown) {
          throw failed(thrown);
        }
        if (result.done) break;
        flow.offset++;
        next(result.value);
        if (flow.needsAttention && !(await flow.attend())) return;
      }
    }
  });
}

class GroupRows implements IterableIterator<unknown> {
  private isSpent = false;

  constructor(
    private ahead: WithKey | undefined,
    private readonly rest: Iterator<WithKey, undefined>,
    private readonly unpack: (fields: unknown) => unknown,
    private readonly tick: () => void,
  ) {}

  next(): IteratorResult<unknown> {
    const value = this.ahead ?? this.rest.next().value;
    this.ahead = undefined;
    this.isSpent = value === undefined;
    this.tick();
    return value === undefined ? { done: true, value } : { done: false, value: this.unpack(value[0]) };
  }

  [Symbol.iterator](): this {
    // A second pass would find nothing, and give a wrong result in silence.
    if (this.isSpent) throw new TypeError("a group's rows can be gone through once. To keep them, write [...rows]");
    return this;
  }

  get length(): never {
    throw new TypeError("a group's rows stream from disk, and have no length. Count them, or write [...rows]");
  }
}
