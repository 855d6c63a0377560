import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';

/** A number is an i32, and a bigint an i64. */
export type Struct = Record<`field_${number}`, unknown>;

/** Fields are given by their numbers in parquet.thrift. */
export function struct(fields: Record<number, unknown>): Struct {
  return Object.fromEntries(Object.entries(fields).map(([id, value]) => [`field_${id}`, value]));
}

export function serialize(value: Struct): Uint8Array {
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, value);
  return writer.getBytes();
}
