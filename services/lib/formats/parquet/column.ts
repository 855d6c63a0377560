import { blameFile } from './blame.js';
import { allocateAnew, ReusedBuffers } from './buffers.js';
import { ChunkReader, type ColumnPlan } from './chunk-reader.js';
import { ready } from './decoder.js';
import { chunkOf, type Footer, type RowGroup } from './footer.js';
import type { JoinedReads } from './joined-reads.js';
import type { PageMemory } from './page-memory.js';
import { Slice } from './slices.js';

const NOTHING = new Slice(0, ready([]), undefined, undefined, undefined, undefined);
/** An entry's levels and id, and the item that it becomes. */
const BYTES_PER_ENTRY = 24;

export interface OpenFile {
  footer: Footer;
  reads: JoinedReads;
  memory: PageMemory;
}

/** One stored column, moving forward through the rows of one group after another. */
export class Column {
  /** The first slice that is held. Outside lists it is the only one. */
  slice = NOTHING;
  /** The rows from the one last sought up to this one are in memory. */
  end = 0;
  private last = NOTHING;
  private group?: RowGroup;
  private chunk?: ChunkReader;
  private buffers?: ReusedBuffers;

  constructor(
    readonly plan: ColumnPlan,
    private readonly file: OpenFile,
  ) {}

  start(group: RowGroup): void {
    this.chunk?.release();
    this.chunk = undefined;
    this.group = group;
    this.slice = this.last = NOTHING;
    this.end = 0;
  }

  /** Call it only when no `seek` is under way, and no row will be read again. */
  finish(): void {
    this.buffers?.giveBack();
  }

  /** Loads a row that lies at or after `end`, and the rows of its slice that follow. */
  async seek(row: number): Promise<void> {
    const { plan } = this;
    const { footer, reads, memory } = this.file;
    try {
      const allocate = plan.leaf.depth > 0 ? allocateAnew : (this.buffers ??= ReusedBuffers.take()).allocate;
      this.chunk ??= new ChunkReader(plan, chunkOf(footer, this.group!, plan.leaf.index), reads, memory, allocate);
      if (plan.leaf.depth > 0) return await this.seekInLists(this.chunk, row);
      this.slice = await this.chunk.read(row);
      this.slice.first = row;
      this.end = row + this.slice.rows;
    } catch (error) {
      throw blameFile(reads.ranges.file, error, plan.leaf.path);
    }
  }

  /** A row may run over many slices and pages, and is known to be whole only once the next has started. */
  private async seekInLists(chunk: ChunkReader, row: number): Promise<void> {
    let rowBytes = 0;
    while (row >= this.end) {
      const { last } = this;
      const slice = await chunk.read();
      slice.first = last.first + last.rows;
      if (last === NOTHING) this.slice = slice;
      else last.next = slice;
      this.last = slice;
      this.end = slice.first + slice.rows - (chunk.isAtEnd ? 0 : 1);
      while (this.slice.next && row >= this.slice.next.first) this.slice = this.slice.next;
      if (slice.first <= row) continue;
      rowBytes += BYTES_PER_ENTRY * slice.entries;
      this.file.memory.hold(BYTES_PER_ENTRY * slice.entries);
    }
    this.file.memory.hold(-rowBytes);
  }
}
