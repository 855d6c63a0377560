import { toByteString } from './config.js';
import { refusal, splitAssignment } from './arguments.js';
import { currentName } from './property-names.js';

/** Properties outside these namespaces are the job's own. They only reach the commands' environment. */
const HADOOP_PROPERTY = /^(mapred|mapreduce|stream|textinputformat|yarn|dfs|fs|io|ipc|hadoop|tez)\./;

/** Properties that say how Hadoop uses its cluster, and not what the job computes. */
const TUNING = [
  /^(yarn|dfs|io|ipc|hadoop|tez)\./,
  /^fs\.(trash\.|automatic\.close|local\.block\.size|\w+\.impl\.disable\.cache)/,
  /^fs\.s3[an]?\.(attempts|block|buffer|committer|executor|fast|max|multipart|paging|prefetch|readahead|retry|socket|threads)\b/,
  /^fs\.s3a\.(impl|connection\.(?!ssl).*|experimental\.input\.fadvise|multiobjectdelete\.enable|list\.version)$/,
  /^mapreduce\.(am|client|cluster|framework|jobhistory|jobtracker|shuffle|tasktracker)\./,
  /^mapreduce\.job\.(acl|cache\.limit|counters|end-notification|hdfs-servers|jvm|max|node-label|running|speculative)/,
  /^mapreduce\.job\.(maps|priority|queuename|tags|ubertask\..*|user\..*|reduce\.slowstart\..*|reducer\..*|split\..*)$/,
  /^mapreduce\.(map|reduce)\.(cpu|java|log|memory|merge|resource|shuffle|sort|input\.buffer|output\.compress)\b/,
  /^mapreduce\.task\.(io\.sort|profile|userlog|files\.preserve|tmp)\b/,
  /^mapreduce\.input\.fileinputformat\.(split|list-status)\./,
  /^mapreduce\.(fileoutputcommitter\.(algorithm|cleanup)|output\.fileoutputformat\.compress\.type)/,
  /^mapred\.(child\.(java|ulimit|tmp)|job\.(priority|queue|reuse|tracker|map|reduce|shuffle)|fairscheduler)\b/,
  /^mapred\.((local|system|temp)\.dir|map\.tasks|max\.split\.size|(map|reduce)\.child\.java\.opts)$/,
  /^mapred\.(compress\.map\.output|map\.output\.compression|output\.compression\.type|reduce\.(slowstart|parallel))/,
  /^stream\.(tmpdir|jobconf\.truncate\.limit|joindelay\.milli)$/,
];

/** These look like tuning, but say who may read the data, or where credentials come from. */
const PROTECTIVE = /^(hadoop\.security\.credential\.|mapreduce\.shuffle\.ssl\.enabled$)/;

const S3_HINT =
  'S3 is set up on each machine, by AWS_ENDPOINT_URL, AWS_REGION and the usual AWS credentials. ' +
  "Files are encrypted as the bucket's default encryption says.";

/** What happens here in any case. Any other value is refused. */
const FIXED = new Map([
  ['mapreduce.input.fileinputformat.input.dir.recursive', 'true'],
  ['mapreduce.shuffle.ssl.enabled', 'false'],
  ['stream.map.input', 'text'],
  ['stream.map.output', 'text'],
  ['stream.reduce.input', 'text'],
  ['stream.reduce.output', 'text'],
  ['mapreduce.map.output.key.class', 'org.apache.hadoop.io.Text'],
  ['mapreduce.map.output.value.class', 'org.apache.hadoop.io.Text'],
  ['mapreduce.map.failures.maxpercent', '0'],
  ['mapreduce.reduce.failures.maxpercent', '0'],
  ['mapreduce.fileoutputcommitter.marksuccessfuljobs', 'true'],
]);

/** The job's `-D` settings. It remembers which were read, so that none is dropped in silence. */
export class Properties {
  readonly values = new Map<string, string>();
  private readonly read = new Set<string>();

  constructor(assignments: string[]) {
    for (const assignment of assignments) {
      const [name, value] = splitAssignment('-D', assignment);
      this.values.set(currentName(name), value);
    }
  }

  text(name: string): string | undefined {
    this.read.add(name);
    return this.values.get(name);
  }

  separator(name: string, { mayBeEmpty = false } = {}): string {
    const value = this.text(name) ?? '\t';
    if ((value === '' && !mayBeEmpty) || /[\r\n]/.test(value)) throw this.invalid(name, 'some text within a line');
    return toByteString(value);
  }

  integer(name: string, min: number, max = Infinity): number | undefined {
    const value = this.text(name)?.trim();
    if (value === undefined) return undefined;
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw this.invalid(name, `a whole number from ${min} ${max === Infinity ? 'up' : `to ${max}`}`);
  }

  flag(name: string): boolean | undefined {
    const value = this.text(name)?.trim().toLowerCase();
    if (value === undefined) return undefined;
    if (value !== 'true' && value !== 'false') throw this.invalid(name, 'true or false');
    return value === 'true';
  }

  invalid(name: string, expected: string): Error {
    return refusal(`-D ${name}=${this.values.get(name)} is not supported: it must be ${expected}`);
  }

  /** The tuning properties among those that were not read. Any other of Hadoop's is refused. */
  ignored(): string[] {
    const unread = [...this.values]
      .filter(([name]) => HADOOP_PROPERTY.test(name) && !this.read.has(name))
      .filter(([name, value]) => FIXED.get(name)?.toLowerCase() !== value.trim().toLowerCase())
      .map(([name]) => name);
    const unsupported = unread.filter((name) => PROTECTIVE.test(name) || !TUNING.some((pattern) => pattern.test(name)));
    if (unsupported.length > 0) {
      const hint = unsupported.some((name) => name.startsWith('fs.s3')) ? S3_HINT : '';
      throw refusal(`-D ${unsupported.join(', ')} is not supported, and ignoring it could change the result`, hint);
    }
    return unread;
  }
}
