// A pipeline small enough to reason about. A record is a number: its lowest digits say which input record it came
// from, the middle ones which nodes it has passed, and the highest where it entered. A half is a mark that its first task may give it at random.
import type { Edge, Graph, GraphNode } from '../../services/lib/job/graph.js';
import type { World } from './world.js';

export const ROW_BYTES = 16;
const PER_NODE = 1000;
const PER_ROOT = 1e7;
const WRITES = { shuffle: 'shuffle', stored: 'rows', broadcast: 'rows', fused: 'fused' } as const;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** Grows a graph from taps: nodes that write `fused`, so that any number of branches may be hung on each. */
export function randomGraph(world: World): Graph {
  const nodes: GraphNode[] = [];
  const add = (reads: Edge[], writes: GraphNode['writes'], more: Partial<GraphNode> = {}) =>
    nodes.push({ name: `n${nodes.length}`, reads, writes, ...more }) - 1;
  const input = () =>
    add([{ kind: 'input', name: '', input: '', splittable: false }], 'fused', { cut: 'file-per-task' });
  const edge = (kind: keyof typeof WRITES, tap: number, more?: Partial<GraphNode>) => {
    const from = kind === 'fused' ? tap : add([{ kind: 'fused', from: tap }], WRITES[kind], more);
    return { kind, from, name: '', splittable: false } as Edge & { from: number };
  };
  const reducers = () => ({ reducers: world.pick([undefined, undefined, 1, 2, 3]) });

  const taps = [input()];
  const unread = new Set(taps);
  const anyTap = (tap = world.chance(0.6) ? taps.at(-1)! : world.pick(taps)) => (unread.delete(tap), tap);
  const shapes: Record<string, () => number> = {
    shuffle: () =>
      add([{ ...edge('shuffle', anyTap()), ...(world.chance(0.4) && { spread: true }) } as Edge], 'fused', reducers()),
    diamond: () => add([edge('shuffle', anyTap()), edge('shuffle', anyTap())], 'fused', reducers()),
    stored: () => add([edge('stored', anyTap())], 'fused'),
    broadcast: () => add([edge('stored', anyTap()), edge('broadcast', anyTap())], 'fused'),
    'second input': input,
    'late choice'() {
      const [small, large] = [edge('broadcast', anyTap()), edge('stored', anyTap())];
      const maxBytes = world.between(50, 320);
      const when = (fits: boolean) => ({ when: [{ of: [small.from], maxBytes, fits }] });
      const joined = add([large, small], 'rows', when(true));
      const shuffled = add([{ kind: 'shuffle', from: add([large], 'shuffle', when(false)) }], 'rows', reducers());
      return add(
        [joined, shuffled].map((from) => ({ kind: 'stored', name: '', from, splittable: false })),
        'fused',
      );
    },
  };
  for (let count = world.between(1, 4); count > 0; count--) {
    const [name, grow] = world.pick(Object.entries(shapes));
    world.count(`graph with ${name}`);
    taps.push(grow());
    unread.add(taps.at(-1)!);
  }
  if (world.chance(0.4)) unread.add(world.pick(taps));
  if (unread.size > 1) world.count('graph with several outputs');
  return {
    nodes,
    outputs: [...unread].map((tap, index) => ({ folder: `o${index}`, from: [add([edge('fused', tap)], 'result')] })),
  };
}

export const entering = (root: number, record: number) => root * PER_ROOT + record;

/** What a node makes of a record. It depends on all that was broadcast to it, but not on random marks. */
export function throughNode(node: number, record: number, broadcast: number[]) {
  return record + PER_NODE * (node + 1 + (sum(broadcast.map((each) => Math.floor(each % PER_NODE) + 1)) % 50));
}

/** The records of each node, worked out with no planner. Undefined for one that does not run. */
function recordsOfNodes({ nodes }: Graph, inputs: number[]) {
  const records: (number[] | undefined)[] = [];
  for (const [id, { reads, when = [] }] of nodes.entries()) {
    const holds = when.every(
      ({ of, maxBytes, fits }) => sum(of.map((node) => records[node]!.length)) * ROW_BYTES <= maxBytes === fits,
    );
    const broadcast = reads.flatMap((edge) => (edge.kind === 'broadcast' ? records[edge.from]! : []));
    const read = reads
      .filter(({ kind }) => kind !== 'broadcast')
      .map((edge) => (edge.kind === 'input' ? inputs.map((record) => entering(id, record)) : records[edge.from]))
      .filter((part) => part !== undefined);
    records.push(
      holds && read.length > 0 ? read.flat().map((record) => throughNode(id, record, broadcast)) : undefined,
    );
  }
  return records;
}

/** Says what is wrong with the records that were published in each folder. */
export function graphFault(graph: Graph, inputs: number[], published: (folder: string) => number[]) {
  const expected = recordsOfNodes(graph, inputs);
  const marks = new Map<string, number>();
  const sorted = (records: number[]) => String(records.map(Math.floor).sort((a, b) => a - b));
  for (const { folder, from } of graph.outputs) {
    const [got, wanted] = [sorted(published(folder)), sorted(expected[from[0]]!)];
    if (got !== wanted) return `${folder} holds ${got}, not ${wanted}`;
    for (const record of published(folder)) {
      const origin = `${Math.floor(record / PER_ROOT)}/${Math.floor(record % PER_NODE)}`;
      if ((marks.get(origin) ?? record % 1) !== record % 1)
        return `record ${origin} comes from two attempts of its task`;
      marks.set(origin, record % 1);
    }
  }
  return undefined;
}
