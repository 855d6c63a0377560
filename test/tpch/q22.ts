import { count, mean, sum } from 'millrace';
import { query } from './tables.js';

const codes = ['13', '31', '23', '29', '30', '18', '17'];

export default query(({ customer, orders }) => {
  const chosen = customer
    .extend({ cntrycode: (c) => c.c_phone.slice(0, 2) })
    .filter((c) => codes.includes(c.cntrycode));
  return chosen
    .join(chosen.aggregate({ usual: mean('c_acctbal').where((c) => c.c_acctbal > 0) }), { how: 'cross' })
    .filter((c) => c.usual !== null && c.c_acctbal > c.usual)
    .join(orders, { on: { left: 'c_custkey', right: 'o_custkey' }, how: 'anti' })
    .groupBy('cntrycode')
    .aggregate({ numcust: count(), totacctbal: sum('c_acctbal') })
    .sortBy('cntrycode');
});
