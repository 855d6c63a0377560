import { desc, sum } from 'millrace';
import { query, revenue } from './tables.js';

const day = new Date('1995-03-15');

export default query(({ customer, orders, lineitem }) =>
  customer
    .filter((c) => c.c_mktsegment === 'BUILDING')
    .join(
      orders.filter((o) => o.o_orderdate < day),
      { on: { left: 'c_custkey', right: 'o_custkey' } },
    )
    .join(
      lineitem.filter((l) => l.l_shipdate > day),
      { on: { left: 'o_orderkey', right: 'l_orderkey' } },
    )
    .groupBy('l_orderkey', 'o_orderdate', 'o_shippriority')
    .aggregate({ revenue: sum(revenue) })
    .select('l_orderkey', 'revenue', 'o_orderdate', 'o_shippriority')
    .sortBy(desc('revenue'), 'o_orderdate')
    .limit(10),
);
