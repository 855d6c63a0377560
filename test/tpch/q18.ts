import { desc, sum } from 'millrace';
import { query } from './tables.js';

export default query(({ customer, orders, lineitem }) =>
  lineitem
    .groupBy({ o_orderkey: 'l_orderkey' })
    .aggregate({ quantity: sum('l_quantity') })
    .filter((order) => order.quantity > 300)
    .join(orders, { on: 'o_orderkey' })
    .join(customer, { on: { left: 'o_custkey', right: 'c_custkey' } })
    .select('c_name', 'c_custkey', 'o_orderkey', 'o_orderdate', 'o_totalprice', 'quantity')
    .rename({ quantity: 'sum(l_quantity)' })
    .sortBy(desc('o_totalprice'), 'o_orderdate')
    .limit(100),
);
