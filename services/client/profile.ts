// Sums up the CPU profiles that a job's runners wrote.
import { mkdir, readFile } from 'node:fs/promises';
import type { Profiler, Runtime } from 'node:inspector';
import { relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { packageFile } from '../lib/job/package-files.js';

const FUNCTIONS_SHOWN = 10;
/** The last is charged with starting the profiler. */
const IDLE = ['(idle)', '(program)', '(root)', 'withCpuProfile'];

export async function makeProfileFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new MillraceError('refused', `cannot write profiles to ${folder}: ${errorMessage(error)}`);
  });
}

/** A table of the functions that took most time. The user's hottest is in it, however cool. */
export async function describeProfiles(paths: readonly string[], folder: string, cwd: string): Promise<string> {
  const times = new Map<string, { micros: number; isUsers: boolean }>();
  for (const path of paths) {
    for (const [frame, micros] of ownTimes(JSON.parse(await readFile(path, 'utf8')) as Profiler.Profile)) {
      const { label, isUsers } = describeFrame(frame, cwd);
      times.set(label, { micros: micros + (times.get(label)?.micros ?? 0), isUsers });
    }
  }
  const ranked = [...times].sort(([, a], [, b]) => b.micros - a.micros);
  const total = ranked.reduce((sum, [, { micros }]) => sum + micros, 0);
  const hottestOfUser = ranked.findIndex(([, { isUsers }]) => isUsers);
  const rows = ranked
    .filter((_, rank) => rank < FUNCTIONS_SHOWN || rank === hottestOfUser)
    .map(([label, { micros }]) => {
      const [share, seconds] = [((100 * micros) / total).toFixed(1), (micros / 1e6).toFixed(2)];
      return `${share.padStart(7)}% ${seconds.padStart(7)} s  ${label}`;
    });
  return [`hottest functions, from the CPU profiles in ${folder}:`, ...rows].join('\n');
}

/** Time in Node's own code, such as a regular expression or a hash, goes to the function that called it. */
function ownTimes({ nodes, samples = [], timeDeltas = [] }: Profiler.Profile): Map<Runtime.CallFrame, number> {
  const callers = new Map(nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node] as const)));
  const charged = new Map(
    nodes.map((node) => {
      let owner: Profiler.ProfileNode | undefined = node;
      while (owner && !owner.callFrame.url.startsWith('file:')) owner = callers.get(owner.id);
      return [node.id, (owner ?? node).callFrame];
    }),
  );
  const times = new Map<Runtime.CallFrame, number>();
  for (const [index, id] of samples.entries()) {
    const frame = charged.get(id)!;
    if (!IDLE.includes(frame.functionName)) times.set(frame, (times.get(frame) ?? 0) + timeDeltas[index]);
  }
  return times;
}

function describeFrame(frame: Runtime.CallFrame, cwd: string): { label: string; isUsers: boolean } {
  const name = frame.functionName || '(anonymous)';
  if (!frame.url.startsWith('file:')) return { label: `${name}  [Node]`, isUsers: false };
  const path = fileURLToPath(frame.url);
  const isEngine = ['dist', 'services'].some((part) => path.startsWith(packageFile(part) + sep));
  if (isEngine) return { label: `${name}  [Millrace]`, isUsers: false };
  const shown = path.startsWith(cwd + sep) ? relative(cwd, path) : path;
  return { label: `${name}  ${shown}:${frame.lineNumber + 1}`, isUsers: !path.includes(`${sep}node_modules${sep}`) };
}
