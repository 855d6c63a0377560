/** Hadoop 1's names, which Hadoop still takes and still exports, each with the name that replaced it. */
const RENAMED = new Map([
  ['fs.default.name', 'fs.defaultFS'],
  ['mapred.input.dir.recursive', 'mapreduce.input.fileinputformat.input.dir.recursive'],
  ['map.input.file', 'mapreduce.map.input.file'],
  ['map.output.key.field.separator', 'mapreduce.map.output.key.field.separator'],
  ['key.value.separator.in.input.line', 'mapreduce.input.keyvaluelinerecordreader.key.value.separator'],
  ['mapred.job.id', 'mapreduce.job.id'],
  ['mapred.job.name', 'mapreduce.job.name'],
  ['mapred.map.max.attempts', 'mapreduce.map.maxattempts'],
  ['mapred.map.tasks.speculative.execution', 'mapreduce.map.speculative'],
  ['mapred.output.compress', 'mapreduce.output.fileoutputformat.compress'],
  ['mapred.output.compression.codec', 'mapreduce.output.fileoutputformat.compress.codec'],
  ['mapred.output.key.comparator.class', 'mapreduce.job.output.key.comparator.class'],
  ['mapred.reduce.max.attempts', 'mapreduce.reduce.maxattempts'],
  ['mapred.reduce.tasks', 'mapreduce.job.reduces'],
  ['mapred.reduce.tasks.speculative.execution', 'mapreduce.reduce.speculative'],
  ['mapred.min.split.size', 'mapreduce.input.fileinputformat.split.minsize'],
  ['mapred.task.id', 'mapreduce.task.attempt.id'],
  ['mapred.task.is.map', 'mapreduce.task.ismap'],
  ['mapred.task.partition', 'mapreduce.task.partition'],
  ['mapred.task.timeout', 'mapreduce.task.timeout'],
  ['mapred.text.key.comparator.options', 'mapreduce.partition.keycomparator.options'],
  ['mapred.text.key.partitioner.options', 'mapreduce.partition.keypartitioner.options'],
  ['mapred.textoutputformat.separator', 'mapreduce.output.textoutputformat.separator'],
  ['mapred.tip.id', 'mapreduce.task.id'],
]);

export function currentName(name: string): string {
  return RENAMED.get(name) ?? name;
}

/** Each property as environment variables, under its old name too. */
export function toEnvironment(properties: Iterable<[string, string]>): [string, string][] {
  return [...properties].flatMap(([name, value]) => {
    const oldNames = [...RENAMED.keys()].filter((old) => RENAMED.get(old) === name);
    return [name, ...oldNames].map((each): [string, string] => [each.replace(/[^A-Za-z0-9]/g, '_'), value]);
  });
}
