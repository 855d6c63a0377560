import { max, sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1996-01-01'), new Date('1996-04-01')];

export default query(({ lineitem, supplier }) => {
  const revenues = lineitem
    .filter((l) => l.l_shipdate >= from && l.l_shipdate < before)
    .groupBy({ s_suppkey: 'l_suppkey' })
    .aggregate({ total_revenue: sum(revenue) });
  return revenues
    .join(revenues.aggregate({ total_revenue: max('total_revenue') }), { on: 'total_revenue' })
    .join(supplier, { on: 's_suppkey' })
    .select('s_suppkey', 's_name', 's_address', 's_phone', 'total_revenue')
    .sortBy('s_suppkey');
});
