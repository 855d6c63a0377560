import { desc, sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1993-10-01'), new Date('1994-01-01')];

export default query(({ customer, orders, lineitem, nation }) =>
  orders
    .filter((o) => o.o_orderdate >= from && o.o_orderdate < before)
    .join(
      lineitem.filter((l) => l.l_returnflag === 'R'),
      { on: { left: 'o_orderkey', right: 'l_orderkey' } },
    )
    .groupBy({ c_custkey: 'o_custkey' })
    .aggregate({ revenue: sum(revenue) })
    .join(customer, { on: 'c_custkey' })
    .join(nation, { on: { left: 'c_nationkey', right: 'n_nationkey' } })
    .select('c_custkey', 'c_name', 'revenue', 'c_acctbal', 'n_name', 'c_address', 'c_phone', 'c_comment')
    .sortBy(desc('revenue'))
    .limit(20),
);
