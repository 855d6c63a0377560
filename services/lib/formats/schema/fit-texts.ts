// Finds the types that fit columns of text. It asks the converters themselves, so what it prints will be read.
import type { ScalarName } from '../../job/column-types.js';
import { BadRecord } from '../format.js';
import { textConverter } from '../types/convert.js';
import { LIKELY_MARKS } from '../types/number-text.js';
import type { Spelling } from '../types/spelling.js';
import { LIKELY_FORMATS } from '../types/times.js';

const NUMBERS: ScalarName[] = ['int64', 'bigint', 'number'];
const TIMES: ScalarName[] = ['date', 'timestamp'];
const NULL_MARKERS = ['NA', 'N/A', 'n/a', '#N/A', 'NULL', 'null', 'None', '\\N', '-'];
/** Postcodes, telephone numbers and long ids: as numbers they would lose something. */
const CODE = /^(0\d|\+\d{7}|\d{20,}$)/;

export interface TextFit {
  kinds: Map<string, ScalarName>;
  spelling: Spelling;
  /** The choices that are left to the user. */
  notes: string[];
}

export function fitTexts(columns: ReadonlyMap<string, readonly string[]>): TextFit {
  const fit: TextFit = { kinds: new Map(), spelling: {}, notes: [] };
  const open = new Map<string, string[]>();
  for (const [name, texts] of columns) {
    const values = [...new Set(texts.map((text) => text.trim()))].filter(
      (text) => text && !NULL_MARKERS.includes(text),
    );
    const isBoolean = values.length > 0 && values.every((text) => /^(true|false)$/i.test(text));
    fit.kinds.set(name, isBoolean ? 'boolean' : 'string');
    if (values.length > 0 && !isBoolean) open.set(name, values);
  }
  const uncoded = new Map([...open].filter(([, values]) => !values.some((text) => CODE.test(text))));
  chooseSpelling(fit, uncoded, NUMBERS, LIKELY_MARKS);
  const rest = new Map([...open].filter(([name]) => fit.kinds.get(name) === 'string'));
  chooseSpelling(fit, rest, TIMES, [{}, ...LIKELY_FORMATS.map((dateFormat) => ({ dateFormat }))]);

  const typed = [...columns].filter(([name]) => fit.kinds.get(name) !== 'string');
  const nulls = NULL_MARKERS.filter((marker) =>
    typed.some(([, texts]) => texts.some((text) => text.trim() === marker)),
  );
  if (nulls.length > 0) fit.spelling.nulls = nulls;
  return fit;
}

/** Of strings in JSON, which stand for no number. */
export function timeKindOf(texts: readonly string[]): ScalarName | undefined {
  return texts.every((text) => /^\d{4}-/.test(text)) ? firstFit(texts, TIMES, {})?.kind : undefined;
}

/** Takes the spelling under which most columns fit, unless another fits as many with other values. The first is plain. */
function chooseSpelling(
  fit: TextFit,
  columns: Map<string, string[]>,
  kinds: ScalarName[],
  spellings: Spelling[],
): void {
  const trials = spellings.map((spelling) => ({
    spelling,
    fits: new Map(
      [...columns].flatMap(([name, texts]) => [firstFit(texts, kinds, spelling) ?? []].flat().map((it) => [name, it])),
    ),
  }));
  const most = Math.max(...trials.map(({ fits }) => fits.size));
  const [best, ...tied] = trials.filter(({ fits }) => fits.size === most);
  const differing = ({ fits }: typeof best): string[] =>
    [...best.fits].filter(([name, { values }]) => fits.get(name)?.values !== values).map(([name]) => name);
  const rival = best === trials[0] ? undefined : tied.find((trial) => differing(trial).length > 0);
  const chosen = rival ? trials[0] : best;
  for (const [name, { kind }] of chosen.fits) fit.kinds.set(name, kind);
  Object.assign(fit.spelling, chosen.spelling);
  if (!rival) return;
  const ways = [best, rival].map(({ spelling }) =>
    Object.entries(spelling).map(([name, text]) => `${name}: '${text}'`),
  );
  fit.notes.push(
    `${differing(rival)
      .map((name) => JSON.stringify(name))
      .join(', ')} can be read with ${ways[0].join(' and ')}, or with ` +
      `${ways[1].join(' and ')}. Set the right one, and then the type '${best.fits.get(differing(rival)[0])!.kind}'.`,
  );
}

function firstFit(
  texts: readonly string[],
  kinds: ScalarName[],
  spelling: Spelling,
): { kind: ScalarName; values: string } | undefined {
  // A column of 1.0 and 2.0 will hold 2.5 some day, and one of midnights other times.
  const hasFraction = texts.some((text) => text.includes(spelling.decimalMark ?? '.') || /e/i.test(text));
  const hasTime = texts.some((text) => text.includes(':'));
  for (const kind of kinds) {
    if ((hasFraction && (kind === 'int64' || kind === 'bigint')) || (hasTime && kind === 'date')) continue;
    const convert = textConverter({ name: '', type: { kind, nullable: true } }, spelling);
    try {
      return { kind, values: texts.map((text) => Number(convert(text))).join() };
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
    }
  }
  return undefined;
}
