// The parts that are used of packages that ship no types.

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
