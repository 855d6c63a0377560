"""Spark on this machine's cores."""

import os

from pyspark.sql import SparkSession

cores = len(os.sched_getaffinity(0))
spark = (
    SparkSession.builder.master(f"local[{cores}]")
    .config("spark.driver.memory", "6g")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.sql.shuffle.partitions", str(2 * cores))
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")
