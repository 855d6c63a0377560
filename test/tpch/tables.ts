// TPC-H's tables. `--param tables=DIR` names their folder, and `--param format=csv` reads CSV in place of Parquet.
import { type ColumnTypes, type PipelineArguments, read } from 'millrace';

const [int, text, money, date] = ['int32!', 'string!', 'decimal(15,2)!', 'date!'] as const;

export function tables({ params }: PipelineArguments) {
  const format = params.format === 'csv' ? 'csv' : 'parquet';
  const reader: typeof read.parquet = read[format];
  const table = <const Types extends ColumnTypes>(name: string, types: Types) =>
    reader(`${params.tables}/${name}.${format}`, { types });
  return {
    region: table('region', { r_regionkey: int, r_name: text }),
    nation: table('nation', { n_nationkey: int, n_name: text, n_regionkey: int }),
    supplier: table('supplier', {
      ...{ s_suppkey: int, s_name: text, s_address: text, s_nationkey: int },
      ...{ s_phone: text, s_acctbal: money, s_comment: text },
    }),
    customer: table('customer', {
      ...{ c_custkey: int, c_name: text, c_address: text, c_nationkey: int },
      ...{ c_phone: text, c_acctbal: money, c_mktsegment: text, c_comment: text },
    }),
    part: table('part', {
      ...{ p_partkey: int, p_name: text, p_mfgr: text, p_brand: text },
      ...{ p_type: text, p_size: int, p_container: text },
    }),
    partsupp: table('partsupp', { ps_partkey: int, ps_suppkey: int, ps_availqty: int, ps_supplycost: money }),
    orders: table('orders', {
      ...{ o_orderkey: int, o_custkey: int, o_orderstatus: text, o_totalprice: money },
      ...{ o_orderdate: date, o_orderpriority: text, o_shippriority: int, o_comment: text },
    }),
    lineitem: table('lineitem', {
      ...{
        l_orderkey: int,
        l_partkey: int,
        l_suppkey: int,
        l_linenumber: int,
        l_quantity: money,
        l_extendedprice: money,
      },
      ...{ l_discount: money, l_tax: money, l_returnflag: text, l_linestatus: text, l_shipdate: date },
      ...{ l_commitdate: date, l_receiptdate: date, l_shipinstruct: text, l_shipmode: text },
    }),
  };
}

/** A plugin that gives `build` the tables. */
export function query<Result>(build: (all: ReturnType<typeof tables>, given: PipelineArguments) => Result) {
  return (given: PipelineArguments): Result => build(tables(given), given);
}

export const revenue = (item: { l_extendedprice: number; l_discount: number }): number =>
  item.l_extendedprice * (1 - item.l_discount);
