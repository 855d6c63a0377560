// One task of the model pipeline.
import { encodeSizes } from '../../services/lib/job/partition-sizes.js';
import type { PassPlan } from '../../services/lib/job/spec.js';
import { entering, ROW_BYTES, throughNode } from './model-graph.js';
import type { JobModel } from './model-job.js';
import type { World } from './world.js';

export function runStage(
  world: World,
  model: JobModel,
  plan: PassPlan,
  read: number[],
  broadcastOf: (node: number) => number[],
) {
  const { nodes } = model.graph!;
  const made = new Map<number, number[]>();
  const mark = () => (model.random && world.chance(0.5) ? 0.5 : 0);
  for (const id of plan.nodes) {
    const { reads } = nodes[id];
    const [first] = reads;
    const given =
      first.kind === 'input'
        ? read.map((record) => entering(id, record) + mark())
        : first.kind === 'fused'
          ? made.get(first.from)!
          : read;
    const broadcast = reads.flatMap((edge) => (edge.kind === 'broadcast' ? broadcastOf(edge.from) : []));
    made.set(
      id,
      given.map((record) => throughNode(id, record, broadcast)),
    );
  }
  const partitions = plan.shuffles.flatMap(({ node, partitions: count }) => {
    const parts: number[][] = Array.from({ length: count }, () => []);
    // Most go to the first partition, which makes it hot.
    for (const record of made.get(node)!)
      parts[Math.max(0, model.random ? world.between(-4, 3) : (Math.floor(record) % 8) - 4) % count].push(record);
    return parts;
  });
  const files = plan.nodes.flatMap((node) => {
    const folder = model.graph!.outputs.find(({ from }) => from.includes(node))?.folder ?? 'rows';
    return ['rows', 'result'].includes(nodes[node].writes) ? [{ node, folder, records: made.get(node)! }] : [];
  });
  return { partitions, files, partitionSizes: encodeSizes(partitions.map(({ length }) => length * ROW_BYTES)) };
}
