// One job of fixtures/ledger.mjs on a real coordinator, with workers that a test can hold, freeze and kill.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stubless } from './grpc.js';
import { folder, freeAddress, resultLines, ROOT, start, summaryOf, until } from './mr.js';

export const LEDGER = join(ROOT, 'test/fixtures/ledger.mjs');

export const range = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index);

export const filesIn = (path: string) => readdirSync(path, { recursive: true, encoding: 'utf8' });

/** The ids count from 1, through files of one map task each. */
export function ledgerInputs(maps: number, idsPerMap: number) {
  const inputOf = (map: number) => range(idsPerMap, map * idsPerMap + 1).join('\n') + '\n';
  return Object.fromEntries(range(maps).map((map) => [`in/${1000 + map}.txt`, inputOf(map)]));
}

export function exactLines(ids: number[]) {
  const keys = [...new Set(ids.map((id) => id % 23))];
  return keys.map((key) => `${key} ${ids.filter((id) => id % 23 === key).join()}`).sort();
}

export async function ledgerJob({
  maps = 2,
  idsPerMap = 5,
  reducers = 2,
  flags = [],
  listen = '',
  under = [],
  env = {},
  ca = undefined,
} = {}) {
  const ids = range(maps * idsPerMap, 1);
  const cwd = folder(ledgerInputs(maps, idsPerMap));
  const [signs, output, address] = [folder(), join(cwd, 'out'), listen || (await freeAddress())];
  const call = stubless(address, { token: env.MR_TOKEN, ca });
  const planning = ['--plugin', LEDGER, '-r', String(reducers), '--split-size', '4KiB'];
  const args = ['coordinator', 'in', '-o', 'out', '--listen', address, '--stay', ...planning, ...flags];
  let workersStarted = 0;

  const job = {
    address,
    output,
    ids,
    call,
    coordinator: start(args, { cwd, env, under }),
    restartCoordinator() {
      job.coordinator = start(args, { cwd, env, under });
    },

    openGate: () => writeFileSync(join(signs, 'gate is open'), ''),

    addWorker(steering = {}, { slots = 1, scratch = folder(), under = [], flags = [], coordinator = address } = {}) {
      const name = `worker ${++workersStarted}`;
      const args = ['worker', '--coordinator', coordinator, '--slots', String(slots), '--scratch', scratch, ...flags];
      const worker = start(args, { cwd, under, env: { ...env, SIGNS: signs, WORKER: name, ...steering } });
      return {
        ...worker,
        scratch,
        id: async () => (await worker.says(/worker (\S+) at/))[1],
        address: async () => (await worker.says(/worker \S+ at (\S+)/))[1],
        segments: () => filesIn(scratch).filter((path) => path.endsWith('.segment')),
        waits: () => job.until(() => existsSync(join(signs, `${name} waits`))),
        letGo: () => writeFileSync(join(signs, `${name} may go`), ''),
        async dieWithDisk() {
          worker.kill('SIGKILL');
          await worker.exited;
          rmSync(scratch, { recursive: true, maxRetries: 5 });
        },
      };
    },

    until: (check) =>
      until(
        () => Promise.resolve().then(check).catch(ignoreAbsence),
        () => `${check}\n${job.coordinator.output.stderr}`,
      ),
    state: async () => (await call('JobService/GetJob')).job,
    tasks: async () => (await call('JobService/ListTasks')).tasks,
    /** Of every attempt of every task: the failure's code, if it has one. */
    failureCodes: async () =>
      (await job.tasks()).flatMap(({ history }) => history.flatMap(({ failure }) => failure?.code || [])),

    async succeeds() {
      const { state, failure } = await job.until(async () => {
        const now = await job.state();
        return now.endedAtMs > 0 && !/RUNNING|PUBLISHING/.test(now.state) && now;
      });
      expect({ state, failure: state === 'JOB_STATE_SUCCEEDED' || failure }).toEqual({
        state: 'JOB_STATE_SUCCEEDED',
        failure: true,
      });
    },
    async endsExact() {
      await job.succeeds();
      const lines = exactLines(ids);
      expect(resultLines(output).sort()).toEqual(lines);
      expect(summaryOf(output).counters).toEqual({ records: ids.length, keys: lines.length });
    },
  };
  return job;
}

/** The coordinator may not be listening yet, and a worker's files come and go. */
function ignoreAbsence(error) {
  if (!['UNAVAILABLE', 'CANCELLED'].includes(error.status) && error.code !== 'ENOENT') throw error;
}
