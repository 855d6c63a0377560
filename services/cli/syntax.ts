// What each command takes, and its help.
import { INPUT_FLAGS, JOB_FLAGS, LOG_FLAGS, REUSE_FLAGS, TASK_FLAGS, TLS_FLAGS, type FlagName } from './flags.js';

export interface CommandSyntax {
  name: string;
  /** Its arguments, as the help shows them. */
  usage: string;
  summary: string;
  details?: string;
  /** By the heading that they have in the help. */
  flags: Record<string, readonly FlagName[]>;
  /** Where a flag means something else on this command. */
  describe?: Partial<Record<FlagName, string>>;
  examples: [command: string, meaning: string][];
}

const OPERANDS = `PLUGIN is a .ts, .mts, .js or .mjs file, or the name of a bundled plugin such as wc or grep.
INPUT is a file, a folder, a glob, an s3:// URL, or - for standard input.`;
const CONNECTION = ['coordinator', ...TLS_FLAGS] as const;

export const SYNTAX = {
  run: {
    name: 'run',
    usage: 'PLUGIN [INPUT...] [-o DIR]',
    summary: "Run a job on this machine's cores, or on a cluster.",
    details: `${OPERANDS}\nWith no -o, the result is printed. With it, the same command resumes an interrupted job.`,
    flags: {
      Job: JOB_FLAGS,
      Reuse: REUSE_FLAGS,
      Input: INPUT_FLAGS,
      Tasks: [...TASK_FLAGS, 'slots', 'scratch'],
      Cluster: ['coordinator', 'detach', 'external', ...TLS_FLAGS],
      Spark: ['engine', 'master', 'conf'],
      Reporting: ['json', ...LOG_FLAGS, 'profile', 'http', 'insecure'],
    },
    describe: { coordinator: 'run on this cluster', json: 'print the summary as JSON on stdout' },
    examples: [
      ["mr run wc 'books/*.txt'", 'count words, and print them'],
      ['mr run top-urls.ts logs/ -o out', 'run your own job into a folder'],
      ['mr run top-urls.ts logs/ --sample 100', 'try it on a few records'],
      ['mr run grep logs/ --param pattern=ERROR', 'pass a parameter'],
      ['mr run join.ts --input a=a.csv --input b=b.csv', 'bind named inputs'],
      ['mr run wc /data -o /out --coordinator head:50051', 'run on a cluster'],
    ],
  },
  coordinator: {
    name: 'coordinator',
    usage: '[INPUT...] [-o DIR]',
    summary: 'Hand out the tasks of one job, or of submitted jobs.',
    details: `With inputs it serves one job and exits; the workers bring the plugin, unless --plugin is given.
With --state and no inputs it stays up, and takes jobs from \`mr run --coordinator\`.`,
    flags: {
      Service: ['listen', 'state', 'standby', 'taskTimeout', 'http', 'insecure', ...TLS_FLAGS, ...LOG_FLAGS],
      'One job': ['plugin', ...JOB_FLAGS, 'external', 'stay', 'scratch'],
      Reuse: REUSE_FLAGS,
      Input: INPUT_FLAGS,
      Tasks: TASK_FLAGS,
    },
    describe: {
      output: 'where the result goes (the current folder)',
      cache: "where reusable work lives, and its jobs' default: a shared folder or an s3:// URL",
      reducers: 'reduce tasks, for steps that name none (10)',
      splitSize: "input per map task (one task per file; with --plugin, from the input's size)",
    },
    examples: [
      ['mr coordinator books/*.txt', 'one job, for `mr worker wc`'],
      ['mr coordinator --plugin job.ts logs/ -o out', 'one job, for `mr worker`'],
      ['mr coordinator --state state --http 127.0.0.1:8080', 'a standing cluster, with its page'],
    ],
  },
  worker: {
    name: 'worker',
    usage: '[PLUGIN]',
    summary: 'Work for a coordinator.',
    details: `With PLUGIN it brings the job's code, and gives up after 30 s without a coordinator.
With none it runs what the coordinator ships. SIGTERM makes it hand its work back and exit.`,
    flags: {
      Work: ['coordinator', 'slots', 'scratch', ...LOG_FLAGS],
      Network: ['listen', 'advertise', 'insecure', ...TLS_FLAGS],
    },
    describe: { listen: 'where it serves map output to other workers (any free port)' },
    examples: [
      ['mr worker wc', 'work for `mr coordinator INPUT...`'],
      ['mr worker --coordinator head:50051 --slots 8', 'join a cluster'],
    ],
  },
  sequential: {
    name: 'sequential',
    usage: 'PLUGIN [INPUT...] [-o DIR]',
    summary: 'Run a job in one process, in memory, for debugging.',
    details: `${OPERANDS}\nIts result is the reference: every other way to run the job gives the same.`,
    flags: {
      Job: [...JOB_FLAGS, 'splitSize', 'scratch', ...REUSE_FLAGS],
      Input: INPUT_FLAGS,
      Reporting: ['json', ...LOG_FLAGS],
    },
    describe: { json: 'print the summary as JSON on stdout' },
    examples: [
      ['mr sequential wc books/ -o expected', 'make a result to compare with'],
      ['node --inspect-brk $(which mr) sequential job.ts in', 'step through a plugin'],
    ],
  },
  explain: {
    name: 'explain',
    usage: 'PLUGIN [INPUT...]',
    summary: 'Print the stages of a job or pipeline, and the fields that it reads.',
    details: `${OPERANDS}\nNo task runs.`,
    flags: { Flags: ['param', 'input', 'file', 'until', 'encoding', 'delimiter', 'skipRows', 'json'] },
    examples: [['mr explain report.ts logs/', 'see how it would run']],
  },
  schema: {
    name: 'schema',
    usage: 'INPUT...',
    summary: "Print a file's columns, and the types that fit a sample of it.",
    flags: { Flags: ['format', 'sample', 'encoding', 'delimiter', 'skipRows', 'json'] },
    describe: { sample: 'records to look at' },
    examples: [['mr schema orders.csv', 'get the option `types`, ready to paste']],
  },
  cache: {
    name: 'cache',
    usage: '[prune [NAME...]]',
    summary: 'List what the cache holds, or remove some of it.',
    details: 'Remembered answers go only when they are named.',
    flags: { Flags: ['cache', 'json'], Pruning: ['olderThan', 'maxSize'] },
    examples: [
      ['mr cache', 'list what it holds'],
      ['mr cache prune --older-than 7d', 'remove work that no job has used for a week'],
      ['mr cache prune embeddings-v1', "remove one service's answers"],
    ],
  },
  status: {
    name: 'status',
    usage: '[JOB]',
    summary: "List a coordinator's jobs, or the tasks of one.",
    flags: { Flags: ['json', ...CONNECTION] },
    examples: [
      ['mr status', 'all jobs, newest first'],
      ['mr status JOB --json', 'one job with its tasks, for a script'],
    ],
  },
  cancel: {
    name: 'cancel',
    usage: 'JOB',
    summary: 'Cancel a job.',
    flags: { Flags: CONNECTION },
    examples: [['mr cancel JOB --coordinator head:50051', 'it leaves no result']],
  },
  logs: {
    name: 'logs',
    usage: 'JOB',
    summary: 'Print what the attempts of a job printed.',
    flags: { Flags: ['attempt', 'json', ...CONNECTION] },
    examples: [['mr logs JOB --attempt 7', 'the output of one attempt']],
  },
} satisfies Record<string, CommandSyntax>;
