import { count, desc } from 'millrace';
import { query } from './tables.js';

const isLate = (l: { l_receiptdate: Date; l_commitdate: Date }) => l.l_receiptdate > l.l_commitdate;

export default query(({ supplier, lineitem, orders, nation }) => {
  const saudi = supplier.join(
    nation.filter((n) => n.n_name === 'SAUDI ARABIA'),
    { on: { left: 's_nationkey', right: 'n_nationkey' } },
  );
  const late = lineitem
    .join(saudi, { on: { left: 'l_suppkey', right: 's_suppkey' } })
    .filter(isLate)
    .join(
      orders.filter((o) => o.o_orderstatus === 'F'),
      { on: { left: 'l_orderkey', right: 'o_orderkey' }, how: 'semi' },
    )
    .select('s_name', 's_suppkey', 'l_orderkey', 'l_linenumber');
  return late
    .join(lineitem, { on: 'l_orderkey', prefix: 'other_' })
    .filter((l) => l.other_l_suppkey !== l.s_suppkey)
    .groupBy('s_name', 'l_orderkey', 'l_linenumber')
    .aggregate({ othersLate: count().where((l) => l.other_l_receiptdate > l.other_l_commitdate) })
    .filter((l) => l.othersLate === 0)
    .groupBy('s_name')
    .aggregate({ numwait: count() })
    .sortBy(desc('numwait'), 's_name')
    .limit(100);
});
