import { count, defineService } from 'millrace';
import { numbers } from './numbers.mjs';

export default ({ params }) => {
  const square = defineService({
    name: 'squares',
    batch: 1000,
    remember: true,
    retries: 0,
    async call(texts) {
      if (params.mayCall !== 'true') throw new Error('an answer was not remembered');
      return texts.map((text) => Number(text.slice('text '.length)) ** 2);
    },
  });
  return numbers(Number(params.rows))
    .mapAsync(async (number) => ({ isRight: (await square(`text ${number}`)) === number ** 2 }))
    .aggregate({ right: count().where((row) => row.isRight) });
};
