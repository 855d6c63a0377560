import { gzipSync } from 'node:zlib';

export type Codec = 'snappy' | 'gzip' | 'zstd';
export type Compress = (bytes: Uint8Array) => Uint8Array;

/** It compresses synchronously, because one `reduce` call can write more than fits in memory without yielding. */
export async function loadCodec(codec: Codec): Promise<Compress> {
  switch (codec) {
    case 'gzip':
      return (bytes) => gzipSync(bytes);
    case 'snappy':
      return (await import('./snappy.js')).packSnappy;
    case 'zstd': {
      const zstd = await (await import('@hpcc-js/wasm-zstd')).Zstd.load();
      return (bytes) => zstd.compress(bytes);
    }
  }
}
