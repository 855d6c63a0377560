// The delta encodings. Each is rewritten as the plain one, so that one reader makes values of them all.
import { ThriftReader } from './thrift.js';

/** Told the size of a buffer before it is made. It throws if the task cannot hold that much. */
export type Reserve = (bytes: number) => void;

/** DELTA_BINARY_PACKED. A value is one word or two, low first; sums wrap around, as the writer's differences did. */
export function deltaIntegers(
  bytes: Buffer,
  wordsEach: number,
  maxCount: number,
  reserve: Reserve,
): { words: Int32Array; end: number } {
  const reader = new ThriftReader(bytes);
  const [blockSize, miniblocks, count] = [reader.unsigned(), reader.unsigned(), reader.unsigned()];
  const miniblockSize = blockSize / miniblocks;
  if (count > maxCount || !(miniblockSize > 0 && miniblockSize % 8 === 0)) throw new Error('a delta page is not valid');
  reserve(4 * wordsEach * count);
  const words = new Int32Array(wordsEach * count);
  let [low, high] = wideZigzag(reader);
  words.set([low, high].slice(0, Math.min(wordsEach, words.length)));

  for (let at = wordsEach; at < words.length;) {
    const [leastLow, leastHigh] = wideZigzag(reader);
    const widthsAt = reader.pass(miniblocks);
    for (let miniblock = 0; miniblock < miniblocks && at < words.length; miniblock++) {
      const width = bytes[widthsAt + miniblock];
      const end = Math.min(words.length, at + miniblockSize * wordsEach);
      let bit = 8 * reader.at;
      if (width > 64 || bit + ((end - at) / wordsEach) * width > 8 * bytes.length)
        throw new Error('a page is cut short');
      reader.at += (miniblockSize * width) / 8;
      for (; at < end; bit += width) {
        const sum = (low >>> 0) + (leastLow >>> 0) + bitsAt(bytes, bit, Math.min(32, width));
        words[at++] = low = sum | 0;
        if (wordsEach === 1) continue;
        const upper = width > 32 ? bitsAt(bytes, bit + 32, width - 32) : 0;
        words[at++] = high = (high + leastHigh + upper + Math.floor(sum / 2 ** 32)) | 0;
      }
    }
  }
  return { words, end: reader.at };
}

/** DELTA_LENGTH_BYTE_ARRAY, or with `prefixed` DELTA_BYTE_ARRAY, where a value starts with part of the one before. */
export function deltaByteArrays(
  bytes: Buffer,
  { prefixed, width, maxCount }: { prefixed: boolean; width: number; maxCount: number },
  reserve: Reserve,
): Buffer {
  const prefixes = prefixed ? deltaIntegers(bytes, 1, maxCount, reserve) : undefined;
  const rest = bytes.subarray(prefixes?.end);
  const { words: lengths, end } = deltaIntegers(rest, 1, maxCount, reserve);
  const lengthBytes = width === 0 ? 4 : 0;
  let [size, stored] = [0, end];
  for (let i = 0, previous = 0; i < lengths.length; i++) {
    const shared = prefixes ? prefixes.words[i] : 0;
    const isValid = shared >= 0 && shared <= previous && lengths[i] >= 0;
    previous = shared + lengths[i];
    stored += lengths[i];
    size += lengthBytes + previous;
    if (!isValid || stored > rest.length || (width > 0 && previous !== width))
      throw new Error('a delta page is not valid');
  }

  reserve(size);
  const plain = Buffer.allocUnsafe(size);
  for (let i = 0, from = end, to = 0, previous = 0; i < lengths.length; i++) {
    const shared = prefixes ? prefixes.words[i] : 0;
    if (lengthBytes > 0) to = plain.writeInt32LE(shared + lengths[i], to);
    const start = to;
    for (const stop = previous + shared; previous < stop;) plain[to++] = plain[previous++];
    for (const stop = from + lengths[i]; from < stop;) plain[to++] = rest[from++];
    previous = start;
  }
  return plain;
}

/** An unsigned value of up to 32 bits, least significant first. */
function bitsAt(bytes: Uint8Array, bit: number, width: number): number {
  const at = Math.floor(bit / 8);
  const shift = bit & 7;
  const low = (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> shift;
  const all = shift + width > 32 ? low | (bytes[at + 4] << (32 - shift)) : low;
  return width === 0 ? 0 : (all << (32 - width)) >>> (32 - width);
}

/** A signed 64-bit varint, as its low and high words. */
function wideZigzag(reader: ThriftReader): [number, number] {
  let [low, high] = [0, 0];
  for (let shift = 0, byte = 128; byte > 127; shift += 7) {
    byte = reader.byte();
    if (shift < 32) low |= (byte & 127) << shift;
    if (shift >= 28) high |= shift === 28 ? (byte & 127) >> 4 : (byte & 127) << (shift - 32);
  }
  const sign = -(low & 1);
  return [((low >>> 1) | (high << 31)) ^ sign, (high >>> 1) ^ sign];
}
