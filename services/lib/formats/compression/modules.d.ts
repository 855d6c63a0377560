// The parts that are used of packages that ship no types.

declare module 'unbzip2-stream/lib/bzip2.js' {
  type Bits = (count: number | null) => number;
  const bzip2: {
    /** The stream's block size, in units of 100,000 bytes. */
    header(bits: Bits): number;
    /** Decodes one block. Gives the stream's checksum so far, or null at its end. */
    decompress(bits: Bits, put: (byte: number) => void, work: Int32Array, size: number, sum: number): number | null;
  };
  export default bzip2;
}

declare module 'snappyjs' {
  const snappy: { uncompress(packed: Buffer, mostBytes: number): Buffer };
  export default snappy;
}

declare module 'lz4js' {
  const lz4: {
    /** Gives where the output ends, even if that is beyond `output`. */
    decompressBlock(packed: Uint8Array, output: Uint8Array, from: number, bytes: number, outputAt: number): number;
  };
  export default lz4;
}
