// An aggregate is folded in each task that makes its rows, and the tasks' states are merged after the shuffle.
//
// A group's states go under its key. If any aggregator counts values, they go under `[...key, 0]`, and each value's
// count under `[...key, lane, value]`, where the lane is the aggregator's place from 1. All go to the key's task.
import { preview } from '../../lib/job/field-checks.js';
import type { Grouping } from '../../lib/records/grouping.js';
import { ValueCopier } from '../../lib/records/value-copier.js';
import { pluginError } from '../../task/plugin-errors.js';
import type { Aggregate } from '../operators.js';
import type { Folding } from '../steps.js';
import { type Accumulator, accumulatorFor, notANumber, ValueCounts } from './accumulators.js';
import type { Code } from './code.js';
import { titleOf } from './flow.js';
import { withGroups } from './grouped-input.js';
import { KeyTable, withRoom } from './key-table.js';
import { survivesAsKey, toKey } from './keys.js';
import type { Push, StepContext } from './step-context.js';

const BYTES_PER_STATE = 24;
const NUMERIC = ['sum', 'mean', 'quantile'];

function hasLanes({ aggregates }: Folding): boolean {
  return aggregates.some(([, { kind }]) => kind === 'countDistinct' || kind === 'quantile');
}

class PartialFold {
  readonly groups: KeyTable;
  readonly held = new ValueCopier();
  readonly accumulators: Accumulator[];
  /** The slots that the accumulators have room for. */
  opened = 0;
  /** By slot, whether any row was added. A group whose rows were all bad is no group. */
  isLive = new Float64Array(0);
  private readonly emit: (key: unknown, value: unknown) => void;

  constructor(
    private readonly folding: Folding,
    private readonly task: StepContext,
  ) {
    const width = folding.keys.length;
    const grouping: Grouping = hasLanes(folding) && width > 0 ? { order: [], groupBy: width } : { order: [] };
    this.groups = new KeyTable(width);
    this.accumulators = folding.aggregates.map(([, aggregate]) => accumulatorFor(aggregate, task, this.held));
    this.emit = task.exchange.openShuffle(task.id, grouping);
  }

  /** Call it before a row that may have made a new slot is added. */
  open(slot: number): void {
    this.isLive = withRoom(this.isLive, slot);
    this.opened++;
    this.held.heapBytes += BYTES_PER_STATE * this.accumulators.length;
  }

  flush(): void {
    const { groups, accumulators, held } = this;
    const withLanes = hasLanes(this.folding);
    try {
      for (let slot = 0; slot < groups.size; slot++) if (this.isLive[slot]) this.sendStates(slot, withLanes);
      for (const [place, lane] of accumulators.entries())
        if (lane instanceof ValueCounts) this.sendCounts(lane, place + 1);
    } catch (thrown) {
      throw thrown instanceof TypeError
        ? pluginError(`the ${titleOf(this.task.operator)} made a state that cannot be shuffled`, thrown)
        : thrown;
    }
    for (const accumulator of accumulators) accumulator.clear();
    groups.clear();
    this.isLive.fill(0);
    this.opened = held.heapBytes = 0;
  }

  private sendStates(slot: number, withLanes: boolean): void {
    const { accumulators } = this;
    const parts = this.partsOf(slot);
    const states: unknown[] = [];
    for (let place = 0; place < accumulators.length; place++) states.push(accumulators[place].stateOf(slot));
    const isPlain = parts.every(survivesAsKey);
    if (!isPlain) states.push(parts);
    const key = isPlain ? parts : parts.map((part) => toKey(part));
    this.emit(withLanes ? [...key, 0] : key, states);
    this.task.meter.sent++;
  }

  private sendCounts({ pairs, times }: ValueCounts, lane: number): void {
    for (let pair = 0; pair < pairs.size; pair++) {
      const key = this.partsOf(pairs.partOf(pair, 0) as number);
      key.push(lane, pairs.partOf(pair, 1));
      this.emit(
        key.map((part) => toKey(part)),
        times[pair],
      );
    }
  }

  private partsOf(slot: number): unknown[] {
    const parts: unknown[] = [];
    for (let part = 0; part < this.groups.width; part++) parts.push(this.groups.partOf(slot, part));
    return parts;
  }
}

export function fold(folding: Folding, task: StepContext): Push {
  const partial = new PartialFold(folding, task);
  task.onEnd(() => partial.flush());
  const code = task.code();
  const names = partial.accumulators.map((accumulator) => code.bind(accumulator));
  const aggregates = folding.aggregates.map(([, aggregate]) => aggregate);
  const each = (statement: (aggregate: Aggregate, place: number) => string): string =>
    aggregates.map(statement).join('\n');
  const refuse = (place: number, value: unknown): unknown => notANumber(...folding.aggregates[place], value, task);
  // The user's functions all run before any built-in state changes, so a bad row leaves no trace.
  return code.compile(
    `(row) => {
      meter.rows++;
      let slot; ${each((_, place) => `let value${place};`)}
      try {
        ${each((aggregate, place) => valueStatement(code, aggregate, place))}
        ${folding.keys.map(([, by], part) => `codes[${part}] = groups.intern(${code.select(by)});`).join('\n')}
        slot = groups.add();
        if (slot === partial.opened) { ${each((_, place) => `${names[place]}.open(slot);`)} partial.open(slot); }
        ${each(({ fold: steps }, place) => (steps ? `if (value${place}) ${names[place]}.add(slot, ${code.call(steps.add, `${names[place]}.stateOf(slot)`, 'row')});` : ''))}
        ${each(({ kind }, place) => addStatement(kind, names[place], `value${place}`))}
      } catch (thrown) { return flow.bad(operator, thrown, row); }
      partial.isLive[slot] = 1;
      if ((meter.rows & 63) === 0 && held.heapBytes + groups.heapBytes > memoryBytes) partial.flush();
    }`,
    {
      partial,
      groups: partial.groups,
      codes: partial.groups.codes,
      held: partial.held,
      memoryBytes: task.memoryBytes,
      refuse,
    },
  );
}

/** Counts and sums are written out, since V8 inlines only so many calls, and boxes each number that it passes to another. */
function addStatement(kind: Aggregate['kind'], accumulator: string, value: string): string {
  if (kind === 'fold') return '';
  const count = `${accumulator}.counts[slot]++;`;
  const add = `if (${value} !== undefined && ${value} !== null) ${kind === 'count' ? count : `${accumulator}.add(slot, ${value});`}`;
  if (kind !== 'sum' && kind !== 'mean') return add;
  return `if (typeof ${value} === 'number') { ${accumulator}.totals[slot] += ${value}; ${count} } else ${add}`;
}

function valueStatement(code: Code, { kind, of, where }: Aggregate, place: number): string {
  const value = `value${place}`;
  const check = `if (typeof ${value} !== 'number' && ${value} !== undefined && ${value} !== null) {
    if (typeof ${value} !== 'bigint') throw refuse(${place}, ${value});
    ${kind === 'quantile' ? `${value} = Number(${value});` : ''}
  }`;
  return `if (${where.map((keep) => code.call(keep, 'row')).join(' && ') || 'true'}) {
    ${value} = ${of === undefined ? 'true' : code.select(of)};
    ${NUMERIC.includes(kind) ? check : ''}
  }`;
}

/** Follows a group's values as they stream by in order, each with the number of times that it came. */
class Lane {
  private distinct = 0;
  private passed = 0;
  private lower = NaN;
  private upper = NaN;
  private readonly rank: number;

  constructor(
    private readonly aggregate: Aggregate,
    private readonly total: number,
  ) {
    this.rank = (total - 1) * (aggregate.fraction ?? 0);
  }

  see(value: unknown, times: number): void {
    this.distinct++;
    if (this.aggregate.kind === 'countDistinct') return;
    if (this.passed <= Math.floor(this.rank)) this.lower = Number(value);
    if (this.passed <= Math.ceil(this.rank)) this.upper = Number(value);
    this.passed += times;
  }

  get result(): number | null {
    const { lower, upper, rank } = this;
    if (this.aggregate.kind === 'countDistinct') return this.distinct;
    if (this.total === 0) return null;
    const share = rank - Math.floor(rank);
    return lower === upper ? lower : lower * (1 - share) + upper * share;
  }
}

export function finishFold(folding: Folding, task: StepContext, next: Push): Promise<void> {
  const { flow, operator } = task;
  const { keys, aggregates } = folding;
  const width = keys.length;
  const accumulators = aggregates.map(([, aggregate]) => accumulatorFor(aggregate, task, new ValueCopier()));
  const code = task.code();
  const names = accumulators.map((accumulator) => code.bind(accumulator));
  const merge = code.compile<(earlier: unknown[], later: unknown[]) => void>(
    `(earlier, later) => { ${names.map((name, place) => `earlier[${place}] = ${name}.merge(earlier[${place}], later[${place}]);`).join('\n')} }`,
  );
  const finished = aggregates.map(([name], place) => {
    const result =
      accumulators[place] instanceof ValueCounts
        ? `lanes[${place}].result`
        : `${names[place]}.finish(states[${place}])`;
    return [name, result] as const;
  });
  const rowFor = code.compile<(key: unknown, states: unknown[], lanes?: Lane[]) => unknown>(
    `(key, states, lanes) => {
      const parts = states[${aggregates.length}] ?? key;
      ${code.rowOf([...keys.map(([name], part) => [name, `parts[${part}]`] as const), ...finished])}
      return made;
    }`,
  );
  const withLanes = hasLanes(folding);
  const lanesFor = (states: unknown[]): Lane[] | undefined =>
    withLanes
      ? aggregates.map(
          ([, aggregate], place) => new Lane(aggregate, typeof states[place] === 'number' ? states[place] : 0),
        )
      : undefined;
  const failed = (key: unknown[], thrown: unknown): unknown =>
    pluginError(`the ${titleOf(operator)} failed on the key ${preview(key.slice(0, width))}`, thrown);

  return withGroups({ order: [] }, task, async (groups) => {
    let [key, states]: [unknown[], unknown[] | undefined] = [[], undefined];
    let lanes: Lane[] | undefined;
    const give = (): void => {
      let row: unknown;
      try {
        row = rowFor(key, states ?? [], lanes ?? lanesFor([]));
      } catch (thrown) {
        throw failed(key, thrown);
      }
      flow.offset++;
      next(row);
    };
    while (groups.nextGroup()) {
      const found = groups.key() as unknown[];
      if (withLanes && found[width] !== 0) {
        let times = 0;
        for (const count of groups.values()) times += count as number;
        lanes![(found[width] as number) - 1].see(found[width + 1], times);
        continue;
      }
      if (states !== undefined) give();
      if (flow.needsAttention && !(await flow.attend())) return;
      key = found;
      states = undefined;
      for (const later of groups.values() as Iterable<unknown[]>) {
        try {
          if (states === undefined) states = later;
          else merge(states, later);
        } catch (thrown) {
          throw failed(key, thrown);
        }
      }
      lanes = lanesFor(states!);
    }
    if (states !== undefined || width === 0) give();
  });
}
