// What follows the map in TPC-H's query 1. A value is quantity, price, discounted price, charge, discount and count.
export default {
  combine: (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5]],
  reduce([flag, status], [[quantity, price, discounted, charge, discount, count]], { write }) {
    const means = { meanQuantity: quantity / count, meanPrice: price / count, meanDiscount: discount / count };
    write({ flag, status, quantity, price, discounted, charge, ...means, count });
  },
  reducers: 1,
  output: 'jsonl',
};
