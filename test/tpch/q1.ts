import { count, mean, sum } from 'millrace';
import { query, revenue } from './tables.js';

const last = new Date('1998-09-02');

export default query(({ lineitem }) =>
  lineitem
    .filter((l) => l.l_shipdate <= last)
    .groupBy('l_returnflag', 'l_linestatus')
    .aggregate({
      sum_qty: sum('l_quantity'),
      sum_base_price: sum('l_extendedprice'),
      sum_disc_price: sum(revenue),
      sum_charge: sum((l) => l.l_extendedprice * (1 - l.l_discount) * (1 + l.l_tax)),
      avg_qty: mean('l_quantity'),
      avg_price: mean('l_extendedprice'),
      avg_disc: mean('l_discount'),
      count_order: count(),
    })
    .sortBy('l_returnflag', 'l_linestatus'),
);
