import { MiB } from '../lib/job/units.js';
import { heapLimitMiB } from './memory-limits.js';

/**
 * Sorting and combining jump about in buffers of tens of MiB, where ordinary pages cost a page fault and many misses of
 * the address cache. This has glibc ask for transparent huge pages. Other allocators do not read it.
 */
export const ALLOCATOR_ENVIRONMENT = { GLIBC_TUNABLES: 'glibc.malloc.hugetlb=1' };

/** Twice Node 20's, so that more of a block's records are dead when it is collected. A larger one gains nothing. */
const MAX_SEMI_SPACE_MIB = 32;
const MIN_SEMI_SPACE_MIB = 16;

/** V8 would start far smaller, and each full collection on the way up discards some optimised code. */
const FIRST_OLD_SPACE_MIB = 64;

/** Each is a size, whose default is 0. */
export function heapFlags(memoryBytes: number): string[] {
  const semiSpaceMiB = memoryBytes >= 8 * MAX_SEMI_SPACE_MIB * MiB ? MAX_SEMI_SPACE_MIB : MIN_SEMI_SPACE_MIB;
  return [
    `--max-old-space-size=${heapLimitMiB(memoryBytes)}`,
    `--initial-old-space-size=${FIRST_OLD_SPACE_MIB}`,
    `--max-semi-space-size=${semiSpaceMiB}`,
    `--min-semi-space-size=${MIN_SEMI_SPACE_MIB}`,
  ];
}
