// Drives the real tasks, segments and staging folder from this process, with no coordinator.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as results from '../../../services/plan/results.js';
import { shapeOf } from '../../../services/lib/job/definition.js';
import { MillraceError } from '../../../services/lib/job/failure.js';
import { planPass, stagedInputs } from '../../../services/plan/splits.js';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';
import { locateRun } from '../../../services/lib/records/segment.js';
import { storage } from '../../../services/lib/storage/index.js';
import { mapInParallel } from '../../../services/lib/storage/parallel.js';
import { executeAssignment } from '../../../services/runner/execute.js';
import { jobProgram } from '../../../services/task/program.js';
import { folder } from '../../support/mr.js';

export async function specOf(files, settings = {}) {
  const root = folder(files);
  const inputs = await Promise.all(
    Object.keys(files).map(async (path) => ({ ...(await storage.stat(join(root, path))), path })),
  );
  return {
    name: 'test',
    plugin: {},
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

export async function runOnDisk(job, spec, slots = 1) {
  const [shape, staging, reports, stepOutputs] = [shapeOf(job), folder(), [], []];
  let attempts = 0;
  for (let position; (position = results.nextPosition(shape, reports));) {
    const step = shape.steps[position.step];
    const { maps, reducers, sample } = planPass(spec, step, position, stepOutputs);
    const counters = results.visibleCounters(reports, position.step);
    const plan = { ...planOf(spec, staging), ...position, maps: maps.length, reducers, counters };
    if (reducers > 0) plan.shuffles = [{ node: 0, partitions: reducers, partition: step.partition }];
    const execute = async (task) => {
      const attemptId = ++attempts;
      const scratch = join(staging, `scratch-${attemptId}`);
      const segmentPath = join(scratch, 'segment');
      mkdirSync(scratch);
      const assignment = { jobId: 'job', attemptId, plan, files: {}, scratch, segmentPath, ...task };
      const outcome = await executeAssignment(assignment, { program: jobProgram(job) });
      if (!outcome.ok) throw MillraceError.from(outcome.failure);
      return { ...outcome.result, path: segmentPath };
    };
    if (sample) plan.boundaries = (await execute({ kind: 'sample', index: 0, splits: sample })).boundaries;
    const mapped = await mapInParallel(maps, slots, (splits, index) => execute({ kind: 'map', index, splits }));
    const reduced = await mapInParallel(Array(reducers).fill(0), slots, async (_, index) => {
      const runs = await Promise.all(mapped.map(async ({ path }) => ({ path, ...(await locateRun(path, index)) })));
      return execute({ kind: 'reduce', index, partitions: [runs] });
    });
    const report = results.reportPass({ ...position, name: step.name }, mapped, reduced);
    reports.push(report);
    stepOutputs[position.step] = stagedInputs(staging, step.name, report.outputs);
  }
  return {
    outputs: results.filesToPublish(reports).map(({ name, staged }) => {
      return { name, contents: readFileSync(join(staging, staged)) };
    }),
    summary: results.buildSummary({ jobId: 'job', spec, startedAtMs: 0, finishedAtMs: 0 }, reports),
  };
}
