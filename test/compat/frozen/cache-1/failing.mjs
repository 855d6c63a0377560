export default {
  map(word, { emit }) {
    if (!process.env.MAY_CALL) throw new Error(`${word} was mapped again`);
    emit(word.length, word);
  },
  reduce(letters, words) {
    if (process.env.MAY_CALL) throw new Error('not yet');
    return [...words].join();
  },
};
