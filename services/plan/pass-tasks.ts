// The tasks of one pass. They depend on the spec and on sizes alone, so that every engine, on any number of workers
// and through any faults, writes the same bytes.
import type { GraphNode, NodeId } from '../lib/job/graph.js';
import type { ShufflePlan } from '../lib/job/spec.js';
import { MiB } from '../lib/job/units.js';
import type { PassTasks, ShuffleSource } from './pass.js';
import { readsShuffles, type Plan } from './plan.js';
import type { Progress } from './progress.js';
import { planShares, type SizesOf } from './shares.js';
import { bytesIn, clamp, planMaps, sampleWindows, sourceFile, type SourceFile } from './splits.js';

const BYTES_PER_REDUCER = 128 * MiB;
const MAX_DEFAULT_REDUCERS = 256;
/** A measured shuffle is written in more partitions than it is likely to need tasks, and neighbours then share one. */
const INPUT_BYTES_PER_PARTITION = 16 * MiB;
const MIN_MEASURED_PARTITIONS = 32;
/** Under --incremental no number may follow from the size of the whole input, or one new file would move every task. */
const STEADY = { partitions: 64, reducers: 4 };

/** The nodes of a step that run, and the passes that decided it. */
export interface Stages extends Pick<PassTasks, 'nodes' | 'parents'> {
  roots: readonly NodeId[];
}

export function planTasks(
  progress: Progress,
  { roots, nodes, parents }: Stages,
  { number, round, sizesOf }: { number: number; round: number; sizesOf: SizesOf },
): PassTasks {
  const { plan } = progress;
  const mapRoot = roots.map((root) => plan.nodes[root]).find((root) => !readsShuffles(root));
  const reduceRoot = roots.map((root) => plan.nodes[root]).find(readsShuffles);
  const files = mapRoot ? filesRead(progress, mapRoot, round) : [];
  const shuffles = nodes
    .filter((node) => plan.nodes[node].writes === 'shuffle')
    .map((node) => planShuffle(plan, node, bytesIn(files)));
  const ranges = shuffles.find(({ partition }) => partition === 'range')?.partitions ?? 0;
  const tasks: PassTasks = {
    maps: mapRoot ? planMaps(plan.spec, mapRoot.cut, files) : [],
    reducers: 0,
    ...(ranges > 1 && { sample: sampleWindows(files, ranges) }),
    nodes,
    shuffles,
    sources: [],
    parents,
  };
  if (reduceRoot === undefined) return tasks;

  const edges = reduceRoot.reads.flatMap((edge) => {
    if (edge.kind !== 'shuffle' || !progress.liveness(edge.from).runs) return [];
    const writer = roots.includes(edge.from) ? { number, plan: tasks } : progress.passOf(edge.from)!;
    const written = writer.plan.shuffles;
    const place = written.findIndex(({ node }) => node === edge.from);
    const offset = written.slice(0, place).reduce((sum, { partitions }) => sum + partitions, 0);
    const source: ShuffleSource = { pass: writer.number, node: edge.from, offset };
    return [{ source, shuffle: written[place], spread: edge.spread }];
  });
  const sources = edges.map(({ source }) => source);
  const { partitions, measured } = edges[0].shuffle;
  if (!measured) return { ...tasks, sources, reducers: partitions };
  const shares = planShares(edges, partitions, sizesOf, plan.spec.settings);
  return { ...tasks, sources, shares, reducers: shares.length };
}

function filesRead(progress: Progress, { reads }: GraphNode, round: number): SourceFile[] {
  return reads.flatMap((edge) => {
    if (edge.kind !== 'input' && edge.kind !== 'stored') return [];
    if (edge.rounds === (round === 0 ? 'later' : 'first')) return [];
    if (edge.kind === 'input')
      return progress.plan.spec.inputs[edge.input].map((file) => sourceFile(file, edge, false));
    return progress.writerOf(edge.from) ? progress.rowsOf(edge.from).map((file) => sourceFile(file, edge, true)) : [];
  });
}

/** All readers of a shuffle agree on how it is partitioned, so the first speaks for them. */
function planShuffle({ nodes, readers, spec }: Plan, node: NodeId, inputBytes: number): ShufflePlan {
  const reader = readers[node].find(({ edge }) => edge.kind === 'shuffle')!;
  const { partition = 'hash', reducers = spec.settings.reducers, sizing } = nodes[reader.node];
  const { incremental } = spec.settings;
  if (reducers !== undefined) return { node, partition, partitions: reducers };
  if (partition === 'range' || sizing === 'by-input') {
    const bySize = clamp(Math.ceil(inputBytes / BYTES_PER_REDUCER), 1, MAX_DEFAULT_REDUCERS);
    return { node, partition, partitions: incremental && partition !== 'range' ? STEADY.reducers : bySize };
  }
  // From the whole job's input, since both sides of a join must be cut alike.
  const files = Object.values(spec.inputs).flat();
  const wanted = Math.ceil(files.reduce((sum, { bytes }) => sum + bytes, 0) / INPUT_BYTES_PER_PARTITION);
  const partitions = incremental ? STEADY.partitions : clamp(wanted, MIN_MEASURED_PARTITIONS, MAX_DEFAULT_REDUCERS);
  return { node, partition, partitions, measured: true };
}
