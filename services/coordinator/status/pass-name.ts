import type { Pass } from '../../lib/rpc/generated/mr/v1/jobs.js';

/** A name of its own for each pass. Once a step has run twice, its first round is numbered too. */
export function passNames(passes: readonly Pass[]): string[] {
  const repeated = new Set(passes.filter(({ round }) => round > 0).map(({ step }) => step));
  const uses = new Map<string, number>();
  return passes.map(({ step, round }) => {
    const name = repeated.has(step) ? `${step}, round ${round + 1}` : step;
    // One line of a pipeline may start several stages, as a join or a sort does.
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return use > 1 ? `${name} (${use})` : name;
  });
}
