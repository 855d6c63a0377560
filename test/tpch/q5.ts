import { desc, sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1994-01-01'), new Date('1995-01-01')];

export default query(({ customer, orders, lineitem, supplier, nation, region }) =>
  region
    .filter((r) => r.r_name === 'ASIA')
    .join(nation, { on: { left: 'r_regionkey', right: 'n_regionkey' } })
    .join(customer, { on: { left: 'n_nationkey', right: 'c_nationkey' } })
    .join(
      orders.filter((o) => o.o_orderdate >= from && o.o_orderdate < before),
      { on: { left: 'c_custkey', right: 'o_custkey' } },
    )
    .join(lineitem, { on: { left: 'o_orderkey', right: 'l_orderkey' } })
    .join(supplier, { on: { left: ['l_suppkey', 'c_nationkey'], right: ['s_suppkey', 's_nationkey'] } })
    .groupBy('n_name')
    .aggregate({ revenue: sum(revenue) })
    .sortBy(desc('revenue')),
);
