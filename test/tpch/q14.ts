import { sum } from 'millrace';
import { query, revenue } from './tables.js';

const [from, before] = [new Date('1995-09-01'), new Date('1995-10-01')];

export default query(({ lineitem, part }) =>
  lineitem
    .filter((l) => l.l_shipdate >= from && l.l_shipdate < before)
    .join(part, { on: { left: 'l_partkey', right: 'p_partkey' } })
    .extend({ revenue })
    .aggregate({ promo: sum('revenue').where((p) => p.p_type.startsWith('PROMO')), all: sum('revenue') })
    .map(({ promo, all }) => ({ promo_revenue: all && (100 * (promo ?? 0)) / all })),
);
