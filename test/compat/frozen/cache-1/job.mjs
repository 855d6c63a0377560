import { defineService } from 'millrace';

const describe = defineService({
  name: 'describe-v1',
  remember: true,
  retries: 0,
  async call({ word }) {
    if (!process.env.MAY_CALL) throw new Error(`${word} was not remembered`);
    return { letters: word.length, on: new Date(word.length * 86_400_000) };
  },
});

export default {
  reducers: 0,
  async map(word, { emit }) {
    const { letters, on } = await describe({ word, tags: [1n, new Date(0)] });
    emit(word, `${letters} ${on.toISOString()}`);
  },
};
