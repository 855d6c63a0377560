// The cookbook's Postgres pipeline, through crashes. Locks in the database hold its tasks where a test wants them.
import { join } from 'node:path';
import { folder, mr, ROOT, until } from '../support/mr.js';
import { startPostgres } from '../support/postgres.js';
import { standingCluster } from '../support/standing-cluster.js';

const RUN = ['run', join(ROOT, 'plugins/examples/postgres.ts'), '-r', '3', '-o', 'out'];
let postgres;
const query = async (sql) => (await postgres.pool.query(sql)).rows;

beforeAll(async () => {
  postgres = await startPostgres();
  await query(`
    CREATE TABLE orders AS SELECT n * 3::bigint AS id, 'c' || n % 20000 AS customer, n % 977 AS cents FROM generate_series(1, 100000) n;
    ALTER TABLE orders ADD PRIMARY KEY (id);`);
});
afterAll(() => postgres.stop());
beforeEach(() =>
  query(`
    DROP TABLE IF EXISTS totals, totals_staged;
    CREATE TABLE totals (customer text, orders integer, cents bigint);
    CREATE TABLE totals_staged (job text, token uuid, LIKE totals);`),
);

/** Holds every statement that writes to the table, until `release`. */
async function lock(table) {
  const holder = await postgres.pool.connect();
  await holder.query(`BEGIN; LOCK ${table} IN SHARE MODE`);
  return {
    waitedFor: (count = 1) =>
      until(async () => (await query('SELECT 1 FROM pg_locks WHERE NOT granted')).length >= count),
    release: () => holder.query('COMMIT').finally(() => holder.release()),
  };
}

async function expectExactTotals() {
  const wanted = await query(
    'SELECT customer, count(*)::int AS orders, sum(cents) AS cents FROM orders GROUP BY 1 ORDER BY 1',
  );
  expect(wanted).toHaveLength(20_000);
  expect(await query('SELECT * FROM totals ORDER BY 1')).toEqual(wanted);
  expect(await query('SELECT * FROM totals_staged LIMIT 1')).toEqual([]);
}

test('a worker is killed as it writes, and then the coordinator and a worker as the rows are committed', async () => {
  const cluster = await standingCluster({}, { env: postgres.env });
  const [staging, target] = [await lock('totals_staged'), await lock('totals')];
  const first = cluster.addWorker(2);
  const job = cluster.start(...RUN);
  await staging.waitedFor(2);
  first.kill('SIGKILL');
  // The server still runs the dead worker's statements, whose rows must never arrive.
  await staging.release();
  await until(async () => (await query('SELECT 1 FROM totals_staged LIMIT 1')).length > 0);

  const second = cluster.addWorker(2);
  await target.waitedFor();
  second.kill('SIGKILL');
  await cluster.restartCoordinator();
  await target.release();
  cluster.addWorker(1);
  expect(await job.exited).toMatchObject({ code: 0 });
  await expectExactTotals();
});

test('a job that fails leaves nothing, and the same command then writes each row once', async () => {
  await query(`ALTER TABLE totals_staged ADD CONSTRAINT picky CHECK (customer <> 'c9999')`);
  const [cwd, env] = [folder(), postgres.env];
  const failed = await mr([...RUN, '--max-attempts', '2'], { cwd, env });
  expect(failed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/write failed in write.to at .*postgres.ts:\d+[^]*picky/),
  });
  expect(await query('SELECT customer FROM totals UNION SELECT customer FROM totals_staged')).toEqual([]);

  await query('ALTER TABLE totals_staged DROP CONSTRAINT picky');
  expect(await mr(RUN, { cwd, env })).toMatchObject({ code: 0 });
  await expectExactTotals();
});

test('--sample prints rows, and writes none', async () => {
  const { stdout } = await mr([...RUN.slice(0, 2), '--sample', '2'], { cwd: folder(), env: postgres.env });
  expect(stdout).toBe('{"customer":"c1","orders":1,"cents":1}\n{"customer":"c2","orders":1,"cents":2}\n');
  expect(await query('SELECT customer FROM totals UNION SELECT customer FROM totals_staged')).toEqual([]);
});
