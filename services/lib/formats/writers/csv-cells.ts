import type { StoredType } from '../../job/table-schema.js';
import { ByteWriter } from '../../records/bytes.js';
import { decimalText, unscaled } from './decimals.js';
import { appendDay, appendDecimal, appendNumber, appendTime } from './digits.js';
import { asDay, asJson, asTime, halfPair, isDate, neverNull, type Scalar, scalarOf } from './scalars.js';
import { checkedValue, type JsonEncoder, jsonEncoder } from './typed-json.js';
import { appendUtf8, SHORT_TEXT } from './utf8.js';

/** Besides what CSV demands: what another program might take for the delimiter, for null or for the end, or trim. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^\s|\s$|^(\\\.)?$/;
const FORMULA = /^[\t\r]|^\s*[=+\-@]/;
/** A lone sign, the usual stand-in for "nothing", is no formula either. */
const SIGNED_NUMBER = /^[+-][\d.,]*(e[+-]?\d+)?%?$/i;

const [QUOTE, SPACE] = Buffer.from('" ');
const PLAIN = 0;
const QUOTED = 1;
const UNUSUAL = 2;
/** What each ASCII character makes of its cell. */
const CHARACTER_KINDS = Uint8Array.from({ length: 0x80 }, (_, code) => {
  const character = String.fromCharCode(code);
  return code < SPACE || '"\\'.includes(character) ? UNUSUAL : ',;|'.includes(character) ? QUOTED : PLAIN;
});
const STARTS_FORMULA = Uint8Array.from({ length: 0x80 }, (_, code) =>
  Number(/[\s=+\-@]/.test(String.fromCharCode(code))),
);

export interface CsvColumn {
  scalar: Scalar;
  /** Of a column whose cells are JSON. */
  json?: JsonEncoder;
}

/** An untyped column has the kind `null`. */
export function csvColumn(name: string, type: StoredType = 'null'): CsvColumn {
  const scalar = scalarOf(typeof type === 'string' ? type : 'json', name);
  return { scalar, json: scalar.kind === 'json' ? jsonEncoder(type, name) : undefined };
}

/** Appends cells to a buffer. */
export class CsvCells {
  out = new ByteWriter(0);

  /** `onEscape` is absent if formulas are left as they are. */
  constructor(private readonly onEscape?: () => void) {}

  cell(value: unknown, { scalar, json }: CsvColumn): void {
    if (value === undefined || value === null) {
      if (scalar.required) throw neverNull(scalar.column);
      return;
    }
    switch (scalar.kind) {
      case 'null':
        return this.untyped(value, scalar);
      case 'date':
        return appendDay(this.out, asDay(value, scalar));
      case 'decimal': {
        const digits = unscaled(value, scalar);
        if (typeof digits === 'number') return appendDecimal(this.out, digits, scalar.scale);
        return void appendUtf8(this.out, decimalText(digits, scalar.scale));
      }
      case 'bytes':
        // Base64 may start with a plus sign, and cannot spell a formula that does anything.
        return void appendUtf8(this.out, (checkedValue(value, scalar) as string) || '""');
      case 'json':
        return this.text(json!(value), scalar.column);
      default:
        return this.untyped(checkedValue(value, scalar), scalar);
    }
  }

  text(text: string, column: string): void {
    if (this.shortText(text)) return;
    if (this.onEscape !== undefined && FORMULA.test(text) && !SIGNED_NUMBER.test(text)) {
      text = `'${text}`;
      this.onEscape();
    }
    if (!appendUtf8(this.out, NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text))
      throw halfPair(column);
  }

  private untyped(value: unknown, scalar: Scalar): void {
    if (typeof value === 'string') this.text(value, scalar.column);
    else if (typeof value === 'number') appendNumber(this.out, value);
    else if (isDate(value)) appendTime(this.out, asTime(value, scalar));
    else this.text(asJson(value, scalar.column), scalar.column);
  }

  /** Most cells are short ASCII, which one loop can judge as it copies, with no regular expression. */
  private shortText(text: string): boolean {
    const { length } = text;
    if (length === 0 || length > SHORT_TEXT) return false;
    const { out } = this;
    out.reserve(length + 2);
    const { bytes, position: start } = out;
    let kinds = PLAIN;
    for (let i = 0; i < length; i++) {
      const code = text.charCodeAt(i);
      kinds |= code < 0x80 ? CHARACTER_KINDS[code] : UNUSUAL;
      bytes[start + i] = code;
    }
    const end = start + length;
    const first = bytes[start];
    if (kinds >= UNUSUAL) return false;
    if (STARTS_FORMULA[first === SPACE && length > 1 ? bytes[start + 1] : first] === 1) return false;
    if (kinds === PLAIN && first !== SPACE && bytes[end - 1] !== SPACE) {
      out.position = end;
      return true;
    }
    for (let at = end; at > start; at--) bytes[at] = bytes[at - 1];
    bytes[start] = bytes[end + 1] = QUOTE;
    out.position = end + 2;
    return true;
  }
}
