import type { Pass } from '../../lib/rpc/generated/mr/v1/jobs.js';

/** The name of each pass. Once a step has run twice, its first round is numbered too. */
export function passNames(passes: readonly Pass[]): string[] {
  const repeated = new Set(passes.filter(({ round }) => round > 0).map(({ step }) => step));
  return passes.map(({ step, round }) => (repeated.has(step) ? `${step}, round ${round + 1}` : step));
}
