// Turns a Hadoop Streaming command line into a job for the engine.
import { resolve } from 'node:path';
import { RANGES } from '../client/options.js';
import { LIMITS } from '../lib/job/limits.js';
import { MiB } from '../lib/job/units.js';
import { refusal, splitAssignment, splitCommand, type Arguments, type OptionName } from './arguments.js';
import { toByteString, type KeyFields, type StreamingConfig } from './config.js';
import { parseKeyRanges } from './key-fields.js';
import { filesToShip, qualify, splitPaths, toLocation } from './paths.js';
import { Properties } from './properties.js';
import { toEnvironment } from './property-names.js';

type Options = Arguments['options'];

const HADOOP_TASK_TIMEOUT_MS = 600_000;
const HADOOP_BLOCK_BYTES = 128 * MiB;
const IGNORED_OPTIONS: OptionName[] = ['verbose', 'jt', 'mapdebug', 'reducedebug'];
const JAVA_CLASS = /^([a-z]\w*\.){2,}[A-Z]\w*[a-z]\w*$/;
const PARTITION_OPTIONS = 'mapreduce.partition.keypartitioner.options';
const SORT_OPTIONS = 'mapreduce.partition.keycomparator.options';
const COMPARATOR = 'mapreduce.job.output.key.comparator.class';
const CODEC = 'mapreduce.output.fileoutputformat.compress.codec';

export interface StreamingJob {
  name: string;
  inputs: string[];
  output: string;
  files: Map<string, string>;
  config: StreamingConfig;
  stallMs: number;
  maxAttempts?: number;
  splitBytes?: number;
  /** What was given, and has no effect. */
  ignored: string[];
}

export function translate(options: Options): StreamingJob {
  if (!options.input || !options.output) throw refusal('-input and -output are required', 'See mr streaming -help.');
  const properties = new Properties([...(options.D ?? []), ...(options.jobconf ?? [])]);
  const lists = [...(options.files ?? []), ...(options.cacheFile ?? [])];
  const files = filesToShip([...(options.file ?? []), ...lists.flatMap(splitPaths)]);
  const ignored = IGNORED_OPTIONS.filter((name) => options[name]).map((name) => `-${name}`);
  const attempts = ['map', 'reduce'].flatMap(
    (stage) => properties.integer(`mapreduce.${stage}.maxattempts`, 1, RANGES.maxAttempts.max) ?? [],
  );
  // Hadoop's 0 means no limit.
  const timeoutMs = (properties.integer('mapreduce.task.timeout', 0) ?? HADOOP_TASK_TIMEOUT_MS) || Infinity;
  // Jobs raise this to give each mapper a whole file. A low one has no effect on Hadoop either.
  const minSplitBytes = properties.integer('mapreduce.input.fileinputformat.split.minsize', 0) ?? 0;
  const defaultFs = properties.text('fs.defaultFS');
  return {
    name: properties.text('mapreduce.job.name') ?? 'streaming',
    inputs: options.input.flatMap(splitPaths).map((path) => toLocation('-input', qualify('-input', path, defaultFs))),
    output: toLocation('-output', qualify('-output', options.output[0], defaultFs)),
    files,
    config: {
      ...commands(options, properties, files),
      ...lineFormats(options, properties),
      ...keyFields(options, properties, ignored),
      inputBase: process.cwd(),
      gzip: isGzipped(properties),
      backups: !['map', 'reduce'].map((stage) => properties.flag(`mapreduce.${stage}.speculative`)).includes(false),
      failOnExitCode: properties.flag('stream.non.zero.exit.is.failure') ?? true,
      reporterPrefix: toByteString(properties.text('stream.stderr.reporter.prefix') ?? 'reporter:'),
      environment: [
        ...toEnvironment([...properties.values].filter(([name]) => name !== 'mapreduce.job.reduces')),
        ...(options.cmdenv ?? []).map((assignment) => splitAssignment('-cmdenv', assignment)),
      ],
    },
    stallMs: Math.max(RANGES.stallMs.min, Math.min(timeoutMs, RANGES.stallMs.max)),
    ...(attempts.length > 0 && { maxAttempts: Math.max(...attempts) }),
    ...(minSplitBytes > HADOOP_BLOCK_BYTES && { splitBytes: Math.min(minSplitBytes, RANGES.splitBytes.max) }),
    ignored: [...ignored, ...properties.ignored()],
  };
}

function commands(
  options: Options,
  properties: Properties,
  files: Map<string, string>,
): Pick<StreamingConfig, 'mapper' | 'combiner' | 'reducer' | 'reducers'> {
  const configured = properties.integer('mapreduce.job.reduces', 0, LIMITS.reducers) ?? 1;
  const [count = String(configured)] = options.numReduceTasks ?? [];
  if (!/^\d+$/.test(count) || Number(count) > LIMITS.reducers) {
    throw refusal(`-numReduceTasks ${count} must be a whole number from 0 to ${LIMITS.reducers}`);
  }
  const reducers = options.reducer?.[0] === 'NONE' ? 0 : Number(count);

  function command(role: 'mapper' | 'combiner' | 'reducer'): string[] | undefined {
    const text = options[role]?.[0];
    if (text === undefined || /^org\.apache\.hadoop\.mapred\.lib\.Identity(Mapper|Reducer)$/.test(text)) return;
    if (JAVA_CLASS.test(text) || (role === 'reducer' && text.toLowerCase() === 'aggregate')) {
      throw refusal(`-${role} ${text} is not supported: Java classes cannot run here`, 'Give a command instead.');
    }
    const [program, ...args] = splitCommand(text);
    if (program === undefined) throw refusal(`-${role} needs a command`);
    const shipped = [...files].find(([, path]) => program.includes('/') && path === resolve(program));
    return [shipped?.[0] ?? program, ...args];
  }
  const mapper = command('mapper');
  return reducers === 0
    ? { mapper, reducers }
    : { mapper, combiner: command('combiner'), reducer: command('reducer'), reducers };
}

function lineFormats(
  options: Options,
  properties: Properties,
): Pick<StreamingConfig, 'mapInput' | 'mapOutput' | 'reduceInputSeparator' | 'reduceOutput' | 'outputSeparator'> {
  chooseClass('-io', options.io?.[0], ['text']);
  chooseClass('-outputformat', options.outputformat?.[0], ['TextOutputFormat']);
  const format = chooseClass('-inputformat', options.inputformat?.[0], ['TextInputFormat', 'KeyValueTextInputFormat']);
  const mapInput = {
    // Hadoop uses only the first byte of this one.
    separator: properties.separator('mapreduce.input.keyvaluelinerecordreader.key.value.separator')[0],
    keyFields: 1,
    joiner: properties.separator('stream.map.input.field.separator'),
  };
  const reduceKeyFields = ['stream.num.reduce.output.key.fields', 'stream.num.reduce.output.fields'].map((name) =>
    properties.integer(name, 1),
  );
  return {
    ...(format === 'KeyValueTextInputFormat' && { mapInput }),
    mapOutput: {
      separator: properties.separator('stream.map.output.field.separator'),
      keyFields: properties.integer('stream.num.map.output.key.fields', 1) ?? 1,
    },
    reduceInputSeparator: properties.separator('stream.reduce.input.field.separator'),
    reduceOutput: {
      separator: properties.separator('stream.reduce.output.field.separator'),
      keyFields: reduceKeyFields[0] ?? reduceKeyFields[1] ?? 1,
    },
    outputSeparator: properties.separator('mapreduce.output.textoutputformat.separator', { mayBeEmpty: true }),
  };
}

function keyFields(
  options: Options,
  properties: Properties,
  ignored: string[],
): Pick<StreamingConfig, 'partitionBy' | 'sortBy'> {
  const separator = properties.separator('mapreduce.map.output.key.field.separator');
  function fields(property: string, isUsed: boolean, needs: string): KeyFields | undefined {
    const ranges = parseKeyRanges(properties.text(property) ?? '');
    if (!ranges) throw properties.invalid(property, 'like -k1,1 -k2.3,2nr, with no ordering but n and r');
    if (!isUsed && ranges.length > 0) ignored.push(`${property} (as on Hadoop, it needs ${needs})`);
    return isUsed ? { separator, ranges } : undefined;
  }

  const leadingFields = properties.integer('num.key.fields.for.partition', 1);
  if (leadingFields !== undefined) properties.values.set(PARTITION_OPTIONS, `-k1,${leadingFields}`);
  const byFields = 'KeyFieldBasedPartitioner';
  const partitioner = chooseClass('-partitioner', options.partitioner?.[0], ['HashPartitioner', byFields]);
  const comparator = chooseClass(`-D ${COMPARATOR}`, properties.text(COMPARATOR), ['KeyFieldBasedComparator']);
  const sortBy = fields(SORT_OPTIONS, comparator !== undefined, COMPARATOR);
  return {
    partitionBy: fields(PARTITION_OPTIONS, partitioner === byFields, `-partitioner ${byFields}`),
    sortBy: sortBy?.ranges.length ? sortBy : undefined,
  };
}

function isGzipped(properties: Properties): boolean {
  const codec = properties.text(CODEC);
  if (!properties.flag('mapreduce.output.fileoutputformat.compress')) return false;
  chooseClass(`-D ${CODEC}`, codec, ['GzipCodec']);
  return true;
}

/** The short name of one of Hadoop's own classes, if it is among those supported. */
function chooseClass(option: string, given: string | undefined, supported: string[]): string | undefined {
  const name = given?.replace(/^org\.apache\.hadoop\.([a-z]+\.)+/, '');
  if (name === undefined || supported.includes(name)) return name;
  throw refusal(`${option} ${given} is not supported`, `It can be ${supported.join(' or ')}.`);
}
