import { sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1995-01-01'), new Date('1997-01-01')];

export default query(({ part, supplier, lineitem, orders, customer, nation, region }) => {
  const america = nation.join(
    region.filter((r) => r.r_name === 'AMERICA'),
    { on: { left: 'n_regionkey', right: 'r_regionkey' } },
  );
  const buyers = customer.join(america, { on: { left: 'c_nationkey', right: 'n_nationkey' }, how: 'semi' });
  return lineitem
    .join(
      part.filter((p) => p.p_type === 'ECONOMY ANODIZED STEEL'),
      { on: { left: 'l_partkey', right: 'p_partkey' } },
    )
    .join(
      orders.filter((o) => o.o_orderdate >= from && o.o_orderdate < before),
      { on: { left: 'l_orderkey', right: 'o_orderkey' } },
    )
    .join(buyers, { on: { left: 'o_custkey', right: 'c_custkey' } })
    .join(supplier, { on: { left: 'l_suppkey', right: 's_suppkey' } })
    .join(nation, { on: { left: 's_nationkey', right: 'n_nationkey' } })
    .extend({ volume: revenue })
    .groupBy({ o_year: (o) => o.o_orderdate.getUTCFullYear() })
    .aggregate({ brazil: sum('volume').where((n) => n.n_name === 'BRAZIL'), all: sum('volume') })
    .map(({ o_year, brazil, all }) => ({ o_year, mkt_share: (brazil ?? 0) / all }))
    .sortBy('o_year');
});
