import totals from './q1-totals.mjs';

export default {
  inputs: { lineitem: 'csv' },
  map(item, { emit }) {
    if (item.l_shipdate > '1998-09-02') return;
    const price = Number(item.l_extendedprice);
    const discount = Number(item.l_discount);
    const discounted = price * (1 - discount);
    emit(
      [item.l_returnflag, item.l_linestatus],
      [Number(item.l_quantity), price, discounted, discounted * (1 + Number(item.l_tax)), discount, 1],
    );
  },
  ...totals,
};
