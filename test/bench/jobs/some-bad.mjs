export default {
  input: 'jsonl',
  map(event, { emit }) {
    if (event.bytes < 100) throw new Error('too small');
    emit(event.status, 1);
  },
  combine: (a, b) => a + b,
};
