import { randomUUID } from 'node:crypto';
import { openSync } from 'node:fs';
import { dirname } from 'node:path';
import { MiB } from '../../job/units.js';
import { syncDescriptor, syncFolder } from '../../storage/files.js';
import { type AnswerKey, wordOf } from './answer-key.js';
import { frameOf } from './log-format.js';
import type { Coverage, IndexSource } from './log-index.js';
import { OpenFile, type Shelf } from './shelf.js';

export const LOG_SUFFIX = '.log';
const MAX_BYTES = 8 * MiB;
const MAX_ANSWERS = 65_536;
const MAX_PIECES = 256;

export interface Answered {
  key: AnswerKey;
  answer: Buffer;
}

/**
 * The log that this process alone appends to. S3 cannot append, so there each write is an object of its own, and the
 * whole log takes their place in the end.
 */
export class OwnLog implements IndexSource {
  readonly id = randomUUID();
  readonly name = this.id + LOG_SUFFIX;
  readonly file: OpenFile;
  readonly offsets = new Map<AnswerKey, number>();
  private readonly pieces: string[] = [];

  constructor(
    private readonly shelf: Shelf,
    private readonly isDurable: boolean,
  ) {
    this.file = shelf.isRemote ? shelf.temporaryFile() : new OpenFile(openSync(shelf.locate(this.name), 'ax+'), 0);
  }

  get isFull(): boolean {
    return this.file.bytes >= MAX_BYTES || this.count >= MAX_ANSWERS || this.pieces.length >= MAX_PIECES;
  }

  get count(): number {
    return this.offsets.size;
  }

  get logs(): Coverage[] {
    return [[this.name, this.file.bytes]];
  }

  slice(): Uint32Array {
    const words: number[] = [];
    for (const [key, offset] of this.offsets) words.push(wordOf(key, 0), wordOf(key, 1), 0, offset);
    return Uint32Array.from(words);
  }

  /** One at a time. The answers can be found only once they are safe. */
  async append(answers: readonly Answered[]): Promise<void> {
    const { shelf, file } = this;
    const frames = answers.map(({ key, answer }) => frameOf(key, answer));
    const bytes = Buffer.concat(frames);
    let offset = file.bytes;
    file.append(bytes);
    if (shelf.isRemote) {
      // Pieces sort before the whole log, so a listing that is too late for them is in time for it.
      const piece = `${this.id}-${this.pieces.length}${LOG_SUFFIX}`;
      this.pieces.push(piece);
      await shelf.storage.writeWhole(shelf.locate(piece), bytes);
    } else if (this.isDurable) {
      await syncDescriptor(file.descriptor);
      if (offset === 0) await syncFolder(dirname(shelf.locate(this.name)));
    }
    for (const [index, { key }] of answers.entries()) {
      this.offsets.set(key, offset);
      offset += frames[index].length;
    }
  }

  /** Makes sure that the whole log stands under its name. */
  async finish(): Promise<void> {
    if (!this.shelf.isRemote) return;
    await this.shelf.storage.writeWhole(this.shelf.locate(this.name), this.file.slice(0, this.file.bytes));
    await this.shelf.remove(this.pieces);
  }
}
