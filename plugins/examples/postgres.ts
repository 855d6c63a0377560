// Reads a Postgres table in parallel, and adds rows to another exactly once, whatever crashes.
//
//   CREATE TABLE orders (id bigint PRIMARY KEY, customer text NOT NULL, cents integer NOT NULL);
//   CREATE TABLE totals (customer text, orders integer, cents bigint);
//   CREATE TABLE totals_staged (job text, token uuid, LIKE totals);
//
// The connection comes from PGHOST, PGUSER and their like, in the environment of each process.
import { randomUUID } from 'node:crypto';
import { count, source, sum } from 'millrace';
import pg from 'pg';

const SPLITS = 16;
const BATCH_ROWS = 5000;

interface Order {
  id: string;
  customer: string;
  cents: number;
}

const pool = new pg.Pool({ max: 1, allowExitOnIdle: true });

const orders = source({
  async splits() {
    const { rows } = await pool.query<{ after: string; upTo: string }>(
      `SELECT min(id) - 1 AS after, max(id) AS "upTo"
       FROM (SELECT id, ntile($1) OVER (ORDER BY id) AS part FROM orders) parts GROUP BY part ORDER BY part`,
      [SPLITS],
    );
    return rows;
  },
  // In the order of the key, so that a task which runs again gives the same rows.
  async *read({ after, upTo }) {
    const page = 'SELECT * FROM orders WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3';
    for (let last: string | undefined = after; last !== undefined;) {
      const { rows }: { rows: Order[] } = await pool.query<Order>(page, [last, upTo, BATCH_ROWS]);
      yield* rows;
      last = rows.at(-1)?.id;
    }
  },
});

export default orders
  .groupBy('customer')
  .aggregate({ orders: count(), cents: sum('cents') })
  .write.to({
    async write(rows, { task }) {
      const token = randomUUID();
      const insert = 'INSERT INTO totals_staged SELECT $1, $2, * FROM json_populate_recordset(NULL::totals, $3)';
      const batch: unknown[] = [];
      const send = (): Promise<unknown> => pool.query(insert, [task.job, token, JSON.stringify(batch.splice(0))]);
      for (const row of rows) if (batch.push(row) === BATCH_ROWS) await send();
      await send();
      return token;
    },
    // One statement moves the accepted rows and drops the others, so a second call finds nothing to do.
    commit: (tokens, { task }) =>
      pool.query(
        `WITH staged AS (DELETE FROM totals_staged WHERE job = $1 RETURNING *)
         INSERT INTO totals SELECT customer, orders, cents FROM staged WHERE token = ANY($2)`,
        [task.job, tokens],
      ),
    abort: ({ task }) => pool.query('DELETE FROM totals_staged WHERE job = $1', [task.job]),
  });
