// TPC-H's queries 1, 3 and 6 on nodejs-polars' lazy engine.
// usage: node polars.cjs QUERY TABLES_DIR OUTPUT_DIR
const { mkdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const pl = require('nodejs-polars');

const [query, tables, output] = process.argv.slice(2);
const { col, lit } = pl;
const table = (name) => pl.scanParquet(join(tables, `${name}.parquet`));
const number = (name) => col(name).cast(pl.Float64);
const day = (text) => lit(Date.parse(text) / 86_400_000).cast(pl.Int32).cast(pl.Date);
const discounted = number('l_extendedprice').mul(lit(1).sub(number('l_discount')));

const QUERIES = {
  1: () =>
    table('lineitem')
      .filter(col('l_shipdate').ltEq(day('1998-09-02')))
      .groupBy(['l_returnflag', 'l_linestatus'])
      .agg(
        number('l_quantity').sum().alias('sum_qty'),
        number('l_extendedprice').sum().alias('sum_base_price'),
        discounted.sum().alias('sum_disc_price'),
        discounted.mul(number('l_tax').add(1)).sum().alias('sum_charge'),
        number('l_quantity').mean().alias('avg_qty'),
        number('l_extendedprice').mean().alias('avg_price'),
        number('l_discount').mean().alias('avg_disc'),
        col('l_quantity').count().alias('count_order'),
      )
      .sort(['l_returnflag', 'l_linestatus']),
  3: () =>
    table('customer')
      .filter(col('c_mktsegment').eq(lit('BUILDING')))
      .join(table('orders').filter(col('o_orderdate').lt(day('1995-03-15'))), { leftOn: 'c_custkey', rightOn: 'o_custkey' })
      .join(table('lineitem').filter(col('l_shipdate').gt(day('1995-03-15'))), { leftOn: 'o_orderkey', rightOn: 'l_orderkey' })
      .groupBy(['o_orderkey', 'o_orderdate', 'o_shippriority'])
      .agg(discounted.sum().alias('revenue'))
      .select('o_orderkey', 'revenue', 'o_orderdate', 'o_shippriority')
      .sort([col('revenue').mul(-1), col('o_orderdate')])
      .head(10),
  6: () =>
    table('lineitem')
      .filter(col('l_shipdate').gtEq(day('1994-01-01')).and(col('l_shipdate').lt(day('1995-01-01'))))
      .filter(number('l_discount').gtEq(0.05).and(number('l_discount').ltEq(0.07)).and(number('l_quantity').lt(24)))
      .select(number('l_extendedprice').mul(number('l_discount')).sum().alias('revenue')),
};

mkdirSync(output, { recursive: true });
writeFileSync(join(output, 'part-0.jsonl'), QUERIES[query]().collectSync().writeJSON({ format: 'lines' }));
