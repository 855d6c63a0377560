export default {
  input: 'jsonl',
  map(event, { emit }) {
    if (event.type === 'Push') emit(event.repo.name, event.payload.size);
  },
  combine: (a, b) => a + b,
};
