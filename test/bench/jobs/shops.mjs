export default {
  input: 'csv',
  map: (sale, { emit }) => emit(sale.shop, Number(sale.amount)),
  combine: (a, b) => a + b,
};
