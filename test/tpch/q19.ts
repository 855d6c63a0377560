import { from, sum } from 'millrace';
import { query, revenue } from './tables.js';

const kinds = [
  { p_brand: 'Brand#12', containers: ['SM CASE', 'SM BOX', 'SM PACK', 'SM PKG'], least: 1, largest: 5 },
  { p_brand: 'Brand#23', containers: ['MED BAG', 'MED BOX', 'MED PKG', 'MED PACK'], least: 10, largest: 10 },
  { p_brand: 'Brand#34', containers: ['LG CASE', 'LG BOX', 'LG PACK', 'LG PKG'], least: 20, largest: 15 },
];

export default query(({ lineitem, part }) => {
  const parts = part
    .join(from(kinds), { on: 'p_brand' })
    .filter((p) => p.containers.includes(p.p_container) && p.p_size >= 1 && p.p_size <= p.largest);
  return lineitem
    .filter((l) => (l.l_shipmode === 'AIR' || l.l_shipmode === 'AIR REG') && l.l_shipinstruct === 'DELIVER IN PERSON')
    .join(parts, { on: { left: 'l_partkey', right: 'p_partkey' } })
    .filter((l) => l.l_quantity >= l.least && l.l_quantity <= l.least + 10)
    .aggregate({ revenue: sum(revenue) });
});
