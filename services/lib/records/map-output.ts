import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ByteWriter } from './bytes.js';
import { CombiningTable } from './combining-table.js';
import { type Direction, writeKey } from './key-encoder.js';
import { mergeInto, type MergeOptions } from './merge.js';
import { PairBuffer } from './pair-buffer.js';
import { beginPair, endPair } from './pair.js';
import { createPartitioner, type Partitioner, type Partitioning } from './partition.js';
import { asFault } from './refusals.js';
import { OWN_SPILL } from './run-reader.js';
import { type SegmentWriter, writeSegment, type WrittenSegment } from './segment-writer.js';
import { writeValue } from './value-encoder.js';

// Shares of a task's memory budget. The rest is left to the plugin and to the blocks being read.
const BUFFER_SHARE = 0.5;
const TABLE_SHARE = 0.375;
const BUFFER_SHARE_BESIDE_TABLE = 0.25;
/** How much further a task gets before a table that combined nothing is tried again. */
const BYPASS_FACTOR = 16;

export interface MapOutputOptions extends MergeOptions {
  partitioning: Partitioning;
  reducers: number;
}

/**
 * The last task's, which the next in this process reuses. Their pages are mapped already, and a new one of this size
 * sets off a full garbage collection, which takes the last task's optimised code with it.
 */
let spares: { buffer: PairBuffer; tableMemory?: ByteWriter }[] = [];
let spillFiles = 0;

/** Takes a map task's pairs, in bounded memory, and leaves them as one segment. */
export class MapOutput {
  private readonly buffer: PairBuffer;
  private readonly table: CombiningTable | undefined;
  private readonly partitioner: Partitioner;
  private readonly order: readonly Direction[];
  private readonly groupBy: number;
  private readonly spills: WrittenSegment[] = [];
  private emitted = 0;
  /** Until this many pairs are emitted they pass the table by, and only the merge combines them. */
  private bypassEnd = 0;
  private isFinished = false;
  /** Pairs may be lost once spilling has failed, so the task must fail even if the plugin catches the error. */
  private fault: Error | undefined;

  constructor(private readonly options: MapOutputOptions) {
    const { grouping, memoryBytes } = options;
    const { combine } = grouping;
    const bufferBytes = Math.floor(memoryBytes * (combine ? BUFFER_SHARE_BESIDE_TABLE : BUFFER_SHARE));
    const tableBytes = Math.floor(memoryBytes * TABLE_SHARE);
    const spare = spares.shift();
    const fits = spare?.buffer.limitBytes === bufferBytes;
    this.buffer = fits ? spare.buffer : new PairBuffer(bufferBytes);
    const tableMemory = fits ? spare.tableMemory : undefined;
    this.table =
      combine && new CombiningTable(grouping, combine, tableBytes, tableMemory ?? new ByteWriter(tableBytes));
    this.partitioner = createPartitioner(grouping, options.partitioning, options.reducers);
    this.order = grouping.order;
    this.groupBy = grouping.groupBy ?? 0;
  }

  /** If it refuses the key or the value, nothing has changed. */
  emit(key: unknown, value: unknown): void {
    if (this.isFinished) throw new TypeError('emit was called after its task had ended; await the work that calls it');
    const { table } = this;
    const appends = table === undefined || this.emitted < this.bypassEnd;
    const isFull = appends ? this.append(key, value) : table.add(key, value);
    this.emitted++;
    if (isFull || (!appends && table.isFutile)) this.makeRoom(isFull);
  }

  /** Writes the partitions of each output in turn, as one segment. */
  static finish(outputs: readonly MapOutput[], segmentPath: string): WrittenSegment & { pairs: number } {
    for (const output of outputs) output.seal();
    const partitions = outputs.reduce((sum, { options }) => sum + options.reducers, 0);
    const written = writeSegment(segmentPath, partitions, outputs[0].options.onProgress, (segment) => {
      for (const output of outputs) output.writeRuns(segment);
    });
    spares = outputs.map(({ buffer, table }) => ({ buffer, tableMemory: table?.keys }));
    return { ...written, pairs: outputs.reduce((sum, { emitted }) => sum + emitted, 0) };
  }

  private seal(): void {
    if (this.fault) throw this.fault;
    this.isFinished = true;
    this.drainTable();
    if (this.spills.length > 0) this.spill();
  }

  private append(key: unknown, value: unknown): boolean {
    const { buffer } = this;
    const { out } = buffer;
    const start = beginPair(out);
    try {
      const keyStart = out.position;
      const partition = this.partitioner(out, keyStart, writeKey(out, key, this.order, this.groupBy));
      const keyEnd = out.position;
      if (this.table !== undefined) out.varint(1);
      writeValue(out, value);
      endPair(out, start, keyEnd);
      buffer.add(start, partition);
    } catch (error) {
      out.position = start;
      throw error;
    }
    return buffer.isFull;
  }

  private makeRoom(isFull: boolean): void {
    if (this.fault) throw this.fault;
    try {
      if (!isFull) this.bypassEnd = this.emitted * BYPASS_FACTOR;
      this.drainTable();
      if (isFull) this.spill();
    } catch (error) {
      throw (this.fault = asFault(error));
    }
  }

  private drainTable(): void {
    const { table, buffer } = this;
    const { out } = buffer;
    table?.drain((keyStart, groupEnd, keyEnd, weight, value) => {
      const start = beginPair(out);
      out.copy(table.keys, keyStart, keyEnd);
      const valueStart = out.position;
      out.varint(weight);
      writeValue(out, value);
      endPair(out, start, valueStart);
      buffer.add(start, this.partitioner(table.keys, keyStart, groupEnd));
      if (buffer.isFull) this.spill();
    });
  }

  private spill(): void {
    if (this.buffer.count === 0) return;
    const { scratch, reducers, onProgress } = this.options;
    const path = join(scratch, `spill-${spillFiles++}`);
    this.spills.push(writeSegment(path, reducers, onProgress, (segment) => this.buffer.drainTo(segment, reducers)));
  }

  private writeRuns(segment: SegmentWriter): void {
    const { options, spills } = this;
    if (spills.length === 0) return this.buffer.drainTo(segment, options.reducers);
    for (let partition = 0; partition < options.reducers; partition++) {
      const runs = spills.map((spill) => ({ path: spill.path, ...spill.runs[partition], mapAttempt: OWN_SPILL }));
      mergeInto(segment, runs, options);
    }
    for (const spill of spills) rmSync(spill.path);
  }
}
