// Where Windows' file systems differ from the others'.
import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode, MillraceError } from '../job/failure.js';

export const IS_WINDOWS = process.platform === 'win32';

const IN_USE = ['EPERM', 'EACCES', 'EBUSY'];
/** A virus scanner or an indexer lets go of a file well within this. */
const IN_USE_PATIENCE_MS = 10_000;
const IN_USE_RETRY_MS = 50;

/** Why Windows cannot hold a file or folder of this name, if it cannot. */
export function whyWindowsForbids(name: string): string | undefined {
  const character = [...name].find((each) => each < ' ' || '<>:"|?*\\/'.includes(each));
  if (character !== undefined) return `Windows allows no ${JSON.stringify(character)} in a name`;
  if (/^(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|$)/i.test(name)) return 'Windows keeps that name for a device';
  return /[. ]$/.test(name) ? 'Windows drops a dot or a space at the end of a name' : undefined;
}

/** Windows refuses to rename, replace or remove a file that another program has open, so there `change` waits. */
export async function whenNotInUse<Result>(path: string, change: () => Result | Promise<Result>): Promise<Result> {
  for (const deadline = Date.now() + IN_USE_PATIENCE_MS; ; await sleep(IN_USE_RETRY_MS)) {
    try {
      return await change();
    } catch (error) {
      if (!IS_WINDOWS || !IN_USE.includes(errorCode(error) ?? '')) throw error;
      if (Date.now() < deadline) continue;
      throw new MillraceError('storage-error', `cannot change ${path}: it is open in another program, or protected`, {
        hint: 'Close the program that has it open, and run the same command again.',
      });
    }
  }
}

export function renameOver(from: string, to: string): Promise<void> {
  return whenNotInUse(to, () => renameSync(from, to));
}
