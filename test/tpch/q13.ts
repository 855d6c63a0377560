import { count, desc } from 'millrace';
import { query } from './tables.js';

export default query(({ customer, orders }) =>
  customer
    .join(
      orders.filter((o) => !/special.*requests/.test(o.o_comment)),
      { on: { left: 'c_custkey', right: 'o_custkey' }, how: 'left' },
    )
    .groupBy('c_custkey')
    .aggregate({ c_count: count('o_orderkey') })
    .groupBy('c_count')
    .aggregate({ custdist: count() })
    .sortBy(desc('custdist'), desc('c_count')),
);
