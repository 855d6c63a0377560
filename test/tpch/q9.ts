import { desc, sum } from 'millrace';
import { query } from './tables.js';

export default query(({ part, supplier, lineitem, partsupp, orders, nation }) => {
  const offers = partsupp
    .join(
      part.filter((p) => p.p_name.includes('green')),
      { on: { left: 'ps_partkey', right: 'p_partkey' } },
    )
    .join(supplier, { on: { left: 'ps_suppkey', right: 's_suppkey' } })
    .join(nation, { on: { left: 's_nationkey', right: 'n_nationkey' } });
  return lineitem
    .join(offers, { on: { left: ['l_partkey', 'l_suppkey'], right: ['ps_partkey', 'ps_suppkey'] } })
    .join(orders, { on: { left: 'l_orderkey', right: 'o_orderkey' } })
    .groupBy({ nation: 'n_name', o_year: (o) => o.o_orderdate.getUTCFullYear() })
    .aggregate({ sum_profit: sum((l) => l.l_extendedprice * (1 - l.l_discount) - l.ps_supplycost * l.l_quantity) })
    .sortBy('nation', desc('o_year'));
});
