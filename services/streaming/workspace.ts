// Where, and with which environment, the commands of one attempt run.
import { chmodSync, closeSync, copyFileSync, mkdirSync, openSync, readSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join, normalize, resolve } from 'node:path';
import type { Context } from '../lib/job/context.js';
import { type FailureCode, MillraceError } from '../lib/job/failure.js';
import { MiB } from '../lib/job/units.js';
import { resolveLocation } from '../lib/storage/locations.js';
import { IS_WINDOWS } from '../lib/storage/windows.js';
import { Command, type CommandOptions } from './command.js';
import type { StreamingConfig } from './config.js';
import type { LineSink } from './lines.js';
import { toEnvironment } from './property-names.js';
import { Reporter } from './reporter.js';

/** Interpreters look for a script's imports beside its real path, so scripts are copied. Large data is only linked. */
const MAX_COPIED_BYTES = 16 * MiB;
const MAX_FIRST_LINE_BYTES = 256;

export type TaskContext = Pick<Context, 'task' | 'stage' | 'file' | 'files' | 'count' | 'progress' | 'signal'>;

export class Workspace {
  private readonly cwd: string;
  private readonly env: NodeJS.ProcessEnv;
  private readonly running = new Set<Command>();

  constructor(
    private readonly config: StreamingConfig,
    private readonly context: TaskContext,
  ) {
    const { files, task, signal } = context;
    if (IS_WINDOWS) checkRunsOnWindows(config, 'plugin-invalid');
    this.cwd = Object.keys(files).length === 0 ? process.cwd() : layOut(files, join(task.scratch, 'work'), config);
    this.env = {
      ...process.env,
      TMPDIR: task.scratch,
      ...Object.fromEntries([...toEnvironment(taskProperties(context, config)), ...config.environment]),
    };
    signal.addEventListener('abort', () => this.running.forEach((command) => command.kill()));
  }

  start(role: CommandOptions['role'], [program, ...args]: string[], output: LineSink): Command {
    const { config, context, cwd, env } = this;
    // As on Hadoop, the working folder comes before PATH.
    const isLocal = !program.includes('/') && statSync(join(cwd, program), { throwIfNoEntry: false })?.isFile();
    if (isLocal || program.includes('/')) checkFirstLine(role, program, cwd);
    const command = new Command({
      role,
      argv: [isLocal ? `./${program}` : program, ...args],
      subject: context.stage === 'reduce' ? `partition ${context.task.index}` : context.file,
      cwd,
      env,
      failOnExitCode: config.failOnExitCode,
      reporter: new Reporter(config.reporterPrefix, context),
      output,
    });
    this.running.add(command);
    return command;
  }
}

/** A job with no commands only moves lines, and runs anywhere. */
export function checkRunsOnWindows({ mapper, combiner, reducer }: StreamingConfig, code: FailureCode): void {
  if (!(mapper ?? combiner ?? reducer)) return;
  throw new MillraceError(code, 'Streaming commands cannot run on Windows: they are started through /bin/sh', {
    hint: 'Run the job under WSL, or on a cluster whose workers have that shell.',
  });
}

/** The system takes the CR for a part of the interpreter's name, and says only that the script is not found. */
function checkFirstLine(role: string, program: string, cwd: string): void {
  const head = Buffer.alloc(MAX_FIRST_LINE_BYTES);
  try {
    const descriptor = openSync(resolve(cwd, program), 'r');
    try {
      readSync(descriptor, head);
    } finally {
      closeSync(descriptor);
    }
  } catch {
    // Running it will say what is wrong.
    return;
  }
  if (!/^#!.*\r\n/.test(head.toString('latin1'))) return;
  throw new MillraceError('plugin-invalid', `the ${role} ${program} cannot start: its #! line ends with CRLF`, {
    hint: 'Save the script with LF line ends, or convert it with dos2unix.',
  });
}

function layOut(files: Readonly<Record<string, string>>, folder: string, config: StreamingConfig): string {
  const programs = [config.mapper, config.combiner, config.reducer].map((argv) => argv && normalize(argv[0]));
  for (const [name, source] of Object.entries(files)) {
    const target = join(folder, name);
    mkdirSync(dirname(target), { recursive: true });
    if (statSync(source).size > MAX_COPIED_BYTES && !programs.includes(normalize(name))) {
      symlinkSync(source, target);
    } else {
      copyFileSync(source, target);
      chmodSync(target, 0o755);
    }
  }
  return folder;
}

function taskProperties({ task, stage, file }: TaskContext, { inputBase }: StreamingConfig): [string, string][] {
  const isMap = stage === 'map';
  const taskName = `${task.job}_${isMap ? 'm' : 'r'}_${String(task.index).padStart(6, '0')}`;
  return Object.entries({
    'mapreduce.job.id': `job_${task.job}`,
    'mapreduce.job.reduces': String(task.reducers),
    'mapreduce.task.id': `task_${taskName}`,
    'mapreduce.task.attempt.id': `attempt_${taskName}_${task.attempt}`,
    'mapreduce.task.partition': String(task.index),
    'mapreduce.task.ismap': String(isMap),
    'mapreduce.task.is.map': String(isMap),
    ...(isMap && { 'mapreduce.map.input.file': file === '-' ? file : resolveLocation(file, inputBase) }),
  });
}
