// The plugin that runs a Streaming job. `mr streaming` ships its bundle with `streamingConfig` declared above it.
import type { Context } from '../lib/job/context.js';
import { MillraceError } from '../lib/job/failure.js';
import type { StreamingConfig } from './config.js';
import { byteOrder, fieldOrder, type LineOrder } from './line-order.js';
import { mapTask, reduceTask, type Stage } from './tasks.js';
import { Workspace } from './workspace.js';

declare const streamingConfig: StreamingConfig;

/** Hadoop would decompress these. Read as they are, they would pass for lines of bytes. */
const OTHER_CODECS = /\.(bz2|deflate|lz4|lzo|lzo_deflate|snappy|zst)$/;

type Running = { state: Stage; file: string };

function streamingJob<Value>(config: StreamingConfig, orderFor: (joiner: string) => LineOrder<Value>): object {
  const order = orderFor(config.reducer ? config.reduceInputSeparator : config.outputSeparator);
  const shuffle = {
    combine: order.combine,
    partition: order.partition,
    reduce: (sortKey: string, values: Iterable<Value>, { state }: Running) =>
      order.toLines(sortKey, values, state.write),
  };
  return {
    input: { format: 'blocks', encoding: 'bytes', dropMark: true },
    output: { format: 'bytes', ...(config.gzip && { compression: 'gzip' }) },
    filePerTask: true,
    reducers: config.reducers,
    backups: config.backups,
    setup: (context: Context) =>
      (context.stage === 'map' ? mapTask : reduceTask)<Value>({
        config,
        order,
        combinerOrder: orderFor(config.reduceInputSeparator),
        workspace: new Workspace(config, context),
        emit: context.emit,
        output: (lines) => context.write(Buffer.from(lines, 'latin1')),
      }),
    map(block: Buffer, { state, file }: Running) {
      if (OTHER_CODECS.test(file)) {
        throw new MillraceError('bad-record', `${file} has a compression that is not supported`, {
          hint: 'Decompress it, or use gzip.',
        });
      }
      return state.write(block.toString('latin1'));
    },
    ...(config.reducers > 0 && shuffle),
    teardown: ({ state }: Running) => state.end(),
  };
}

const { sortBy } = streamingConfig;

export default sortBy
  ? streamingJob(streamingConfig, (joiner) => fieldOrder(streamingConfig, sortBy, joiner))
  : streamingJob(streamingConfig, (joiner) => byteOrder(streamingConfig, joiner));
