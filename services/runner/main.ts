// The runner process: it loads one job's plugin, and runs that job's attempts one after another.
import { Worker } from 'node:worker_threads';
import type { Allot, PermitReply } from '../lib/calls/allotments.js';
import { withServiceLimits } from '../lib/calls/host.js';
import { MillraceError, toFailure } from '../lib/job/failure.js';
import { packageFile } from '../lib/job/package-files.js';
import { executeAssignment } from './execute.js';
import { loadPlugin } from './load-plugin.js';
import { MAIN_FD, type PermitsWanted, receive, type Reply, type Request, send } from './messages.js';
import { linkToParent } from './parent-link.js';
import { guardProcess } from './process-guard.js';
import { killOwnTree } from './process-tree.js';
import { ProgressBoard } from '../task/progress-board.js';

const board = new ProgressBoard();
const pool = linkToParent(MAIN_FD);
let current: AbortController | undefined;
/** The latest request for permits. An earlier one is of an attempt that is over. */
let asked: { id: number; resolve(reply: PermitReply): void } | undefined;

const allot: Allot = (permits) =>
  new Promise((resolve) => {
    asked = { id: (asked?.id ?? 0) + 1, resolve };
    send<PermitsWanted>(pool, { id: asked.id, permits });
  });

// Without its watchdog a runner would show no progress, and could outlive its parent.
new Worker(packageFile('dist', 'watchdog.js'), { workerData: board.memory, execArgv: [] })
  .on('error', (error) => console.error(`the runner's watchdog failed: ${error.message}`))
  .on('exit', killOwnTree)
  .unref();

// Otherwise a plugin that logs without ever yielding would pile its output up in memory, and lose it by dying.
for (const stream of [process.stdout, process.stderr]) {
  (stream as unknown as { _handle: { setBlocking(blocking: boolean): void } })._handle.setBlocking(true);
}

// The supervisor decides when its runners stop: it may be draining.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGBREAK']) process.on(signal, () => {});

guardProcess(board, {
  onExit: ({ failure }) => reply({ ok: false, failure }),
  onFault(error) {
    const outcome = { ok: false, failure: error.failure } as const;
    // Its attempt has been reported. The next one fails in its place, so that the user hears of it.
    if (current === undefined) send<Reply>(pool, outcome);
    // An attempt ends itself, with its teardown. A module that is still loading can only be given up.
    else if (board.isLoading) reply(outcome);
    else current.abort(error);
  },
});

receive<Request>(pool, (request) => {
  if (request.kind === 'permits') {
    if (request.id === asked?.id) asked.resolve(request.reply);
    return;
  }
  if (request.kind === 'abort') {
    current?.abort(new MillraceError('cancelled', 'the attempt was stopped'));
    return;
  }
  current = new AbortController();
  const { signal } = current;
  // Lets the event loop run empty, which shows a promise that nothing will settle.
  pool.unref();
  void (request.kind === 'describe' ? describe(request) : execute(request, signal)).then(reply);
});

async function execute(
  { assignment, profilePath }: Request & { kind: 'execute' },
  signal: AbortSignal,
): Promise<Reply> {
  const work = (): Promise<Reply> => executeAssignment(assignment, { board, signal, allot });
  if (profilePath === undefined) return work();
  const { withCpuProfile } = await import('./cpu-profile.js');
  return withCpuProfile(profilePath, work).catch((error: unknown) => ({ ok: false, failure: toFailure(error) }));
}

async function describe({ pluginPath, circumstances }: Request & { kind: 'describe' }): Promise<Reply> {
  board.begin('loading the plugin');
  try {
    return { ok: true, result: withServiceLimits(await (await loadPlugin(pluginPath)).shape(circumstances)) };
  } catch (error) {
    return { ok: false, failure: toFailure(error) };
  }
}

function reply(outcome: Reply): void {
  if (current === undefined) return;
  board.begin('the wait for the next task');
  current = undefined;
  pool.ref();
  send<Reply>(pool, outcome);
}
