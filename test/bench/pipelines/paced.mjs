import { defineService } from 'millrace';
import { numbers } from './numbers.mjs';

export default ({ params }) => {
  const measure = defineService({
    name: 'lengths',
    batch: Number(params.batch),
    rate: `${params.rate}/s`,
    call: async (texts, { signal }) =>
      (await fetch(params.url, { method: 'POST', body: JSON.stringify(texts), signal })).json(),
  });
  return numbers(Number(params.rows)).mapAsync(async (number) => ({ length: await measure(`text ${number}`) }));
};
