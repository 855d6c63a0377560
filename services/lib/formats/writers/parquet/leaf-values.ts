import { ByteWriter } from '../../../records/bytes.js';
import { unscaled } from '../decimals.js';
import * as scalars from '../scalars.js';
import { appendUtf8 } from '../utf8.js';
import { type Storage, storageOf } from './storage-types.js';

const WORD = 2 ** 32;

/** The values of one leaf column, less its nulls, in Parquet's plain encoding. A boolean takes a whole byte. */
export class LeafValues {
  count = 0;
  out = new ByteWriter(0);
  readonly storage: Storage;

  constructor(readonly scalar: scalars.Scalar) {
    this.storage = storageOf(scalar);
  }

  /** Returns how many bytes the value took. */
  add(value: unknown): number {
    const { scalar, out } = this;
    const start = out.position;
    out.reserve(8);
    this.count++;
    switch (scalar.kind) {
      case 'string':
        this.text(scalars.asString(value, scalar));
        break;
      case 'number':
        out.view.setFloat64(start, scalars.asNumber(value, scalar), true);
        out.position += 8;
        break;
      case 'bigint':
        this.int64(scalars.asInt64(value, scalar));
        break;
      case 'decimal':
        this.decimal(unscaled(value, scalar));
        break;
      case 'date':
        this.int32(scalars.asDay(value, scalar));
        break;
      case 'timestamp':
        this.int64(scalars.asTime(value, scalar));
        break;
      case 'int32':
        this.int32(scalars.asInt32(value, scalar));
        break;
      case 'float32':
        out.view.setFloat32(start, scalars.asFloat32(value, scalar), true);
        out.position += 4;
        break;
      case 'boolean':
        out.byte(Number(scalars.asBoolean(value, scalar)));
        break;
      case 'json':
        this.text(scalars.asJson(value, scalar.column));
        break;
      case 'bytes':
        this.int32(scalars.asBytes(value, scalar).length);
        out.raw(value as Uint8Array);
        break;
      case 'null':
        throw scalars.misfit(scalar.column, 'only nulls', value);
    }
    return out.position - start;
  }

  /** The same numbers in a column of another numeric type, which has room for them. */
  convertedTo(scalar: scalars.Scalar): LeafValues {
    const converted = new LeafValues(scalar);
    const { view, position } = this.out;
    const { physical, width } = this.storage;
    for (let at = 0; at < position; at += width) {
      if (physical === 'INT64') converted.add(view.getBigInt64(at, true));
      else converted.add(physical === 'FLOAT' ? view.getFloat32(at, true) : view.getFloat64(at, true));
    }
    return converted;
  }

  private int32(value: number): void {
    const { out } = this;
    out.view.setInt32(out.position, value, true);
    out.position += 4;
  }

  private int64(value: number | bigint): void {
    const { view, position } = this.out;
    if (typeof value === 'bigint') view.setBigInt64(position, value, true);
    else {
      view.setInt32(position, value | 0, true);
      view.setInt32(position + 4, Math.floor(value / WORD), true);
    }
    this.out.position += 8;
  }

  private decimal(digits: number | bigint): void {
    const { physical, width } = this.storage;
    if (physical === 'INT64') return this.int64(digits);
    if (physical === 'INT32') return this.int32(Number(digits));
    const { out } = this;
    const hex = BigInt.asUintN(8 * width, BigInt(digits)).toString(16);
    out.reserve(width);
    out.position += out.bytes.write(hex.padStart(2 * width, '0'), out.position, 'hex');
  }

  /** Returns how many bytes it took. The caller counts the value. */
  text(text: string): number {
    const { out } = this;
    const start = (out.position += 4);
    if (!appendUtf8(out, text)) throw scalars.halfPair(this.scalar.column);
    out.view.setInt32(start - 4, out.position - start, true);
    return out.position - start + 4;
  }
}
