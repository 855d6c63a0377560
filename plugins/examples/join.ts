// Adds each order's customer to it: a left join of JSONL with CSV, written as CSV.
//   mr run join.ts --input orders=orders.jsonl --input customers=customers.csv
import { input, read } from 'millrace';

const orders = read.jsonl(input('orders'), { types: { id: 'bigint!', customerId: 'int64', total: 'number' } });
const customers = read.csv(input('customers'), { types: { id: 'int64!', name: 'string', country: 'string' } });

export default orders
  .rename({ id: 'order', customerId: 'customer' })
  .join(customers.rename({ id: 'customer' }), { on: 'customer', how: 'left' })
  .select('order', 'total', 'customer', 'name', 'country')
  .write.csv();
