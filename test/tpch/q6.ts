import { sum } from 'millrace';
import { query } from './tables.js';

const [from, before] = [new Date('1994-01-01'), new Date('1995-01-01')];

export default query(({ lineitem }) =>
  lineitem
    .filter(
      (l) =>
        l.l_shipdate >= from &&
        l.l_shipdate < before &&
        l.l_discount >= 0.05 &&
        l.l_discount <= 0.07 &&
        l.l_quantity < 24,
    )
    .aggregate({ revenue: sum((l) => l.l_extendedprice * l.l_discount) }),
);
