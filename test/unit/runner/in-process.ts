// The real coordinator, supervisor, tasks and files, with the plugin in this process in place of runners.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runLocally } from '../../../services/client/local.js';
import { runReference } from '../../../services/client/reference/engine.js';
import { MemoryStorage } from '../../../services/client/reference/memory-storage.js';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';
import { storage } from '../../../services/lib/storage/index.js';
import { executeAssignment } from '../../../services/runner/execute.js';
import { jobProgram } from '../../../services/task/program.js';
import { ProgressBoard } from '../../../services/task/progress-board.js';
import { folder } from '../../support/mr.js';

const CIRCUMSTANCES = { params: {}, files: {}, now: 0 };

export async function specOf(files, settings = {}) {
  const root = folder(files);
  const inputs = await Promise.all(
    Object.keys(files).map(async (path) => ({ ...(await storage.stat(join(root, path))), path })),
  );
  return {
    version: 2,
    name: 'test',
    plugin: { digest: 'test' },
    inputs: { '': inputs },
    files: {},
    params: {},
    output: { layout: 'millrace' },
    settings: { ...DEFAULT_SETTINGS, ...settings },
  };
}

/** The one map-only task of a job over these files. */
export async function assignmentOf(files, { plan, ...fields } = {}, settings = {}) {
  const spec = await specOf(files, settings);
  const splits = spec.inputs[''].map((file) => ({ ...file, source: '', start: 0, end: file.bytes, fromStep: false }));
  const scratch = folder();
  return {
    ...{ kind: 'map', jobId: 'job', attemptId: 1, index: 0, files: {}, splits, scratch },
    segmentPath: join(scratch, 'segment'),
    plan: { ...planOf(spec, folder()), step: 0, round: 0, maps: 1, reducers: 0, ...plan },
    ...fields,
  };
}

function planOf({ params, settings, output }, staging) {
  return {
    params,
    settings,
    layout: output.layout,
    staging,
    nodes: [],
    shuffles: [],
    broadcasts: {},
    boundaries: [],
    counters: {},
  };
}

export async function runSequentially(job, spec) {
  const program = jobProgram(job);
  const run = { program, jobId: 'job', files: {}, storage: new MemoryStorage(), board: new ProgressBoard() };
  return runReference({ ...run, spec: { ...spec, shape: await program.shape(CIRCUMSTANCES) } });
}

export async function runInProcess(job, given, slots = 1) {
  const program = jobProgram(job);
  const output = { location: join(folder(), 'out'), overwrite: false, ...given.output };
  const spec = { ...given, shape: await program.shape(CIRCUMSTANCES), output };
  const pool = {
    start: (assignment) => ({
      outcome: executeAssignment(assignment, { program }),
      progress: () => ({ ticks: performance.now(), fraction: 0, activity: '' }),
      kill() {},
    }),
    retire() {},
    async close() {},
  };
  const paths = new Map([[spec.plugin.digest, 'in this process']]);
  const summary = await runLocally({ spec, paths }, { workspace: folder(), pool, slots }, { journaled: false });
  const files = [...summary.outputs, ...summary.badRecords.files];
  return { outputs: files.map(({ name }) => ({ name, contents: readFileSync(join(output.location, name)) })), summary };
}
