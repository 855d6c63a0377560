import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { withWorkspace } from '../client/workspace.js';
import { MillraceError } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { printResult } from './print-result.js';
import { describeSummary, withoutRecords } from './summary.js';
import { printJson, terminal } from './terminal.js';

export interface Delivery {
  /** If absent, the result goes to a folder in `scratch`, and is printed from there. */
  output?: string;
  scratch?: string;
  json?: boolean;
  /** Leave record counts and keys out of the closing summary. */
  bytesOnly?: boolean;
  signal?: AbortSignal;
}

/** Has `produce` publish a result, and then shows it or its summary. */
export async function deliver(delivery: Delivery, produce: (output: string) => Promise<Summary>): Promise<void> {
  const { output, scratch, json, bytesOnly, signal } = delivery;
  const summary = await (output !== undefined
    ? produce(output)
    : withWorkspace({ scratch }, async (workspace) => {
        const folder = join(workspace, 'result');
        const summary = await produce(folder);
        if (!existsSync(folder)) {
          throw new MillraceError('path-unreachable', `the result was written to ${folder} on another machine`, {
            hint: 'Pass -o with a shared folder or an s3:// URL.',
          });
        }
        if (json) terminal.log('warn', '--json prints the summary in place of the result; pass -o to keep the result');
        else await printResult(folder, summary, signal);
        return summary;
      }));
  terminal.log('info', describeSummary(bytesOnly ? withoutRecords(summary) : summary, output), { job: summary.job });
  for (const warning of summary.warnings ?? []) terminal.log('warn', warning);
  if (json) printJson(summary);
}
