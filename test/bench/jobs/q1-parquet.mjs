import totals from './q1-totals.mjs';

const LAST_DAY = new Date('1998-09-02');

export default {
  inputs: { lineitem: 'parquet' },
  map(item, { emit }) {
    if (item.l_shipdate > LAST_DAY) return;
    const discounted = item.l_extendedprice * (1 - item.l_discount);
    emit(
      [item.l_returnflag, item.l_linestatus],
      [item.l_quantity, item.l_extendedprice, discounted, discounted * (1 + item.l_tax), item.l_discount, 1],
    );
  },
  ...totals,
};
