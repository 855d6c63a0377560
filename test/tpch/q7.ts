import { sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1995-01-01'), new Date('1997-01-01')];

export default query(({ supplier, lineitem, orders, customer, nation }) => {
  const pair = nation.filter((n) => n.n_name === 'FRANCE' || n.n_name === 'GERMANY');
  const sellers = supplier.join(pair, { on: { left: 's_nationkey', right: 'n_nationkey' }, prefix: 's' });
  const buyers = customer.join(pair, { on: { left: 'c_nationkey', right: 'n_nationkey' }, prefix: 'c' });
  return lineitem
    .filter((l) => l.l_shipdate >= from && l.l_shipdate < before)
    .join(sellers, { on: { left: 'l_suppkey', right: 's_suppkey' } })
    .join(orders.join(buyers, { on: { left: 'o_custkey', right: 'c_custkey' } }), {
      on: { left: 'l_orderkey', right: 'o_orderkey' },
    })
    .filter((row) => row.sn_name !== row.cn_name)
    .groupBy({ supp_nation: 'sn_name', cust_nation: 'cn_name', l_year: (l) => l.l_shipdate.getUTCFullYear() })
    .aggregate({ revenue: sum(revenue) })
    .sortBy('supp_nation', 'cust_nation', 'l_year');
});
