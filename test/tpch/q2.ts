import { desc, min } from 'millrace';
import { query } from './tables.js';

export default query(({ part, supplier, partsupp, nation, region }) => {
  const europe = nation.join(
    region.filter((r) => r.r_name === 'EUROPE'),
    { on: { left: 'n_regionkey', right: 'r_regionkey' } },
  );
  const offers = partsupp
    .join(
      part.filter((p) => p.p_size === 15 && p.p_type.endsWith('BRASS')),
      { on: { left: 'ps_partkey', right: 'p_partkey' } },
    )
    .join(supplier.join(europe, { on: { left: 's_nationkey', right: 'n_nationkey' } }), {
      on: { left: 'ps_suppkey', right: 's_suppkey' },
    });
  const cheapest = offers.groupBy('p_partkey').aggregate({ ps_supplycost: min('ps_supplycost') });
  return offers
    .join(cheapest, { on: ['p_partkey', 'ps_supplycost'] })
    .select('s_acctbal', 's_name', 'n_name', 'p_partkey', 'p_mfgr', 's_address', 's_phone', 's_comment')
    .sortBy(desc('s_acctbal'), 'n_name', 's_name', 'p_partkey')
    .limit(100);
});
