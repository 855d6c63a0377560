// From the files that tasks staged to those of the result.
import { MillraceError } from '../lib/job/failure.js';
import type { GraphOutput, NodeId } from '../lib/job/graph.js';
import { LIMITS } from '../lib/job/limits.js';
import type { Split, StagedFile } from '../lib/job/spec.js';
import { agreedSchemas, fitsSchema, type Misfit } from '../lib/job/table-schema.js';
import { formatCount } from '../lib/job/units.js';
import { filesOf, reportsOf, type PassRecord, type PassTasks } from './pass.js';
import { conformStep, type Plan } from './plan.js';
import { Progress } from './progress.js';
import { packFiles } from './splits.js';

type NodeFile = StagedFile & { node: NodeId };

/** The pass that writes again whichever tables differ from what their output agrees on; undefined if none does. */
export function planConform(progress: Progress): PassTasks | undefined {
  const { outputs, staging } = progress.plan;
  checkFolders(outputs.flatMap((output) => writtenFiles(progress, output)));
  const schemas = new Map<string, number>();
  const misfits = outputs.flatMap((output): Split[] => {
    const tables = writtenFiles(progress, output).filter(
      (file): file is NodeFile & { schema: string } => file.schema !== undefined,
    );
    const agreed = tables.length > 0 ? agreedSchemas(tables) : [];
    return tables.flatMap(({ name, staged, bytes, node, schema }, place) => {
      if (fitsSchema(schema, agreed[place])) return [];
      if (!schemas.has(agreed[place])) schemas.set(agreed[place], schemas.size);
      const detail = JSON.stringify({ node, schema, target: schemas.get(agreed[place])! } satisfies Misfit);
      const file = { path: name, location: `${staging}/${staged}`, bytes, version: '', detail };
      return [{ ...file, source: '', start: 0, end: bytes, fromStep: false }];
    });
  });
  if (misfits.length === 0) return undefined;
  const conform = { schemas: [...schemas.keys()] };
  return { maps: packFiles(misfits), reducers: 0, nodes: [], shuffles: [], sources: [], parents: [], conform };
}

/** The result of a complete job, in order. */
export function resultFiles(plan: Plan, passes: readonly PassRecord[]): StagedFile[] {
  const progress = new Progress(plan, passes);
  const key = ({ node, name }: StagedFile): string => `${node}/${name}`;
  const conformed = progress.passOfStep(conformStep(plan))?.report?.outputs ?? [];
  const replacements = new Map(conformed.map((file) => [key(file), file]));
  return plan.outputs.flatMap((output) => {
    const files = writtenFiles(progress, output).map((file) => ({ ...file, ...replacements.get(key(file)) }));
    return numberThrough(progress, output, files);
  });
}

/** The result, and the files of bad records. Throws if they cannot all be published. */
export function filesToPublish(plan: Plan, passes: readonly PassRecord[]): StagedFile[] {
  const files = [...resultFiles(plan, passes), ...reportsOf(passes).flatMap((report) => report.badRecordFiles)];
  const names = new Set<string>();
  for (const { name } of files) {
    if (names.has(name)) throw new MillraceError('internal-error', `two tasks both wrote ${name}`);
    names.add(name);
  }
  return files;
}

/** The checkpoints whose rows are complete. */
export function finishedCheckpoints(
  plan: Plan,
  passes: readonly PassRecord[],
): { name: string; key: string; files: StagedFile[] }[] {
  const progress = new Progress(plan, passes);
  return plan.nodes.flatMap(({ checkpoint }, node) => {
    const writer = progress.writerOf(node);
    return checkpoint && writer ? [{ ...checkpoint, files: filesOf(writer, node) }] : [];
  });
}

function writtenFiles(progress: Progress, { folder, from }: GraphOutput): NodeFile[] {
  const files = from.flatMap((node) => {
    const writer = progress.writerOf(node);
    return writer ? filesOf(writer, node).map((file) => ({ ...file, node })) : [];
  });
  // Empty files beside partition folders keep other engines from reading those as partitions.
  const inFolders = files.filter(({ name }) => folderOf(name) !== folder);
  const isTopEmpty = files.every(({ name, empty }) => folderOf(name) !== folder || empty);
  return inFolders.length > 0 && isTopEmpty ? inFolders : files;
}

/** Each node numbers its files from 0, so those of later nodes are moved up. */
function numberThrough(progress: Progress, { from }: GraphOutput, files: NodeFile[]): NodeFile[] {
  const offsets = new Map<NodeId, number>();
  let total = 0;
  for (const node of from) {
    const summary = progress.writerOf(node)?.report!.summary;
    if (summary === undefined) continue;
    offsets.set(node, total);
    total += summary.reducers || summary.maps;
  }
  if (offsets.size < 2) return files;
  const width = String(total - 1).length;
  return files.map((file) => {
    const moved = (index: string): string => String(offsets.get(file.node)! + Number(index)).padStart(width, '0');
    return { ...file, name: file.name.replace(/(?<=(?:^|\/)mr-out-)\d+(?=[^/]*$)/, moved) };
  });
}

function checkFolders(files: readonly StagedFile[]): void {
  const folders = new Set(files.map(({ name }) => folderOf(name)).filter((folder) => folder !== ''));
  if (folders.size <= LIMITS.outputFolders) return;
  const message = `the job writes to more than ${formatCount(LIMITS.outputFolders)} folders`;
  throw new MillraceError('limit-exceeded', message, { hint: 'Write to fewer different folders.' });
}

function folderOf(name: string): string {
  return name.slice(0, Math.max(0, name.lastIndexOf('/')));
}
