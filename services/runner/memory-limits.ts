import { type Failure, failure } from '../lib/job/failure.js';
import { formatBytes, MiB } from '../lib/job/units.js';

// The engine keeps its own buffers within a task's budget. These limits stop a plugin that runs away, and so they
// leave room for garbage, for the plugin's modules and for Node itself.

export function heapLimitMiB(memoryBytes: number): number {
  return Math.ceil((2 * memoryBytes) / MiB) + 128;
}

/** Buffers and native add-ons lie outside the heap, so the whole process has a limit too. */
export function residentLimitBytes(memoryBytes: number): number {
  return 4 * memoryBytes + 512 * MiB;
}

/** Begins what V8 prints when it gives up. The rest is its own statistics and native frames. */
const HEAP_DEATH =
  /<--- Last few GCs --->|FATAL ERROR: .*out of memory|Fatal (JavaScript|process) (invalid|out of|OOM)/;
const CARRIED_CHARACTERS = 200;

/** Looks for V8's report of a full heap in a process's stderr, which may come in pieces of any size. */
export class HeapWatch {
  isFull = false;
  private carried = '';

  /** Gives the part of these bytes that comes before the report. */
  filter(bytes: Buffer): Buffer {
    if (this.isFull) return bytes.subarray(0, 0);
    const text = this.carried + bytes.toString('latin1');
    const start = text.search(HEAP_DEATH);
    this.isFull = start >= 0;
    this.carried = text.slice(-CARRIED_CHARACTERS);
    return this.isFull ? bytes.subarray(0, Math.max(0, start - (text.length - bytes.length))) : bytes;
  }
}

export function outOfMemory(activity: string, memoryBytes: number): Failure {
  return failure('out-of-memory', `the plugin ran out of memory during ${activity}`, {
    hint: `Keep less in memory, or raise --memory (now ${formatBytes(memoryBytes)}).`,
  });
}
