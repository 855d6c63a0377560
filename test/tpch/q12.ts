import { count } from 'millrace';
import { query } from './tables.js';

const [from, before] = [new Date('1994-01-01'), new Date('1995-01-01')];
const isUrgent = (o: { o_orderpriority: string }) => o.o_orderpriority === '1-URGENT' || o.o_orderpriority === '2-HIGH';

export default query(({ orders, lineitem }) =>
  lineitem
    .filter(
      (l) =>
        (l.l_shipmode === 'MAIL' || l.l_shipmode === 'SHIP') && l.l_receiptdate >= from && l.l_receiptdate < before,
    )
    .filter((l) => l.l_commitdate < l.l_receiptdate && l.l_shipdate < l.l_commitdate)
    .join(orders, { on: { left: 'l_orderkey', right: 'o_orderkey' } })
    .extend({ urgent: isUrgent })
    .groupBy('l_shipmode')
    .aggregate({ high_line_count: count().where((o) => o.urgent), low_line_count: count().where((o) => !o.urgent) })
    .sortBy('l_shipmode'),
);
