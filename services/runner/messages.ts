// How a runner process talks to its pool: lines of JSON on two sockets. Node's own IPC channel is left alone, as
// libraries take `process.send` for a sign of a process manager.
import type { Readable, Writable } from 'node:stream';
import type { PermitReply, PermitRequest } from '../lib/calls/allotments.js';
import type { Failure } from '../lib/job/failure.js';
import type { JobShape, TaskResult } from '../lib/job/spec.js';
import type { Assignment } from '../task/assignment.js';
import type { Circumstances } from '../task/program.js';
import type { TaskProgress } from '../task/progress-board.js';

/** Carries requests and replies. */
export const MAIN_FD = 3;
/** Carries the watchdog's reports, whatever the main thread is doing. */
export const WATCHDOG_FD = 4;

export type Request =
  | { kind: 'describe'; pluginPath: string; circumstances: Circumstances }
  | { kind: 'execute'; assignment: Assignment; profilePath?: string }
  | { kind: 'abort' }
  | { kind: 'permits'; id: number; reply: PermitReply };

/** Comes before a reply, and is answered under the same id. */
export interface PermitsWanted {
  id: number;
  permits: PermitRequest;
}

export type Reply<Result = TaskResult | JobShape> = { ok: true; result: Result } | { ok: false; failure: Failure };

export interface Report extends TaskProgress {
  residentBytes: number;
}

export function send<Message>(stream: Writable, message: Message): void {
  stream.write(`${JSON.stringify(message)}\n`);
}

export function receive<Message>(stream: Readable, onMessage: (message: Message) => void): void {
  let partial = '';
  stream.setEncoding('utf8').on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) onMessage(JSON.parse(line) as Message);
  });
}
