// Keeps the latest version of each record. Of two with the same time, the one that is earlier in the input wins.
//   mr run dedupe.ts changes/ -o current
import { desc, read } from 'millrace';

export default read
  .jsonl<{ id: string | number; updatedAt: string }>()
  .groupBy('id')
  .top(
    1,
    desc((version) => new Date(version.updatedAt)),
  );
