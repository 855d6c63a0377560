import { types } from 'node:util';
import { DRAINED } from '../../lib/formats/format.js';
import type { Attempt, Effects, OpenContext } from '../attempt.js';
import { type BadRecords, type Place, recordFailure } from './bad-records.js';
import { HeldEffects, type MapTarget } from './held-effects.js';
import { RECORD } from '../progress-board.js';
import type { RecordMapper, SplitReading } from './split-reading.js';

/** Finished calls wait for those before them. This many may, per call in flight, so that one slow call stops little. */
const BACKLOG_PER_CALL = 32;
/** A split stays open until its last record is retired, as naming a failed one's line takes the file. */
const MAX_OPEN_SPLITS = 256;

interface Call extends Place {
  reading: SplitReading;
  number: number;
  effects: HeldEffects;
  outcome: 'running' | 'returned' | { error: unknown };
  /** The record as it stands in the file, if it may have to be saved. */
  text: string;
}

/** For `concurrency` and bad records: each call's effects are held, and then applied in input order or dropped. */
export class OrderedMapper implements RecordMapper {
  readonly context: OpenContext;
  /** In input order: calls that are not yet retired, each split after its last one. */
  private readonly queue: (Call | { ended: SplitReading })[] = [];
  private running = 0;
  private openSplits = 0;
  private onSettled = (): void => {};
  private shown?: SplitReading;
  /** Takes the effects made through `setup`'s context, whose functions a plugin may have kept. */
  private current: Effects;

  constructor(
    private readonly attempt: Attempt,
    private readonly target: MapTarget,
    private readonly badRecords: BadRecords,
  ) {
    this.current = target;
    this.context = attempt.createContext('map', {
      emit: (key, value) => this.current.emit(key, value),
      write: (record, folder) => this.current.write(record, folder),
      count: (name, by) => this.current.count(name, by),
    });
  }

  async mapSplit(reading: SplitReading): Promise<void> {
    this.openSplits++;
    this.context.file = reading.split.path;
    if (this.queue.length === 0) this.show(reading, 0);
    while (await reading.refill()) {
      while (reading.records < reading.limit && this.startNext(reading)) {
        if (this.queue.length > 0) await this.retireUntil(this.hasRoom);
      }
    }
    this.queue.push({ ended: reading });
    await this.retireUntil(this.hasRoom);
  }

  finish(): Promise<void> {
    return this.retireUntil(() => this.queue.length === 0);
  }

  private readonly hasRoom = (): boolean => {
    const { concurrency } = this.attempt.step;
    return (
      this.running < concurrency &&
      this.queue.length < concurrency * BACKLOG_PER_CALL &&
      this.openSplits < MAX_OPEN_SPLITS
    );
  };

  /** False when the block is used up. */
  private startNext(reading: SplitReading): boolean {
    const { cursor } = reading;
    const effects = new HeldEffects(this.target);
    const call: Call = { reading, mark: 0, number: reading.records + 1, effects, outcome: 'returned', text: '' };
    try {
      const record = cursor.next();
      if (record === DRAINED) return false;
      if (this.queue.length === 0) this.show(reading, call.number);
      this.callMap(call, record);
    } catch (error) {
      call.outcome = { error };
    }
    reading.records++;
    call.mark = cursor.mark;
    if (call.outcome === 'returned' && this.queue.length === 0 && this.apply(call)) return true;
    if (this.badRecords.allowed) call.text = cursor.text();
    this.queue.push(call);
    return true;
  }

  private callMap(call: Call, record: unknown): void {
    const { emit, write, count } = call.effects;
    this.current = call.effects;
    try {
      const returned = call.reading.map(record, { ...this.context, emit, write, count });
      if (typeof returned !== 'object' || !types.isPromise(returned)) return;
      call.outcome = 'running';
      this.running++;
      returned.then(
        () => this.settle(call, 'returned'),
        (error: unknown) => this.settle(call, { error }),
      );
    } finally {
      // With one call at a time, whatever happens while it is in flight is its doing.
      if (call.outcome !== 'running' || this.attempt.step.concurrency > 1) this.current = this.target;
    }
  }

  private settle(call: Call, outcome: Call['outcome']): void {
    call.outcome = outcome;
    this.current = this.target;
    this.running--;
    this.attempt.task.board.tick();
    this.onSettled();
  }

  private async retireUntil(done: () => boolean): Promise<void> {
    for (;;) {
      const head = this.queue.at(0);
      if (head !== undefined && 'ended' in head) {
        await head.ended.close();
        this.openSplits--;
        this.queue.shift();
      } else if (head !== undefined && head.outcome !== 'running') {
        if (head.outcome !== 'returned' || !this.apply(head)) await this.reject(head);
        this.queue.shift();
      } else {
        this.attempt.check();
        if (head !== undefined) this.show(head.reading, head.number);
        if (done()) return;
        await new Promise<void>((resolve) => (this.onSettled = resolve));
      }
    }
  }

  /** False if an effect was refused. Others may have applied by then, so the record can no longer be skipped. */
  private apply(call: Call): boolean {
    try {
      call.effects.apply();
      return true;
    } catch (error) {
      call.outcome = { error };
      return false;
    }
  }

  private async reject(call: Call): Promise<void> {
    const { error } = call.outcome as { error: unknown };
    if (!call.effects.drop()) throw await recordFailure(this.attempt, call, error);
    await this.badRecords.skip(call, call.text, error);
  }

  private show(reading: SplitReading, number: number): void {
    const { board } = this.attempt.task;
    if (this.shown !== reading) board.beginSplit(reading.split);
    this.shown = reading;
    board.cells[RECORD] = number;
  }
}
