import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withWorkspace } from '../client/workspace.js';
import { packageFile } from '../lib/job/package-files.js';
import { IS_WINDOWS } from '../lib/storage/windows.js';
import { parseArguments } from '../streaming/arguments.js';
import { translate } from '../streaming/translate.js';
import { checkRunsOnWindows } from '../streaming/workspace.js';
import { executeJob } from './execute.js';
import { INPUT_FLAGS, JOB_FLAGS } from './flags.js';
import { refuseFlags } from './parse.js';
import { parseRunFlags } from './run-command.js';
import { terminal } from './terminal.js';

const NOT_FOR_STREAMING = [...JOB_FLAGS, ...INPUT_FLAGS, 'external', 'incremental'] as const;

const HELP = `mr streaming [-D NAME=VALUE]... -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND]

Run a Hadoop Streaming job. Type what followed "hadoop jar hadoop-streaming.jar".

Options:
  -input PATH...       Files, folders, globs or s3:// URLs; repeatable
  -output DIR          A folder that does not exist yet
  -mapper COMMAND      Reads lines, and prints key<TAB>value lines (default: passes lines on)
  -combiner COMMAND    Shrinks each mapper's sorted output
  -reducer COMMAND     Reads lines sorted by key (default: passes lines on); NONE for map only
  -numReduceTasks N    Reduce tasks, and so part files (default: 1); 0 for map only
  -file PATH...        Ship files to the commands' working folder; repeatable
  -files A,B#NAME      The same, as a list that may rename them
  -cmdenv NAME=VALUE   An environment variable for the commands; repeatable
  -partitioner CLASS   HashPartitioner or KeyFieldBasedPartitioner
  -inputformat CLASS   TextInputFormat or KeyValueTextInputFormat
  -D NAME=VALUE        A Hadoop property; docs/streaming.md lists those that take effect

These flags of mr run work too: --coordinator, --detach, --slots, --memory, --split-size, --max-attempts,
--stall-timeout, --scratch, --cache, --fresh, --http, --json.

Example:
  mr streaming -files map.py,reduce.py -input logs -output counts -mapper map.py -reducer reduce.py
`;

export async function streamingCommand(rawArgs: string[]): Promise<number> {
  const { options, rest } = parseArguments(rawArgs);
  if (options.help || options.info) {
    process.stdout.write(HELP);
    return 0;
  }
  const { config, files, ignored, ...job } = translate(options);
  const flags = parseRunFlags([...rest, ...(options.background ? ['--detach'] : [])]);
  refuseFlags(flags, NOT_FOR_STREAMING, 'does not apply to mr streaming');
  if (IS_WINDOWS && flags.coordinator === undefined) checkRunsOnWindows(config, 'refused');
  if (ignored.length > 0) terminal.log('info', `ignored, as they change no result: ${ignored.join(', ')}`);
  const {
    stallTimeout: stallMs = job.stallMs,
    splitSize: splitBytes = job.splitBytes,
    maxAttempts = job.maxAttempts,
  } = flags;
  const settings = { ...job, stallMs, splitBytes, maxAttempts, files: Object.fromEntries(files) };

  return withWorkspace(flags, async (workspace) => {
    const plugin = join(workspace, 'streaming.mjs');
    const bundle = await readFile(packageFile('dist/streaming-job.mjs'), 'utf8');
    await writeFile(plugin, `const streamingConfig = ${JSON.stringify(config)};\n${bundle}`);
    return executeJob({ ...settings, plugin, prebuilt: true, layout: 'hadoop' }, flags);
  });
}
