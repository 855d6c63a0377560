import { explain } from '../client/explain.js';
import { prepareJob } from '../client/prepare.js';
import { describeInProcess } from '../client/sequential.js';
import { withWorkspace } from '../client/workspace.js';
import type { ExplainedStage } from '../lib/job/explanation.js';
import type { JobSpec } from '../lib/job/spec.js';
import { counted, formatBytes } from '../lib/job/units.js';
import { EXIT } from './exit.js';
import { jobOptionsOf } from './flags.js';
import { parseCommand, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';
import { terminal } from './terminal.js';
import { printable, table } from './text.js';

export async function explainCommand(args: string[]): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.explain, args);
  const [plugin, ...inputs] = operands;
  if (plugin === undefined) throw wrongCall('name a plugin to explain', 'mr explain');
  const { console: ownConsole } = globalThis;
  // What the plugin prints must not mix with the plan on stdout.
  globalThis.console = new console.Console(process.stderr);
  const job = await withWorkspace({}, (workspace) =>
    prepareJob(
      { ...jobOptionsOf(flags, inputs), plugin, output: `${workspace}-output`, explains: true, log: terminal.log },
      { workspace, portable: false, describe: describeInProcess },
    ),
  );
  const stages = explain(job);
  ownConsole.log(
    printable(flags.json ? JSON.stringify({ stages }, undefined, 2) : describeStages(stages, job.spec.inputs)),
  );
  return EXIT.success;
}

export function describeStages(stages: readonly ExplainedStage[], files: JobSpec['inputs']): string {
  return stages
    .flatMap(({ inputs, after, operators }, index) => {
      const read = [
        ...inputs.map(({ name }) => `${name || 'the input'} (${sizeOf(files[name])})`),
        ...after.map((stage) => `stage ${stage}`),
      ];
      const fields = inputs.flatMap(({ name, fields: used }) =>
        used === undefined ? [] : `  fields${inputs.length > 1 ? ` of ${name}` : ''}: ${used}`,
      );
      const rows = operators.map(({ name, at = '', depth, startsBranch, note = '' }) => [
        (startsBranch ? `${'  '.repeat(depth - 1)}+ ` : '  '.repeat(depth)) + name,
        at,
        note,
      ]);
      const heading = `stage ${index + 1}${read.length > 0 ? ` reads ${read.join(', ')}` : ''}`;
      return [heading, ...fields, ...table(rows).map((line) => `  ${line}`)];
    })
    .join('\n');
}

function sizeOf(files: JobSpec['inputs'][string]): string {
  if (files.some(({ location }) => location === '')) return counted(files.length, 'split');
  return `${counted(files.length, 'file')}, ${formatBytes(files.reduce((sum, { bytes }) => sum + bytes, 0))}`;
}
