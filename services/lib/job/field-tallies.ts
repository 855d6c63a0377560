// Tasks tally whether their rows had the fields that selectors name, since only the whole job can tell that none did.
import type { GraphNode } from './graph.js';

const [HAD, LACKED] = ['had:', 'lacked:'];

export interface NamedField {
  operator: number;
  /** Of a join. */
  side?: string;
  field: string;
}

export function fieldTally({ operator, side = '', field }: NamedField, someRowHadIt: boolean): string {
  return (someRowHadIt ? HAD : LACKED) + JSON.stringify([operator, side, field]);
}

/** A misspelt field counts as null, and would otherwise give a wrong result in silence. */
export function absentFieldWarnings(nodes: readonly Pick<GraphNode, 'operators'>[], tallies: object): string[] {
  const operators = nodes.flatMap((node) => node.operators ?? []);
  return Object.keys(tallies)
    .filter((tally) => tally.startsWith(LACKED))
    .map((tally) => tally.slice(LACKED.length))
    .filter((named) => !Object.hasOwn(tallies, HAD + named))
    .toSorted()
    .map((named) => {
      const [id, side, field] = JSON.parse(named) as [number, string, string];
      const { name, at } = operators.find((operator) => operator.id === id)!;
      const rows = side === '' ? 'row' : `row of the ${side} side`;
      return `no ${rows} in the ${name} at ${at} has the field "${field}", so it was null in all. Check its spelling`;
    });
}
