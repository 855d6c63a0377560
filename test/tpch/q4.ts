import { count } from 'millrace';
import { query } from './tables.js';

const [from, before] = [new Date('1993-07-01'), new Date('1993-10-01')];

export default query(({ orders, lineitem }) =>
  orders
    .filter((o) => o.o_orderdate >= from && o.o_orderdate < before)
    .join(
      lineitem.filter((l) => l.l_commitdate < l.l_receiptdate),
      { on: { left: 'o_orderkey', right: 'l_orderkey' }, how: 'semi' },
    )
    .groupBy('o_orderpriority')
    .aggregate({ order_count: count() })
    .sortBy('o_orderpriority'),
);
