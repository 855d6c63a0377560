// A pipeline, as the engines see any plugin.
import { MillraceError } from '../lib/job/failure.js';
import { TALLIES } from '../lib/job/spec.js';
import { Attempt } from '../task/attempt.js';
import type { Program } from '../task/program.js';
import { BuiltPipeline } from './describe.js';
import { Stage, type StagePlan } from './run/stage.js';
import type { PipelineNotes } from './steps.js';

/** `exported` is a module's default export. The program serves one job. */
export function pipelineProgram(exported: unknown): Program {
  let built: BuiltPipeline | undefined;
  let latest: { stage: string; shared: StagePlan['shared'] } | undefined;
  return {
    shape: async (circumstances) => {
      const pipeline = await (await BuiltPipeline.of(exported, circumstances)).describe();
      return { inputs: [], steps: [], pipeline };
    },
    run: async (task, exchange) => {
      const { params, now = 0, notes, step, broadcasts } = task.plan;
      const { fingerprint, nodes } = notes as PipelineNotes;
      built ??= await BuiltPipeline.of(exported, { params, files: task.files, now });
      if (built.fingerprint !== fingerprint) {
        throw new MillraceError('plugin-invalid', 'a task built another pipeline than the one that was planned', {
          hint: 'Every process must build the same graph. Export a function of { params, files, now }, and use those in place of the clock, random numbers or the environment. If this job was resumed, start it over with --fresh.',
        });
      }
      // Only the latest stage's tables are kept, which bounds the memory. A redone stage may have stored other rows.
      const stage = JSON.stringify([step, broadcasts]);
      if (latest?.stage !== stage) latest = { stage, shared: new Map() };
      const plan = { nodes, functions: built.functions, shared: latest.shared };
      const result = await Attempt.run(task, (attempt) => new Stage(plan, attempt, exchange).run());
      if (built.usesNow && task.plan.settings.incremental) result.tallies = { ...result.tallies, [TALLIES.usedNow]: 1 };
      return result;
    },
  };
}
