// Gathers arguments into batches. One that is not full stays open for as long as more arguments are likely to come.

/** With no call out, nothing but new input can add to a batch, and that comes in bursts. */
const QUIET_MS = 5;
const MAX_GATHER_MS = 1000;

export class Batches<Item> {
  private readonly closed: Item[][] = [];
  private open: Item[] = [];
  /** The open batch should go as it is. It still takes arguments until it does. */
  private isRipe = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly size: number,
    /** Whether calls are out, whose answers will let more records start. */
    private readonly expectsMore: () => boolean,
    private readonly onReady: () => void,
  ) {}

  get ready(): number {
    return this.closed.length + Number(this.isRipe);
  }

  add(item: Item): void {
    if (this.open.push(item) === this.size) {
      this.closed.push(this.takeOpen());
      this.onReady();
    } else if (this.open.length === 1) this.watch();
  }

  /** For batches that have been out before. They go first, as the records after theirs wait for them. */
  putBack(...batches: Item[][]): void {
    this.closed.unshift(...batches);
    this.onReady();
  }

  /** One must be ready. */
  take(): Item[] {
    return this.closed.shift() ?? this.takeOpen();
  }

  clear(): void {
    this.closed.length = 0;
    this.takeOpen();
  }

  private takeOpen(): Item[] {
    const { open } = this;
    this.open = [];
    this.isRipe = false;
    clearInterval(this.timer);
    return open;
  }

  private watch(): void {
    const openedAt = performance.now();
    let quietAt = 0;
    this.timer = setInterval(() => {
      const wasQuiet = quietAt === this.open.length;
      quietAt = this.closed.length > 0 || this.expectsMore() ? 0 : this.open.length;
      if (!(wasQuiet && quietAt > 0) && performance.now() - openedAt < MAX_GATHER_MS) return;
      clearInterval(this.timer);
      this.isRipe = true;
      this.onReady();
    }, QUIET_MS);
  }
}
