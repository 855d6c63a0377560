"""TPC-H on Spark SQL, all queries in one session. Prints each one's seconds and number of rows, as JSON.

usage: python spark_tpch.py TPCH_DIR QUERY...
"""

import json
import sys
import time
from pathlib import Path

from spark_session import spark

data = Path(sys.argv[1])
for path in data.glob("parquet/*.parquet"):
    spark.read.parquet(str(path)).createTempView(path.stem)
results = {}
for query in sys.argv[2:]:
    started = time.monotonic()
    rows = spark.sql((data / "sql" / f"{query}.sql").read_text()).collect()
    results[query] = {"wall": time.monotonic() - started, "rows": len(rows)}
print(json.dumps(results))
