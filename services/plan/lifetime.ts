// How long what a pass wrote is needed.
import type { NodeId } from '../lib/job/graph.js';
import type { StagedFile } from '../lib/job/spec.js';
import { filesOf, type PassRecord } from './pass.js';
import { hasEffects, type Plan, type Reader } from './plan.js';
import { Progress } from './progress.js';

/**
 * The numbers of the passes in which a task may still run. Any other is closed: its segments may go, and its report is
 * final. A finished pass stays open for two reasons. An open pass may find one of its segments lost, which must then
 * be made again. And that may give other bytes, after which all that followed from the pass is run again.
 */
export function openPasses(plan: Plan, passes: readonly PassRecord[]): Set<number> {
  return findOpen(new Progress(plan, passes));
}

/** The stored rows that no task will read again, by the number of their pass. */
export function spentRows(plan: Plan, passes: readonly PassRecord[]): Map<number, StagedFile[]> {
  const progress = new Progress(plan, passes);
  const open = findOpen(progress);
  const mayRead = ({ node, edge }: Reader): boolean => {
    if (edge.kind === 'after') return false;
    if (edge.kind === 'stored' && edge.rounds === 'first' && progress.writerOf(node)) return false;
    return mayRun(progress, open, node);
  };
  const isSpent = (pass: PassRecord, node: NodeId): boolean =>
    progress.writerOf(node) !== pass || !(plan.nodes[node].checkpoint || plan.readers[node].some(mayRead));
  const closed = passes.filter(({ number, report }) => report && !open.has(number));
  return new Map(
    closed.map((pass) => {
      const nodes = pass.plan.nodes.filter((node) => plan.nodes[node].writes === 'rows' && isSpent(pass, node));
      return [pass.number, nodes.flatMap((node) => filesOf(pass, node))];
    }),
  );
}

/** The passes that followed from one, through any number of edges. */
export function descendantsOf(passes: readonly PassRecord[], ancestor: number): number[] {
  const family = new Set([ancestor]);
  for (const { number, plan, discarded } of passes.slice(ancestor + 1)) {
    if (!discarded && plan.parents.some((parent) => family.has(parent))) family.add(number);
  }
  return [...family].slice(1);
}

/** The least set that fits the rule, so that a writer and its finished reader do not keep each other open. */
function findOpen(progress: Progress): Set<number> {
  const { readers } = progress.plan;
  const passes = progress.passes.filter(({ discarded }) => !discarded);
  // If the job fails, its next run repeats every effect, and needs what those tasks read.
  const mustRun = ({ report, plan }: PassRecord): boolean => !report || hasEffects(progress.plan, plan.nodes);
  const open = new Set(passes.filter(mustRun).map(({ number }) => number));
  const staysOpen = ({ number, plan: { parents, shuffles, sources } }: PassRecord): boolean =>
    parents.some((parent) => open.has(parent)) ||
    // A job's step reads its own segments, and is done with them when it finishes.
    (sources.at(0)?.pass !== number &&
      shuffles.some(({ node }) =>
        readers[node].some((reader) => reader.edge.kind === 'shuffle' && mayRun(progress, open, reader.node)),
      ));
  for (let size = -1; size !== open.size;) {
    size = open.size;
    for (const pass of passes) if (!open.has(pass.number) && staysOpen(pass)) open.add(pass.number);
  }
  return open;
}

function mayRun(progress: Progress, open: ReadonlySet<number>, node: NodeId): boolean {
  const pass = progress.passOf(node);
  if (pass !== undefined) return open.has(pass.number) || !progress.isDone(pass);
  const { runs, basis } = progress.liveness(node);
  // A node that was ruled out comes back if the sizes that ruled it out change.
  return runs !== false || basis.some((number) => open.has(number));
}
