import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import driverSource from './driver.py';
import { PLUGIN_OUTPUT_PREFIX } from './wire.js';

const LOG_TAIL_LINES = 15;
const STOP_WAIT_MS = 20_000;

export interface Started {
  application: string;
  master: string;
  page: string | null;
}

/** One Spark job: `tasks` through a stage of `kind` and then, if there are reducers, a shuffle and a reduce stage. */
export interface Request {
  title: string;
  /** The path of a `SparkPlan`. */
  plan: string;
  kind: 'map' | 'sample' | 'reduce';
  tasks: string[];
  reducers: number;
  /** The most tasks that may run at once, in a job with services. Otherwise 0. */
  lanes: number;
}

export type Reply = { lines: string[]; attempts: { total: number; failed: number } } | { error: string };

export interface ApplicationOptions {
  workspace: string;
  socketPath: string;
  /** The folder to ship to the executors. */
  package: string;
  submitArguments: string[];
  /** Pass on Spark's own log too, and not only what the plugin prints. */
  showsLog: boolean;
  onOutput(bytes: Uint8Array): void;
}

/** A running `spark-submit` of driver.py. */
export class SparkApplication {
  private readonly server = createServer();
  private readonly logTail: string[] = [];
  private child?: ChildProcess;
  private exited: Promise<unknown> = Promise.resolve();
  private channel?: { socket: Socket; replies: AsyncIterator<string> };

  constructor(private readonly options: ApplicationOptions) {}

  async start(): Promise<Started> {
    const { workspace, socketPath, submitArguments } = this.options;
    const script = join(workspace, 'millrace_driver.py');
    await writeFile(script, driverSource);
    await once(this.server.listen(socketPath), 'listening');

    const { SPARK_HOME } = process.env;
    const program = SPARK_HOME ? join(SPARK_HOME, 'bin/spark-submit') : 'spark-submit';
    const args = [...submitArguments, script, socketPath, this.options.package, process.execPath];
    // In a group of its own, so that Ctrl-C reaches it only through `stop`.
    const child = spawn(program, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    await once(child, 'spawn').catch((error: unknown) => {
      throw new MillraceError('refused', `cannot start spark-submit (${errorMessage(error)})`, {
        hint: 'Put spark-submit on PATH, or set SPARK_HOME.',
      });
    });
    this.child = child;
    this.exited = once(child, 'close');
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', (line) => this.log(line));

    const connected = once(this.server, 'connection').then(([socket]) => socket as Socket);
    const socket = await Promise.race([connected, this.exited.then(() => undefined)]);
    if (socket) {
      // A broken socket ends the replies, and that is reported.
      socket.on('error', () => {});
      this.channel = { socket, replies: createInterface({ input: socket })[Symbol.asyncIterator]() };
    }
    return this.nextReply('refused', 'Spark did not start');
  }

  run(request: Request): Promise<Reply> {
    this.channel!.socket.write(`${JSON.stringify(request)}\n`);
    return this.nextReply('process-died', 'the Spark driver died');
  }

  /** Resolves once Spark is gone, and with it the tasks that could still write. */
  async stop(): Promise<void> {
    this.server.close();
    if (this.channel) this.channel.socket.destroy();
    else this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), STOP_WAIT_MS);
    await this.exited;
    clearTimeout(timer);
  }

  private async nextReply<T>(code: 'refused' | 'process-died', ifNone: string): Promise<T> {
    const reply = await this.channel?.replies.next().catch(() => undefined);
    if (reply && !reply.done) return JSON.parse(reply.value) as T;
    await this.stop();
    throw new MillraceError(code, ifNone, {
      detail: this.logTail.join('\n'),
      hint: "To see all of Spark's log, pass --conf spark.log.level=INFO.",
    });
  }

  private log(line: string): void {
    const isPlugins = line.startsWith(PLUGIN_OUTPUT_PREFIX);
    if (isPlugins || this.options.showsLog) {
      this.options.onOutput(Buffer.from(`${line.slice(isPlugins ? PLUGIN_OUTPUT_PREFIX.length : 0)}\n`));
    }
    // Stack frames are indented, and would crowd out the messages.
    if (!isPlugins && /^\S/.test(line) && this.logTail.push(line) > LOG_TAIL_LINES) this.logTail.shift();
  }

  private signal(name: NodeJS.Signals): void {
    const { child } = this;
    if (child?.exitCode === null && child.signalCode === null) process.kill(-child.pid!, name);
  }
}
