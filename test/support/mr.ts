// Runs the built `mr` command as a user would. Importing this file also cleans up after each test.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const CLI = join(ROOT, 'dist/cli.js');

const running = new Set<{ kill(signal: NodeJS.Signals): void; exited: Promise<unknown> }>();
const folders: string[] = [];

afterEach(async () => {
  for (const started of running) started.kill('SIGKILL');
  await Promise.all([...running].map((started) => started.exited));
  for (const path of folders.splice(0)) rmSync(path, { recursive: true, force: true, maxRetries: 5 });
});

/** A temporary folder that holds these files. */
export function folder(files: Record<string, string | Uint8Array> = {}) {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'mr-test-')));
  folders.push(path);
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), contents);
  }
  return path;
}

export interface StartOptions {
  cwd: string;
  env?: Record<string, string | undefined>;
  stdin?: string | Uint8Array;
  /** A command to run `mr` under, such as `['ip', 'netns', 'exec', name]`. */
  under?: string[];
  /** Another build's `cli.js`. */
  cli?: string;
}

/** Starts `mr` in a process group of its own, with a temporary folder of its own unless `env` names one. */
export function start(args: string[], { cwd, env, stdin, under = [], cli = CLI }: StartOptions) {
  const [command, ...rest] = [...under, process.execPath, cli, ...args];
  const tmp = env?.TMPDIR ?? folder();
  const child = spawn(command, rest, { cwd, env: { ...process.env, TMPDIR: tmp, ...env }, detached: true });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(stdin);
  const started = {
    pid: child.pid!,
    tmp,
    output,
    /** Signals the whole group, as a terminal or a dying machine does. */
    kill(signal: NodeJS.Signals) {
      try {
        process.kill(-child.pid!, signal);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      }
    },
    exited: new Promise<typeof output & { code: number | null }>((resolve) => {
      child.on('close', (code) => {
        running.delete(started);
        resolve({ code, ...output });
      });
    }),
    async says(pattern: RegExp) {
      const describe = () => `${pattern} in:\n${output.stderr}`;
      return until(() => output.stderr.match(pattern), describe);
    },
  };
  running.add(started);
  return started;
}

export const mr = (args: string[], options: StartOptions) => start(args, options).exited;

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(check: () => T | Promise<T>, describe = () => String(check), timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`timed out waiting for ${describe()}`);
}

export async function freeAddress() {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return `127.0.0.1:${port}`;
}

/** The result's files, by name, in name order. */
export function resultFiles(output: string) {
  const names = readdirSync(output).filter((name) => /^(mr-out|part)-/.test(name));
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(join(output, name), 'utf8')]));
}

export const resultLines = (output: string) => Object.values(resultFiles(output)).join('').split('\n').slice(0, -1);

export const summaryOf = (output: string) => JSON.parse(readFileSync(join(output, '_SUCCESS'), 'utf8'));
