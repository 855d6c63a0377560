// A plugin's packages are loaded from where they are installed, by each runner as it starts. If one is upgraded in
// mid-job, a later runner would run other code than an earlier one.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type Failure, failure } from '../lib/job/failure.js';
import { MISSING, stampOf, tolerating } from '../lib/storage/files.js';

export type Stamps = [path: string, stamp: string | undefined][];

const stampsBeside = (pluginPath: string): string => `${pluginPath}.stamps.json`;

/** Notes how the files that the bundle leaves in place were when they were digested. */
export function pinLoadedFiles(pluginPath: string, stamps: Stamps): void {
  if (stamps.length > 0) writeFileSync(stampsBeside(pluginPath), JSON.stringify(stamps));
}

/** A failure, if a runner that loaded the plugin now would not get the code that the job was planned with. */
export function changeOfCode(pluginPath: string): Failure | undefined {
  const stamps = tolerating(MISSING, () => JSON.parse(readFileSync(stampsBeside(pluginPath), 'utf8')) as Stamps);
  const changed = stamps?.find(([path, stamp]) => stampOf(path) !== stamp);
  if (!changed) return undefined;
  return failure('input-changed', `${changed[0]}, which the plugin loads, changed while the job was running`, {
    hint: 'Run the job again, and install or upgrade packages only between jobs.',
  });
}

/** A failure, if the bundle itself is gone. That is no fault of the plugin's, and a worker fetches it again. */
export function lossOfBundle(pluginPath: string): Failure | undefined {
  if (existsSync(pluginPath)) return undefined;
  return failure('storage-error', `the job's copy of its plugin, ${pluginPath}, was removed`, {
    hint: 'Keep cleaners of temporary files away from it, or point --scratch elsewhere.',
  });
}
