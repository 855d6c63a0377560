import type { ByteWriter } from '../../records/bytes.js';

/** Up to this length, a loop beats the fixed cost of a native call. */
export const SHORT_TEXT = 64;

/** Appends a string. It returns false, having written nothing, if the string holds half of a surrogate pair. */
export function appendUtf8(out: ByteWriter, text: string): boolean {
  const { length } = text;
  if (length <= SHORT_TEXT) {
    out.reserve(length);
    const { bytes, position } = out;
    let seen = 0;
    for (let i = 0; i < length; i++) seen |= bytes[position + i] = text.charCodeAt(i);
    if (seen < 0x80) {
      out.position += length;
      return true;
    }
  }
  if (!text.isWellFormed()) return false;
  out.reserve(Buffer.byteLength(text));
  out.position += out.bytes.write(text, out.position);
  return true;
}
