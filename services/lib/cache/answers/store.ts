// One service's answers. Each writer appends to a log of its own, and indexes never change, so that many processes
// share a folder or a bucket with no lock. Embedded databases need one, and so work on neither NFS nor S3.
import { setTimeout as sleep } from 'node:timers/promises';
import { type AnswerKey, wordOf } from './answer-key.js';
import { Catalogue } from './catalogue.js';
import { FrameReader } from './log-format.js';
import { type Answered, OwnLog } from './own-log.js';
import type { Shelf } from './shelf.js';

/** On S3, answers that come this close together share a request. */
const GATHER_MS = 20;

export class AnswerStore {
  private readonly catalogue: Catalogue;
  private readonly frames = new FrameReader();
  private log?: OwnLog;
  /** The last of the changes, which run one after another. After a failure, all fail. */
  private changing: Promise<void> = Promise.resolve();
  private nextWrite?: { answers: Answered[]; done: Promise<void> };
  private refreshing?: Promise<void>;

  constructor(
    readonly shelf: Shelf,
    /** Whether answers must outlive a power cut. */
    private readonly isDurable: boolean,
  ) {
    this.catalogue = new Catalogue(shelf);
  }

  /** Takes in what others have stored. */
  refresh(): Promise<void> {
    return (this.refreshing ??= this.change(() => this.catalogue.refresh(this.log?.id)).finally(
      () => (this.refreshing = undefined),
    ));
  }

  /**
   * The answer, whose bytes are valid until the next lookup. `unsure` if telling takes a file that is not open, or a
   * second look after damage: `search` then tells.
   */
  get(key: AnswerKey): Buffer | undefined | 'unsure' {
    const following = this.frames.readNext(key);
    if (following !== undefined) return following;
    const offset = this.log?.offsets.get(key);
    const own = offset === undefined ? undefined : this.log && this.frames.read(this.log.file, offset, key);
    if (own !== undefined) return own;
    const place = this.catalogue.find(wordOf(key, 0), wordOf(key, 1), false).at(0);
    if (place === undefined) return undefined;
    const file = this.catalogue.ifOpen(place.log);
    return (file && this.frames.read(file, place.offset, key)) ?? 'unsure';
  }

  async search(key: AnswerKey): Promise<Buffer | undefined> {
    const { catalogue } = this;
    for (const { log, offset } of catalogue.find(wordOf(key, 0), wordOf(key, 1), true)) {
      if (!catalogue.isListed(log)) continue;
      while (catalogue.ifOpen(log) === undefined) {
        if (await catalogue.open(log)) continue;
        // Its writer has put a whole log in the place of its pieces.
        await this.refresh();
        if (!catalogue.isListed(log)) return this.search(key);
        break;
      }
      const file = catalogue.ifOpen(log);
      const answer = file && this.frames.read(file, offset, key);
      if (answer !== undefined) return Buffer.from(answer);
    }
    return undefined;
  }

  /** Resolves once the answers are safe. Those that come during one write share the next. */
  put(answers: readonly Answered[]): Promise<void> {
    if (this.nextWrite === undefined) {
      const gathered: Answered[] = [];
      const done = this.change(async () => {
        if (this.shelf.isRemote) await sleep(GATHER_MS);
        this.nextWrite = undefined;
        if (this.log?.isFull) await this.sealLog();
        this.log ??= new OwnLog(this.shelf, this.isDurable);
        await this.log.append(gathered);
      });
      this.nextWrite = { answers: gathered, done };
    }
    for (const answered of answers) this.nextWrite.answers.push(answered);
    return this.nextWrite.done;
  }

  /** Indexes what was stored, which spares the next reader a scan. */
  seal(): Promise<void> {
    return this.change(() => this.sealLog());
  }

  async close(): Promise<void> {
    await this.changing.catch(() => {});
    this.log?.file.close();
    this.log = undefined;
    this.catalogue.close();
  }

  private change(work: () => Promise<void>): Promise<void> {
    return (this.changing = this.changing.then(work));
  }

  private async sealLog(): Promise<void> {
    if (this.log === undefined) return;
    await this.log.finish();
    await this.catalogue.add(this.log);
    this.log = undefined;
    await this.catalogue.compact();
  }
}
