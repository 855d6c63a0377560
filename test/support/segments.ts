import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { MapOutput } from '../../services/lib/records/map-output.js';

/** Writes a real segment that has these values under one key, in the first of two partitions. */
export function writeSegment(path: string, values: unknown[]) {
  mkdirSync(dirname(path), { recursive: true });
  const output = new MapOutput({
    grouping: { order: [] },
    partitioning: { kind: 'custom', choose: () => 0 },
    reducers: 2,
    memoryBytes: 2 ** 24,
    scratch: dirname(path),
    onProgress() {},
  });
  for (const value of values) output.emit('key', value);
  MapOutput.finish([output], path);
}
