// Whether a split starts inside a quoted field. Its own text mostly tells, so that no other need be read.
import { LIMITS } from '../../job/limits.js';
import type { Split } from '../../job/spec.js';
import { KiB, MiB } from '../../job/units.js';
import { Scanner } from '../scan/scanner.js';
import { IMPOSSIBLE, INSIDE_QUOTES, OUTSIDE_QUOTES } from '../scan/tape.js';
import { LineBlocks } from '../text/line-blocks.js';
import { type Dialect, lineWidths, setDialect } from './dialect.js';
import { type CsvLayout, firstRows } from './layout.js';

const FIRST_WINDOW_BYTES = 4 * KiB;
const MAX_WINDOW_BYTES = MiB;
const MIN_PRESUMING_BYTES = 64 * KiB;
/** A sample's rows only choose range boundaries, and it reads few of each window. */
const SAMPLE_PRESUMING_BYTES = 4 * KiB;
const ROWS_IN_A_RUN = 16;

/** Text around a split's start in which no quoted field can end. */
interface Stretch {
  blocks: Buffer[];
  bytes: number;
}

/**
 * Only 8 MiB with no closing quote prove that a line is outside quotes, and reading so much for each small split would
 * multiply the input. So a stretch of nearly a split's size that looks like rows is presumed to be rows, and the split
 * that holds a field of that kind fails the job: see `misleadsLaterSplit`.
 */
export async function startsInQuotes(
  blocks: LineBlocks,
  split: Split,
  layout: CsvLayout,
  isSample = false,
): Promise<boolean> {
  const { range } = blocks;
  if (layout.dialect.quote === false || range.from === 0 || range.from === range.to || blocks.reachesTop) return false;
  const presumingBytes = isSample ? SAMPLE_PRESUMING_BYTES : presumingBytesOf(split);
  const stretch: Stretch = { blocks: [], bytes: 0 };
  let nextTrial = presumingBytes;
  const extend = (block: Buffer, side: 'push' | 'unshift'): boolean => {
    stretch.blocks[side](block);
    stretch.bytes += block.length;
    if (stretch.bytes > LIMITS.multilineRowBytes) return true;
    if (stretch.bytes < nextTrial) return false;
    nextTrial = 2 * stretch.bytes;
    return looksLikeRows(stretch.blocks, layout);
  };

  for await (const block of blocks.peek()) {
    const quote = firstClosingQuote(block, layout.dialect);
    if (quote === 'stray') return false;
    if (quote === 'closes') return lookBack(blocks, layout, () => false);
    if (extend(block, 'push')) return false;
  }
  // If a quote were open at the end of the file, the split where it opens would fail the job.
  return range.to < split.bytes && lookBack(blocks, layout, (block) => extend(block, 'unshift'));
}

/** Whether `startsInQuotes` may have taken a part of this row for rows. The splits of a file are equal, but for the last. */
export function misleadsLaterSplit(row: Buffer, split: Split, layout: CsvLayout): boolean {
  const presumingBytes = presumingBytesOf(split) - 1;
  if (row.length < presumingBytes) return false;
  const stretches = withDialect(layout.dialect, (scanner) => {
    const found: Buffer[] = [];
    scanner.load(row);
    // A search that starts at a line's start pairs quotes as a split's does.
    for (let from = row.indexOf('\n') + 1; from > 0;) {
      const close = scanner.kernel.findClosingQuote(from, row.length);
      if (close - from >= presumingBytes) found.push(row.subarray(from, close));
      from = row.indexOf('\n', close) + 1;
    }
    return found;
  });
  return stretches.some((stretch) => looksLikeRows([stretch], layout));
}

function presumingBytesOf({ start, end }: Split): number {
  return Math.max(MIN_PRESUMING_BYTES, Math.floor(0.9 * (end - start)));
}

/** Never in a file whose first rows have line breaks, where looking back soon finds a quote. */
function looksLikeRows(blocks: Buffer[], { dialect, names, width, top }: CsvLayout): boolean {
  if (firstRows(top, dialect, top.length).some(({ hasLineBreaks }) => hasLineBreaks)) return false;
  const fewest = names.findLastIndex((name) => name !== '') + 1;
  let run = 0;
  for (const block of blocks) {
    for (let at = 0, end; at < block.length; at = end) {
      end = block.indexOf('\n', at + FIRST_WINDOW_BYTES) + 1 || block.length;
      for (const fields of lineWidths(block.toString('utf8', at, end), dialect)) {
        run = fields >= fewest && fields <= width ? run + 1 : 0;
        if (run === ROWS_IN_A_RUN) return true;
      }
    }
  }
  return false;
}

/** What would follow if the block started inside quotes. A stray quote there fails the job in any case. */
function firstClosingQuote(block: Buffer, dialect: Dialect): 'none' | 'closes' | 'stray' {
  if (!block.includes(dialect.quote as string)) return 'none';
  return withDialect(dialect, (scanner) => {
    const at = scanner.kernel.findClosingQuote(0, scanner.load(block));
    return at === block.length ? 'none' : scanner.kernel.canCloseField(at) ? 'closes' : 'stray';
  });
}

/**
 * Goes back window by window, and reads each both ways: as if it began inside quotes, and outside. It ends when the two
 * agree on the split's start, or one is impossible, or it reaches the header, or `suffices` for a window in a stretch
 * that has had no closing quote so far.
 */
async function lookBack(own: LineBlocks, layout: CsvLayout, suffices: (block: Buffer) => boolean): Promise<boolean> {
  const { text } = own;
  // The state at the split's start, for each state at `to`.
  let outcomes = [OUTSIDE_QUOTES, INSIDE_QUOTES, IMPOSSIBLE];
  let bytesSinceQuote = 0;
  let hasMetQuote = false;
  for (let to = own.range.from, size = FIRST_WINDOW_BYTES, back = size; ; back += size) {
    const { from } = await text.linesIn(Math.max(0, own.range.from - back), to);
    size = Math.min(2 * size, MAX_WINDOW_BYTES);
    if (from >= to) continue;
    const lines = await LineBlocks.open(text, { from, to }, layout.lines);
    const parts: Buffer[] = [];
    for await (const block of lines) parts.push(block);
    const window = Buffer.concat(parts);
    const later = outcomes;
    outcomes = withDialect(layout.dialect, (scanner) => {
      scanner.load(window);
      return [...[false, true].map((inside) => later[scanner.kernel.followQuotes(window.length, inside)]), IMPOSSIBLE];
    });
    const hasQuote = firstClosingQuote(window, layout.dialect) !== 'none';
    bytesSinceQuote = hasQuote ? 0 : bytesSinceQuote + window.length;
    hasMetQuote ||= hasQuote;
    const [ifOutside, ifInside] = outcomes;
    const startsOutside = from === 0 || lines.reachesTop || bytesSinceQuote > LIMITS.multilineRowBytes;
    if (startsOutside || ifInside === IMPOSSIBLE || ifInside === ifOutside) return ifOutside === INSIDE_QUOTES;
    if (ifOutside === IMPOSSIBLE) return ifInside === INSIDE_QUOTES;
    if (!hasMetQuote && suffices(window)) return false;
    to = from;
  }
}

function withDialect<Result>(dialect: Dialect, use: (scanner: Scanner) => Result): Result {
  return Scanner.borrow((scanner) => {
    setDialect(scanner, dialect);
    scanner.setPlan([], 0);
    return use(scanner);
  });
}
