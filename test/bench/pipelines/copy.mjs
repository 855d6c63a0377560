import { read } from 'millrace';

// A copy must keep a comment that starts with a minus as it is.
const OPTIONS = { csv: { escapeFormulas: false }, parquet: {} };

export default ({ params }) => read.parquet().write[params.format](OPTIONS[params.format]);
