import { join } from 'node:path';
import { parseArguments, splitCommand } from '../../../services/streaming/arguments.js';
import { translate } from '../../../services/streaming/translate.js';
import { folder } from '../../support/mr.js';

const job = (...args) => translate(parseArguments(['-input', 'in', '-output', 'out', ...args]).options);

test.each([
  ['cut -f2', ['cut', '-f2']],
  [`  awk  '{ print $1 "x" }' `, ['awk', '{ print $1 "x" }']],
  [`sh -c "a | b 'c'"`, ['sh', '-c', "a | b 'c'"]],
  [`cut -d' ' a"b"c '' \\n`, ['cut', '-d', ' ', 'a', 'b', 'c', '\\n']],
])('the command %s is split as Hadoop splits it', (command, words) => {
  expect(splitCommand(command)).toEqual(words);
});

test('the defaults are one reducer and no commands', () => {
  const { config, ignored, stallMs } = job();
  expect(config).toMatchObject({ mapper: undefined, reducer: undefined, reducers: 1, gzip: false });
  expect({ ignored, stallMs }).toEqual({ ignored: [], stallMs: 600_000 });
});

test.each([
  [['-D', 'mapreduce.job.reduces=3'], 3],
  [['-Dmapred.reduce.tasks=4'], 4],
  [['-jobconf', 'mapred.reduce.tasks=5'], 5],
  [['-numReduceTasks', '2', '-D', 'mapreduce.job.reduces=3'], 2],
  [['-numReduceTasks', '2', '-reducer', 'NONE'], 0],
])('%j gives %d reducers', (args, reducers) => {
  expect(job(...args).config.reducers).toBe(reducers);
});

test('inputs may be repeated, listed, or spelled as Hadoop URLs', () => {
  const { inputs } = job('-input', 'a,b{1,2}', 'c', '--input=file:///d', '-input', 's3a://bucket/e');
  expect(inputs).toEqual(['in', 'a', 'b{1,2}', 'c', '/d', 's3://bucket/e']);
});

test.each([
  ['file:///', ['/in', 's3://other/in'], '/out'],
  ['s3a://bucket/', ['s3://bucket/in', 's3://other/in'], 's3://bucket/out'],
])('fs.defaultFS=%s says where paths with no scheme lie', (defaultFs, inputs, output) => {
  const args = ['-D', `fs.defaultFS=${defaultFs}`, '-input', '/in,s3a://other/in', '-output', '/out'];
  expect(translate(parseArguments(args).options)).toMatchObject({ inputs, output, ignored: [] });
});

test("Millrace's own flags are left for mr run's parser", () => {
  const { rest } = parseArguments(['--slots', '2', '-mapper', 'cat', '--json', '--memory=64MiB', '-verbose']);
  expect(rest).toEqual(['--slots', '2', '--json', '--memory=64MiB']);
});

test('shipped files keep their names, may be renamed, and stand in for a local program', () => {
  const dir = folder({ 'bin/map.py': '', 'lib/a/b.py': '', 'words.txt': '' });
  const [map, lib, words] = ['bin/map.py', 'lib', 'words.txt'].map((name) => join(dir, name));
  const { files, config } = job('-file', map, '-files', `${lib},${words}#__proto__`, '-mapper', `${map} -v`);
  expect([...files]).toEqual([
    ['map.py', map],
    ['lib/a/b.py', join(lib, 'a/b.py')],
    ['__proto__', words],
  ]);
  expect(config.mapper).toEqual(['map.py', '-v']);
  expect(() => job('-files', `${map},${words}#map.py`)).toThrow('two files to ship are both named map.py');
  expect(() => job('-files', `${map}#../up`)).toThrow('must end in a plain file name');
});

test('tuning is listed as ignored, and properties of the job reach the environment', () => {
  const tuning = ['mapreduce.map.memory.mb', 'mapreduce.job.queuename', 'mapred.map.tasks', 'fs.s3a.threads.max'];
  const settings = [...tuning, 'my.own-setting'].flatMap((name) => ['-D', `${name}=a=b`]);
  const { ignored, config } = job(...settings, '-D', 'stream.map.input=text', '-verbose');
  expect(ignored).toEqual(['-verbose', ...tuning]);
  expect(config.environment).toContainEqual(['my_own_setting', 'a=b']);
});

test('key options without their class do nothing, as on Hadoop, and that is said', () => {
  const { config, ignored } = job('-D', 'mapreduce.partition.keycomparator.options=-k2,2nr');
  expect(config.sortBy).toBeUndefined();
  expect(ignored).toEqual([expect.stringContaining('needs mapreduce.job.output.key.comparator.class')]);
});

test.each([
  ['-archives a.jar', '-archives is not supported'],
  ['-libjars a.jar', '-libjars is not supported'],
  ['-inputreader StreamXmlRecord', '-inputreader is not supported'],
  ['-lazyOutput', '-lazyOutput is not supported'],
  ['-io typedbytes', '-io typedbytes is not supported'],
  ['-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat', 'NLineInputFormat is not supported'],
  ['-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat', 'SequenceFileOutputFormat is not supported'],
  ['-partitioner com.example.HashPartitioner', 'com.example.HashPartitioner is not supported'],
  ['-mapper com.example.MyMapper', 'com.example.MyMapper is not supported'],
  ['-reducer aggregate', '-reducer aggregate is not supported'],
  ['-input hdfs://namenode/logs', 'hdfs:// cannot be reached'],
  ['-D fs.s3a.endpoint=http://127.0.0.1:9000', 'fs.s3a.endpoint is not supported'],
  ['-D fs.s3a.encryption.algorithm=SSE-KMS', 'fs.s3a.encryption.algorithm is not supported'],
  ['-D fs.s3a.server-side-encryption.key=k', 'server-side-encryption.key is not supported'],
  ['-D fs.s3a.bucket.logs.access.key=k', 'access.key is not supported'],
  ['-D fs.s3a.connection.ssl.enabled=true', 'ssl.enabled is not supported'],
  ['-D fs.permissions.umask-mode=077', 'umask-mode is not supported'],
  ['-D hadoop.security.credential.provider.path=x', 'provider.path is not supported'],
  ['-D fs.default.name=hdfs://namenode', 'with -D fs.defaultFS it lies on hdfs://namenode, which cannot be reached'],
  ['-D fs.defaultFS=s3a://bucket', "below the Hadoop user's home"],
  ['-D textinputformat.record.delimiter=;', 'textinputformat.record.delimiter is not supported'],
  ['-D mapreduce.job.output.group.comparator.class=X', 'group.comparator.class is not supported'],
  ['-D mapreduce.map.failures.maxpercent=5', 'maxpercent is not supported'],
  ['-D stream.map.output=rawbytes', 'stream.map.output is not supported'],
  ['-D mapred.output.compress=true -D mapred.output.compression.codec=BZip2Codec', 'BZip2Codec is not supported'],
  ['-D mapred.output.compress=yes', 'must be true or false'],
  ['-D mapreduce.partition.keycomparator.options=-k2,2g', 'no ordering but n and r'],
  ['-D stream.num.map.output.key.fields=0', 'from 1 up'],
  ['-D stream.map.output.field.separator=', 'some text'],
  ['-D name', 'must be NAME=VALUE'],
  ['-numReduceTasks two', 'must be a whole number'],
  ['-numReduceTasks 99999', 'from 0 to 10000'],
  ['-mapper python map.py', 'unexpected map.py after -mapper'],
  ['-mapper', '-mapper needs a value'],
  ['-output again', '-output is given twice'],
  ['-file missing.py', 'missing.py does not exist'],
  ['-constructor x', '-constructor is not an option'],
])('%s is refused', (args, message) => {
  expect(() => job(...args.split(' '))).toThrow(message);
});
