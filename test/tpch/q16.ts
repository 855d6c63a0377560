import { countDistinct, desc } from 'millrace';
import { query } from './tables.js';

const sizes = [49, 14, 23, 45, 19, 3, 36, 9];

export default query(({ partsupp, part, supplier }) =>
  partsupp
    .join(
      part.filter(
        (p) => p.p_brand !== 'Brand#45' && !p.p_type.startsWith('MEDIUM POLISHED') && sizes.includes(p.p_size),
      ),
      { on: { left: 'ps_partkey', right: 'p_partkey' } },
    )
    .join(
      supplier.filter((s) => /Customer.*Complaints/.test(s.s_comment)),
      { on: { left: 'ps_suppkey', right: 's_suppkey' }, how: 'anti' },
    )
    .groupBy('p_brand', 'p_type', 'p_size')
    .aggregate({ supplier_cnt: countDistinct('ps_suppkey') })
    .sortBy(desc('supplier_cnt'), 'p_brand', 'p_type', 'p_size'),
);
