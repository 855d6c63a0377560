import { sum } from 'millrace';
import { query } from './tables.js';

const [from, before] = [new Date('1994-01-01'), new Date('1995-01-01')];

export default query(({ supplier, nation, partsupp, part, lineitem }) => {
  const overstocked = lineitem
    .filter((l) => l.l_shipdate >= from && l.l_shipdate < before)
    .join(
      part.filter((p) => p.p_name.startsWith('forest')),
      { on: { left: 'l_partkey', right: 'p_partkey' }, how: 'semi' },
    )
    .groupBy({ ps_partkey: 'l_partkey', ps_suppkey: 'l_suppkey' })
    .aggregate({ shipped: sum('l_quantity') })
    .join(partsupp, { on: ['ps_partkey', 'ps_suppkey'] })
    .filter((ps) => ps.ps_availqty > 0.5 * ps.shipped);
  return supplier
    .join(
      nation.filter((n) => n.n_name === 'CANADA'),
      { on: { left: 's_nationkey', right: 'n_nationkey' } },
    )
    .join(overstocked, { on: { left: 's_suppkey', right: 'ps_suppkey' }, how: 'semi' })
    .select('s_name', 's_address')
    .sortBy('s_name');
});
