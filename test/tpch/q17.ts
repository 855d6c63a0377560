import { mean, sum } from 'millrace';
import { query } from './tables.js';

export default query(({ lineitem, part }) => {
  const items = lineitem.join(
    part.filter((p) => p.p_brand === 'Brand#23' && p.p_container === 'MED BOX'),
    { on: { left: 'l_partkey', right: 'p_partkey' } },
  );
  return items
    .join(items.groupBy('l_partkey').aggregate({ usual: mean('l_quantity') }), { on: 'l_partkey' })
    .filter((l) => l.l_quantity < 0.2 * l.usual)
    .aggregate({ avg_yearly: sum((l) => l.l_extendedprice / 7) });
});
