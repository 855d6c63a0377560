// Records an attempt's CPU profile, in the format that Chrome's and VS Code's viewers open.
import { writeFile } from 'node:fs/promises';
import type { Profiler, Runtime } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import { findSourceMap, type SourceMapping } from 'node:module';
import { setFlagsFromString } from 'node:v8';

/** Runs `work`, which must not reject, and writes its profile to `path`. */
export async function withCpuProfile<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  // The time of a function that is inlined into a pipeline's compiled stage would be charged to that stage.
  setFlagsFromString('--no-turbo-inlining');
  const session = new Session();
  session.connect();
  try {
    await session.post('Profiler.enable');
    await session.post('Profiler.start');
    const result = await work();
    const { profile } = (await session.post('Profiler.stop')) as Profiler.StopReturnType;
    for (const node of profile.nodes) moveToSource(node);
    await writeFile(path, JSON.stringify(profile));
    return result;
  } finally {
    session.disconnect();
  }
}

/** The bundle is gone once the job ends, so its frames are pointed at the user's own files. */
function moveToSource(node: Profiler.ProfileNode): void {
  const { url, lineNumber, columnNumber }: Runtime.CallFrame = node.callFrame;
  const origin: Partial<SourceMapping> | undefined = findSourceMap(url)?.findEntry(lineNumber, columnNumber);
  if (origin?.originalSource === undefined) return;
  const { originalSource, originalLine = 0, originalColumn = 0 } = origin;
  node.callFrame = { ...node.callFrame, url: originalSource, lineNumber: originalLine, columnNumber: originalColumn };
  // These count the bundle's lines, and have no column to map them by.
  delete node.positionTicks;
}
