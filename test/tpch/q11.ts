import { desc, sum } from 'millrace';
import { query } from './tables.js';

// The specification's fraction is 0.0001 over the scale.
export default query(({ partsupp, supplier, nation }, { params: { fraction = 0.0001 } }) => {
  const german = supplier.join(
    nation.filter((n) => n.n_name === 'GERMANY'),
    { on: { left: 's_nationkey', right: 'n_nationkey' } },
  );
  const stock = partsupp
    .join(german, { on: { left: 'ps_suppkey', right: 's_suppkey' } })
    .groupBy('ps_partkey')
    .aggregate({ value: sum((ps) => ps.ps_supplycost * ps.ps_availqty) });
  return stock
    .join(stock.aggregate({ total: sum('value') }), { how: 'cross' })
    .filter(({ value, total }) => value > (total ?? 0) * Number(fraction))
    .select('ps_partkey', 'value')
    .sortBy(desc('value'));
});
