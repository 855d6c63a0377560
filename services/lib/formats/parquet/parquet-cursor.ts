import { inspect } from 'node:util';
import type { FieldTest } from '../../job/demand.js';
import { errorMessage } from '../../job/failure.js';
import type { Split } from '../../job/spec.js';
import type { ByteRanges } from '../byte-ranges.js';
import { BadRecord, DRAINED, type ReadOptions, type RecordCursor } from '../format.js';
import { compileWhere } from '../where.js';
import { blameFile, blamingFile } from './blame.js';
import { chooseFields, type OpenField, openField } from './fields.js';
import { readFooter, type RowGroup } from './footer.js';
import { JoinedReads } from './joined-reads.js';
import { PageMemory } from './page-memory.js';
import { RowMaker } from './row-maker.js';
import { leavesOf } from './schema.js';
import { allRows, type Batch, type Batches, Filter, loaded } from './selection.js';
import { groupMayHold } from './statistics.js';

/** Reads the row groups that start in the split. */
export function openParquet(ranges: ByteRanges, split: Split, options: ReadOptions): Promise<RecordCursor> {
  return blamingFile(split, async () => {
    const footer = await readFooter(ranges);
    const chosen = chooseFields(split, footer.schema, options);
    const memory = new PageMemory(split, chosen.flatMap(({ shape }) => leavesOf(shape)).length, options.memoryBytes);
    const file = { footer, reads: new JoinedReads(ranges), memory };
    const fields = await Promise.all(chosen.map((field) => openField(field, file, options)));
    const byName = new Map(fields.map((field) => [field.name, field]));

    // Whole folders have been judged by the fields that they supply.
    const conditions = compileWhere(options).filter(({ field }) => byName.has(field) || !options.supplied?.has(field));
    const mayHold = (group: RowGroup): boolean =>
      conditions.every((test) => !byName.has(test.field) || groupMayHold(footer, group, byName.get(test.field)!, test));
    const groups = footer.groups.filter(
      (group) => group.offset >= split.start && group.offset < split.end && mayHold(group),
    );
    const filters = filtersFor([...conditions, ...(options.demand?.tests ?? [])], byName);
    return new ParquetCursor(ranges, split, groups, fields, filters, filters.slice(conditions.length));
  });
}

/** Stops at the first test that cannot be made here, as later ones must not drop a row on which it would throw. */
function filtersFor(tests: readonly FieldTest[], fields: ReadonlyMap<string, OpenField>): Filter[] {
  const filters: Filter[] = [];
  for (const test of tests) {
    const field = fields.get(test.field);
    if (field?.shape.kind !== 'leaf') break;
    filters.push(new Filter(field.columns[0], field.read, test.passes));
  }
  if (filters.length > 0) filters.at(-1)!.mayRest = true;
  return filters;
}

class ParquetCursor implements RecordCursor {
  readonly unit = 'row';
  private readonly batches = this.readGroups();
  private readonly maker: RowMaker;
  /** Of the group being read. */
  private firstRow = 0;
  private rows: Int32Array = new Int32Array(0);
  private at = 0;
  private shareRead = 0;

  constructor(
    private readonly ranges: ByteRanges,
    private readonly split: Split,
    private readonly groups: RowGroup[],
    private readonly fields: OpenField[],
    private readonly filters: Filter[],
    /** The filters that stand for the demand's tests. */
    private readonly tests: Filter[],
  ) {
    this.maker = new RowMaker(fields);
  }

  /** The row's number in the file. */
  get mark(): number {
    return this.firstRow + (this.at > 0 ? this.rows[this.at - 1] + 1 : 0);
  }

  get bytesRead(): number {
    return Math.round((this.split.end - this.split.start) * this.shareRead);
  }

  get rowsDropped(): number {
    return this.tests.reduce((sum, { dropped }) => sum + dropped, 0);
  }

  async refill(): Promise<boolean> {
    const { done, value } = await this.batches.next();
    if (done) return false;
    this.rows = value.rows;
    this.at = 0;
    if (this.rows.length > 0) this.maker.prepare();
    return true;
  }

  next(): unknown {
    if (this.at === this.rows.length) return DRAINED;
    try {
      return this.maker.make(this.rows[this.at++]);
    } catch (error) {
      throw error instanceof BadRecord ? error : blameFile(this.split, error);
    }
  }

  text(): string {
    const pairs = this.fields.map(({ name, readStored }) => {
      try {
        return [name, readStored(this.rows[this.at - 1])];
      } catch (error) {
        return [name, `<${errorMessage(error)}>`];
      }
    });
    const whole = { depth: null, breakLength: Infinity, maxArrayLength: null, maxStringLength: null };
    return inspect(Object.fromEntries(pairs), whole);
  }

  locate(mark: number): Promise<number> {
    return Promise.resolve(mark);
  }

  close(): Promise<void> {
    return this.ranges.close();
  }

  private async *readGroups(): AsyncGenerator<Batch, undefined> {
    const columns = this.fields.flatMap((field) => field.columns);
    for (const [index, group] of this.groups.entries()) {
      for (const column of columns) column.start(group);
      const selected = this.filters.reduce<Batches>((batches, filter) => filter.apply(batches), allRows(group.rows));
      for await (const batch of loaded(selected, columns)) {
        this.firstRow = group.firstRow;
        this.shareRead = Math.max(this.shareRead, (index + (batch.rows.at(-1) ?? 0) / group.rows) / this.groups.length);
        yield batch;
      }
    }
    for (const column of columns) column.finish();
    this.shareRead = 1;
  }
}
