import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { endsCleanly } from '../support/leftovers.js';
import { folder, start } from '../support/mr.js';

/** Runs the command with a 256 KiB disk at `small`, which only it can see, and lists what is left there in `left`. */
const ON_A_SMALL_DISK = [
  ...['unshare', '--mount', 'sh', '-c'],
  'mount -t tmpfs -o size=256k tmpfs small || exit 99; "$@"; code=$?; find small -type f > left; exit $code',
  'sh',
];

const lines = Array.from({ length: 100_000 }, (_, index) => `line ${index}\n`).join('');

test.each([
  ['the output', '-o', ['in.txt', '-o', 'small']],
  ['scratch files', '--scratch', ['in.txt', '-o', 'out', '--scratch', 'small']],
  ['standard input', '--scratch', ['-', '-o', 'out', '--scratch', 'small']],
])('a disk too small for %s is named, with its machine and %s', async (_, flag, args) => {
  const cwd = folder({
    'in.txt': lines,
    'job.mjs': 'export default { map: (line, { emit }) => emit(line) };',
    'small/.keep': '',
  });
  const result = await endsCleanly(start(['run', 'job.mjs', ...args], { cwd, stdin: lines, under: ON_A_SMALL_DISK }));
  const message = `error: .*disk is full on ${hostname()}: no room for ${cwd}/small/.*point ${flag} at`;
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(new RegExp(message, 's')) });
  expect(readFileSync(join(cwd, 'left'), 'utf8')).toBe('');
  expect(existsSync(join(cwd, 'out')) ? readdirSync(join(cwd, 'out')) : []).toEqual([]);
});

async function coordinatorOnSmallDisk() {
  const cwd = folder({ 'in.txt': lines, 'small/.keep': '' });
  const args = ['coordinator', '--state', 'small', '--listen', '127.0.0.1:0'];
  const coordinator = start(args, { cwd, under: ON_A_SMALL_DISK });
  const [, address] = await coordinator.says(/listening on (\S+)/);
  const message = new RegExp(`disk is full on ${hostname()}: no room for ${cwd}/small/.*point --state at`, 's');
  const submit = (...flags: string[]) => start(['run', 'wc', 'in.txt', '--coordinator', address, ...flags], { cwd });
  return { coordinator, submit, stderr: expect.stringMatching(message) };
}

test('a client is told of a --state that has no room for its side file', async () => {
  const { submit, stderr } = await coordinatorOnSmallDisk();
  expect(await submit('--file', 'big=in.txt').exited).toMatchObject({ code: 2, stderr });
});

test('a coordinator whose journal has no room names --state, and stops', async () => {
  const { coordinator, submit, stderr } = await coordinatorOnSmallDisk();
  submit(...['a', 'b', 'c'].flatMap((name) => ['--param', `${name}=${'x'.repeat(100_000)}`]));
  expect(await coordinator.exited).toMatchObject({ code: 1, stderr });
});
