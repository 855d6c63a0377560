// Checks a spec that arrived over the network. Load it late: zod is slow to import.
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { errorMessage } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import { SPEC_VERSION, type JobSpec } from '../lib/job/spec.js';
import { graphProblem } from '../plan/check-graph.js';
import { invalid, isPlainName } from './requests.js';

const count = z.int().nonnegative();
const positive = z.int().positive();
const reducers = count.max(LIMITS.reducers).optional();
const location = z
  .string()
  .refine(
    (text) => (isAbsolute(text) || /^s3:\/\/./.test(text)) && !text.includes('\0'),
    'must be an absolute path or an s3:// URL',
  );
const shipped = z.object({
  digest: z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in hex'),
  fileName: z.string().refine(isPlainName, 'must be a file name'),
});

/** Not z.record, which passes over a member named `__proto__`. */
const byName = (member: z.ZodType): z.ZodType =>
  z
    .custom<object>(
      (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
      'must be an object',
    )
    .transform((members) => new Map<unknown, unknown>(Object.entries(members)))
    .pipe(z.map(z.unknown(), member));

const source = z.object({
  name: z.string(),
  from: z.union([z.string(), count]).optional(),
  splittable: z.boolean(),
  fedBack: z.boolean(),
});

const step = z.object({
  name: z.string(),
  sources: z.array(source).min(1),
  reducers,
  needsReducers: z.string().optional(),
  partition: z.enum(['hash', 'range', 'custom']),
  backups: z.boolean(),
  filePerTask: z.boolean(),
  repeat: z.object({ while: z.string(), max: positive.max(LIMITS.rounds) }).optional(),
});

const rounds = z.undefined().optional();
const edge = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('input'), name: z.string(), input: z.string(), splittable: z.boolean(), rounds }),
  z.object({ kind: z.literal('stored'), name: z.string(), from: count, splittable: z.boolean(), rounds }),
  z.object({ kind: z.enum(['shuffle', 'broadcast', 'fused', 'after']), from: count }),
]);
const checkpoint = z.object({ name: z.string(), key: z.string() });

const node = z.object({
  name: z.string(),
  reads: z.array(edge),
  writes: z.enum(['fused', 'shuffle', 'rows', 'result', 'nothing']),
  when: z.array(z.object({ of: z.array(count), maxBytes: z.number(), fits: z.boolean() })).optional(),
  operators: z.array(z.object({ id: count, name: z.string(), at: z.string() })).optional(),
  partition: z.enum(['hash', 'range', 'custom']).optional(),
  reducers: positive.max(LIMITS.reducers).optional(),
  checkpoint: checkpoint.optional(),
});

const graph = z.object({
  nodes: z.array(node).min(1).max(LIMITS.nodes),
  outputs: z.array(z.object({ folder: z.string(), from: z.array(count) })),
});

/** The split of a `source` has no location. */
const inputFile = z.object({
  path: z.string(),
  location: z.union([location, z.literal('')]),
  bytes: count,
  version: z.string(),
  detail: z.string().optional(),
});

const schema = z.object({
  version: z.literal(
    [1, SPEC_VERSION],
    `must be at most ${SPEC_VERSION}: the client and the coordinator are of different releases`,
  ),
  name: z.string().max(1000),
  origin: z.string().max(64).optional(),
  plugin: shipped,
  // A plugin that ends in a repeating step is given one more.
  shape: z.object({
    inputs: z.array(z.string()),
    steps: z.array(step).max(LIMITS.steps + 1),
    graph: graph.optional(),
    checkpoints: z.array(checkpoint).optional(),
  }),
  inputs: byName(z.array(inputFile).max(LIMITS.inputFiles)),
  files: byName(shipped),
  params: byName(z.string()),
  output: z.object({
    location,
    overwrite: z.boolean(),
    overwritePartitions: z.literal(true).optional(),
    layout: z.enum(['millrace', 'hadoop']),
  }),
  settings: z.object({
    reducers,
    splitBytes: positive.optional(),
    memoryBytes: z.int().min(LIMITS.minMemoryBytes).max(LIMITS.maxMemoryBytes),
    maxAttempts: positive,
    maxBadRecords: count,
    stallMs: z.number().positive(),
    sampleRecords: count.optional(),
    cache: location.optional(),
    read: z.object({ encoding: z.string().optional(), delimiter: z.string().optional(), skipRows: count.optional() }),
  }),
});

export function parseSpec(json: string): JobSpec {
  let spec: JobSpec;
  try {
    spec = JSON.parse(json) as JobSpec;
  } catch (error) {
    throw invalid(`spec_json is not JSON: ${errorMessage(error)}`);
  }
  const issue = schema.safeParse(spec).error?.issues[0];
  if (issue) throw invalid(`${['spec', ...issue.path].join('.')}: ${issue.message}`);

  const { steps, graph } = spec.shape!;
  if ((graph === undefined) === (steps.length === 0)) throw invalid('spec.shape: must have either steps or a graph');
  const problem = graph && graphProblem(graph, Object.keys(spec.inputs));
  if (problem !== undefined) throw invalid(`spec.shape.graph: ${problem}`);
  for (const [index, { name, sources }] of steps.entries()) {
    for (const { from } of sources) {
      const exists = typeof from === 'string' ? Object.hasOwn(spec.inputs, from) : from === undefined || from < index;
      if (!exists) throw invalid(`step "${name}" reads ${JSON.stringify(from)}, which is no input or earlier step`);
    }
  }
  if (steps.at(-1)?.repeat) throw invalid('the last step of a spec cannot repeat');
  return spec;
}
