const ACTIVITIES = [
  'loading the plugin',
  'starting the task',
  'setup',
  'map',
  'reduce',
  'teardown',
  'sorting the map output',
  'merging the map outputs',
  'saving the output',
  'the wait for the next task',
] as const;

export type Activity = (typeof ACTIVITIES)[number];

export interface TaskProgress {
  /** Any change counts as progress. */
  ticks: number;
  fraction: number;
  /** The function and the record in hand. */
  activity: string;
}

/** The cell of `ProgressBoard.cells` that holds the number, within its split, of the record in hand. */
export const RECORD = 0;
const TICKS = 1;
const FRACTION = 2;
const ACTIVITY = 3;
const SPLIT_START = 4;
const SUBJECT_LENGTH = 5;
const CELLS = 6;
const MAX_PATH_LENGTH = 512;
const MAX_KEY_LENGTH = 60;

/**
 * What an attempt is doing, in memory that another thread can read while the attempt's own is blocked. There are no
 * locks: a reading that mixes two moments only garbles one report.
 */
export class ProgressBoard {
  readonly cells: Float64Array;
  /** The file or the key in hand. */
  private readonly subject: Uint16Array;

  constructor(readonly memory = new SharedArrayBuffer(CELLS * 8 + MAX_PATH_LENGTH * 2)) {
    this.cells = new Float64Array(memory, 0, CELLS);
    this.subject = new Uint16Array(memory, CELLS * 8);
  }

  readonly tick = (): void => {
    this.cells[TICKS]++;
  };

  set fraction(fraction: number) {
    this.cells[FRACTION] = Math.min(1, fraction);
  }

  get isLoading(): boolean {
    return ACTIVITIES[this.cells[ACTIVITY]] === 'loading the plugin';
  }

  begin(activity: Activity): void {
    // The records so far move into the ticks, so that the sum of the two never goes back.
    this.cells[TICKS] += this.cells[RECORD] + 1;
    this.cells[RECORD] = 0;
    this.cells[ACTIVITY] = ACTIVITIES.indexOf(activity);
    this.cells[SUBJECT_LENGTH] = 0;
  }

  beginSplit({ path, start }: { path: string; start: number }): void {
    this.begin('map');
    this.cells[SPLIT_START] = start;
    this.setSubject(path, MAX_PATH_LENGTH);
  }

  beginKey(key: unknown): void {
    this.cells[TICKS]++;
    this.setSubject(typeof key === 'string' ? key : labelOf(key), MAX_KEY_LENGTH);
  }

  read(): TaskProgress {
    const { cells } = this;
    return { ticks: cells[TICKS] + cells[RECORD], fraction: cells[FRACTION], activity: this.describe() };
  }

  private describe(): string {
    const { cells } = this;
    const activity = ACTIVITIES[cells[ACTIVITY]];
    const subject = String.fromCharCode(...this.subject.subarray(0, cells[SUBJECT_LENGTH]));
    if (activity === 'reduce') return `reduce on key ${JSON.stringify(subject)}`;
    if (activity !== 'map') return activity;
    if (cells[RECORD] === 0) return `reading ${subject}`;
    const origin = cells[SPLIT_START] > 0 ? ` after byte ${cells[SPLIT_START]}` : '';
    return `map on ${subject}, record ${cells[RECORD]}${origin}`;
  }

  private setSubject(text: string, maxLength: number): void {
    const length = Math.min(text.length, maxLength);
    for (let index = 0; index < length; index++) this.subject[index] = text.charCodeAt(index);
    this.cells[SUBJECT_LENGTH] = length;
  }
}

/** Made for every key, so it must cost less than decoding the key did. */
function labelOf(key: unknown): string {
  if (Array.isArray(key)) return key.length === 1 ? labelOf(key[0]) : key.map(labelOf).join(',');
  if (typeof key !== 'object' || key === null) return String(key);
  return ArrayBuffer.isView(key) ? `${key.byteLength} bytes` : (key as Date).toISOString();
}
