// Words a full disk: which file, on which machine, and the flag that chose the place.

/** Each place is known by a name that the engine gives to something in it. The first match counts. */
const PLACES: [pattern: RegExp, flag: string][] = [
  [/[\\/]millrace-([0-9a-f]{6}|job|task)-/, '--scratch'],
  [/[\\/]\.mr-staging([\\/]|$)/, '-o'],
  [/[\\/]\.millrace([\\/]|$)/, '--cache'],
  [/[\\/](journal[\\/](log|draft|epoch)-\w+|blobs[\\/][^\\/]+|journal|blobs|identity)$/, '--state'],
];

export function describeFullDisk(error: unknown): { message: string; hint: string } {
  const { path, dest = path, code } = error as { path?: string; dest?: string; code: string };
  // Not an import, as the status page's bundle reaches this module.
  const machine = process.getBuiltinModule('node:os').hostname();
  const what = `the disk is full on ${machine}${code === 'EDQUOT' ? ", or the user's quota is" : ''}`;
  const flag = dest && PLACES.find(([pattern]) => pattern.test(dest))?.[1];
  return {
    message: dest ? `${what}: no room for ${dest}` : what,
    hint: `Free some space, or point ${flag || 'whichever of -o, --scratch, --state and --cache is on it'} at a larger disk.`,
  };
}

/** An error from a call on a descriptor names no file. This gives it the path, as other system errors have it. */
export function withPath(error: unknown, path: string | undefined): unknown {
  const failed = error as NodeJS.ErrnoException | undefined;
  if (failed?.syscall !== undefined) failed.path ??= path;
  return error;
}
