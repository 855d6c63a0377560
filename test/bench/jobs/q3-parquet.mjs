// TPC-H's query 3: two joins, and the ten best.
const DAY = new Date('1995-03-15');

export default {
  inputs: { customer: 'parquet', orders: 'parquet', lineitem: 'parquet' },
  steps: [
    {
      name: 'open',
      map: {
        customer(customer, { emit }) {
          if (customer.c_mktsegment === 'BUILDING') emit(customer.c_custkey, null);
        },
        orders(order, { emit }) {
          if (order.o_orderdate < DAY) emit(order.o_custkey, [order.o_orderkey, order.o_orderdate, order.o_shippriority]);
        },
      },
      reduce(_, [customer, ...orders], { emit }) {
        if (customer === null) for (const [key, date, priority] of orders) emit(key, [date, priority]);
      },
    },
    {
      map: {
        open: ({ key, value }, { emit }) => emit(key, value),
        lineitem(item, { emit }) {
          if (item.l_shipdate > DAY) emit(item.l_orderkey, item.l_extendedprice * (1 - item.l_discount));
        },
      },
      reduce(key, [order, ...amounts], { write }) {
        if (!Array.isArray(order) || amounts.length === 0) return;
        write({ key, revenue: amounts.reduce((a, b) => a + b), date: order[0], priority: order[1] });
      },
    },
    {
      map: (order, { emit }) => emit([0, -order.revenue, order.date], order),
      groupBy: 1,
      reduce(_, orders, { write }) {
        for (const order of [...orders].slice(0, 10)) write(order);
      },
      reducers: 1,
    },
  ],
  output: 'jsonl',
};
