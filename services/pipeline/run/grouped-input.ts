// What the roots that read a shuffle share.
import type { Grouping } from '../../lib/records/grouping.js';
import type { Groups } from '../../task/groups.js';
import { hashText } from './keys.js';
import type { StepContext } from './step-context.js';

export async function withGroups(
  grouping: Grouping,
  task: StepContext,
  read: (groups: Groups) => Promise<void>,
): Promise<void> {
  const { exchange, leavings, meter, flow, attempt } = task;
  attempt.task.board.begin('merging the map outputs');
  const groups = exchange.openGroups(grouping);
  // Not the task's index, which --incremental may change.
  flow.offset = hashText(String(exchange.bytesOf({}))) * 2 ** 20;
  try {
    await read(groups);
  } finally {
    // If a segment was damaged, this throws in place of whatever the plugin made of that.
    groups.close();
  }
  meter.rows = groups.pairsRead;
  leavings.bytesIn = groups.bytesRead;
  leavings.hotKeys = groups.hotKeys();
}
