import { read } from 'millrace';

export default ({ params }) => read.parquet().write[params.format]();
