// The programs that write our tests' inputs, and judge our output.
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';

const CAPTURE = { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 28 } as const;

export function duckdb(cwd: string, sql: string) {
  const printed = execFileSync('duckdb', ['-json', '-c', sql], { cwd, ...CAPTURE }).trim();
  // It prints a broken array for a result with no rows.
  return printed === '' || printed === '[{]' ? [] : JSON.parse(printed);
}

/** Gives what the program prints, as JSON. The Python that came with Spark has pyarrow too. */
export function python(cwd: string, program: string, ...args: string[]) {
  const path = join(dirname(String(execFileSync('which', ['spark-submit']))), 'python3');
  const env = { ...process.env, PYSPARK_PYTHON: path, SPARK_LOCAL_IP: '127.0.0.1', TZ: 'UTC', LC_ALL: 'C.UTF-8' };
  return JSON.parse(execFileSync(path, ['-c', program, ...args], { cwd, env, ...CAPTURE }) || 'null');
}
