import { type Cache, DEFAULT_CACHE } from '../lib/cache/layout.js';
import { listCache, type ListedEntry, pruneCache, totalBytes } from '../lib/cache/prune.js';
import { MillraceError } from '../lib/job/failure.js';
import { formatBytes, formatCount } from '../lib/job/units.js';
import { storage } from '../lib/storage/index.js';
import { resolveLocation } from '../lib/storage/locations.js';
import { EXIT } from './exit.js';
import type { Flags } from './flags.js';
import { parseCommand, refuseFlags, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';
import { printJson, printLines, terminal } from './terminal.js';
import { table } from './text.js';

export async function cacheCommand(args: string[]): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.cache, args);
  const [verb, ...names] = operands;
  const cache = { location: resolveLocation(flags.cache ?? DEFAULT_CACHE, process.cwd()), storage };
  if (verb === undefined) await list(cache, flags);
  else if (verb === 'prune') await prune(cache, names, flags);
  else throw wrongCall(`unexpected argument '${verb}': the only action is prune`, 'mr cache');
  return EXIT.success;
}

async function list(cache: Cache, flags: Flags): Promise<void> {
  refuseFlags(flags, ['olderThan', 'maxSize'], 'needs mr cache prune');
  const entries = await listCache(cache);
  if (flags.json) printJson({ cache: cache.location, entries: entries.map(shown) });
  else if (entries.length === 0) printLines([`${cache.location} holds nothing`]);
  else printLines([...rowsOf(entries), `${describe(entries)} in ${cache.location}`]);
}

async function prune(cache: Cache, names: string[], flags: Flags): Promise<void> {
  if (names.length > 0) {
    const known = new Set((await listCache(cache)).map(({ name }) => name));
    const unknown = names.find((name) => !known.has(name));
    if (unknown !== undefined) {
      const message = `${cache.location} holds nothing named ${JSON.stringify(unknown)}`;
      throw new MillraceError('refused', message, { hint: 'mr cache lists the names.' });
    }
  }
  const rule = { names: names.length > 0 ? names : undefined, unusedForMs: flags.olderThan, maxBytes: flags.maxSize };
  const { removed, inUse, left } = await pruneCache(cache, rule);
  for (const { kind, name } of inUse) terminal.log('warn', `${name} (${kind}) stays, as a running job uses it`);
  if (flags.json) {
    return printJson({ cache: cache.location, removed: removed.map(shown), entries: left.map(shown) });
  }
  const spared = rule.names ? [] : left.filter(({ kind }) => kind === 'answers');
  printLines([
    ...(removed.length > 0 ? rowsOf(removed) : []),
    `removed ${describe(removed)}; left ${describe(left)}`,
    ...(spared.length > 0 ? [`Remembered answers (${formatBytes(totalBytes(spared))}) go only when named.`] : []),
  ]);
}

function shown({
  kind,
  name,
  bytes,
  usedAt,
}: ListedEntry): Pick<ListedEntry, 'kind' | 'name' | 'bytes'> & { usedAt: string } {
  return { kind, name, bytes, usedAt: new Date(usedAt).toISOString() };
}

function rowsOf(entries: readonly ListedEntry[]): string[] {
  const rows = entries
    .map(shown)
    .map(({ kind, name, bytes, usedAt }) => [kind, name, formatBytes(bytes), usedAt.replace(/\.\d+/, '')]);
  return table([['KIND', 'NAME', 'SIZE', 'LAST USED'], ...rows]);
}

function describe(entries: readonly ListedEntry[]): string {
  return `${formatCount(entries.length)} ${entries.length === 1 ? 'entry' : 'entries'} (${formatBytes(totalBytes(entries))})`;
}
