// Each day's traffic for each plan, from logs in folders such as logs/date=2025-03-09/. Run the same command every
// night: it reads only the files that are new or changed, and leaves the other days' results as they are.
//   mr run nightly.ts --input logs=logs --input accounts=accounts.csv -o report --incremental
import { count, countDistinct, input, read, sum } from 'millrace';

interface Request {
  date: string;
  account: string;
  status: number;
  bytes: number;
}

const accounts = read.csv<{ account: string; plan: string }>(input('accounts'));

export default read
  .jsonl<Request>(input('logs'))
  .join(accounts, { on: 'account', how: 'left' })
  .groupBy('date', 'plan')
  .aggregate({
    requests: count(),
    failures: count().where((request) => request.status >= 500),
    bytes: sum('bytes'),
    accounts: countDistinct('account'),
  })
  .write.csv({ partitionBy: 'date', files: 1 });
