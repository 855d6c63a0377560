import { read, sum } from 'millrace';

// Each grouping has another key than the last, so that it needs a shuffle and a stage of its own.
let rows = read.jsonl().select('bytes');
for (let modulus = 19; modulus > 10; modulus--) {
  rows = rows.groupBy({ rest: (row) => row.bytes % modulus }).aggregate({ bytes: sum('bytes') });
}

export default rows;
