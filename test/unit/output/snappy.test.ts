import fc from 'fast-check';
import snappy from 'snappyjs';
import { packSnappy } from '../../../services/lib/formats/writers/snappy.js';

function noise(length: number, seed: number) {
  const bytes = Buffer.alloc(length);
  for (let at = 0; at < length; at++) bytes[at] = (seed = Math.imul(seed, 1664525) + 1013904223) >>> 24;
  return bytes;
}

test("another implementation unpacks whatever Snappy's kernel packs, and the bytes depend on the input alone", () => {
  const length = fc.oneof(
    fc.nat(20),
    fc.integer({ min: 55, max: 70 }),
    fc.integer({ min: 250, max: 260 }),
    fc.nat(70_000),
  );
  const piece = fc.oneof(
    fc.tuple(length, fc.nat(3)).map(([count, seed]) => noise(count, seed)),
    fc.tuple(length, fc.string({ minLength: 1 })).map(([count, text]) => Buffer.alloc(count, text)),
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    const bytes = Buffer.concat(pieces);
    const packed = Buffer.from(packSnappy(bytes));
    expect(snappy.uncompress(packed).equals(bytes)).toBe(true);
    packSnappy(Buffer.alloc(2 ** 16, bytes.subarray(-1)[0] ?? 0));
    expect(packed.equals(packSnappy(bytes))).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 150 });
});

test('repeats are found', () => expect(packSnappy(Buffer.alloc(100_000, 'millrace')).length).toBeLessThan(6000));
