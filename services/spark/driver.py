"""The Spark application behind `mr run --engine spark`.

It takes one request per line from a Unix socket, runs it as a Spark job, and replies with the lines that the last
stage printed. Every operation here is built in the JVM, so executors run no Python and no data passes through it.
"""

import json
import os
import queue
import re
import socket
import sys
import threading
import zipfile
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext, SparkFiles
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import expr

SQL_HASH_SEED = 42

socket_path, package, local_node = sys.argv[1:]
channel = socket.socket(socket.AF_UNIX)
channel.connect(socket_path)
requests = queue.Queue()


def listen():
    for line in channel.makefile():
        requests.put(json.loads(line))
    # However mr ended, the application must not outlive it.
    try:
        SparkSession.active().stop()
    finally:
        os._exit(0)


def reply(**message):
    channel.sendall(json.dumps(message).encode() + b"\n")


def ship_package():
    archive = f"{package}.zip"
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
        for path in Path(package).rglob("*"):
            zipped.write(path, path.relative_to(package))
    context.addArchive(f"{Path(archive).as_uri()}#millrace")


def pipe(lines, kind, plan, most_lanes):
    # An executor keeps shipped files in its working folder, unless it is the driver itself.
    is_driver = re.fullmatch(r"local(\[.*\])?", context.master)
    root = SparkFiles.getRootDirectory() if is_driver else "."
    node = spark.conf.get("spark.millrace.node", local_node if context.master.startswith("local") else "node")
    tasks = lines.getNumPartitions()
    # Tasks that call services divide the limits among them, so they must know how many can run at once.
    lanes = min(tasks, most_lanes, context.defaultParallelism) if most_lanes else tasks
    piped = lines.pipe([node, f"{root}/millrace/dist/spark-task.js", kind, f"{root}/{Path(plan).name}", str(lanes)])
    return piped.coalesce(lanes) if lanes < tasks else piped


def shuffle(lines, partitions):
    """Brings each line to the partition whose number it starts with."""
    # Spark places a row by its key's hash. So find, for each partition, a key that lands there.
    hash_int = jvm.org.apache.spark.unsafe.hash.Murmur3_x86_32(SQL_HASH_SEED).hashInt
    keys, candidate = {}, 0
    while len(keys) < partitions:
        keys.setdefault(hash_int(candidate) % partitions, candidate)
        candidate += 1
    key_list = ",".join(str(keys[partition]) for partition in range(partitions))
    key = expr(f"array({key_list})[int(substring_index(value, ' ', 1))]")

    text = jvm.org.apache.spark.sql.Encoders.STRING()
    rows = DataFrame(spark._jsparkSession.createDataset(lines.rdd(), text).toDF(), spark)
    return getattr(rows.repartition(partitions, key)._jdf, "as")(text).toJavaRDD()


def count_attempts(group):
    scala_context = context._jsc.sc()
    scala_context.listenerBus().waitUntilEmpty()
    jobs = [scala_context.statusStore().job(job) for job in context.statusTracker().getJobIdsForGroup(group)]
    failed = sum(job.numFailedTasks() for job in jobs)
    return {"total": failed + sum(job.numCompletedTasks() + job.numKilledTasks() for job in jobs), "failed": failed}


def run(title, plan, kind, tasks, reducers, lanes):
    context.setJobGroup(plan, title)
    context.addFile(Path(plan).as_uri())
    lines = pipe(context._jsc.parallelize(tasks, len(tasks)), kind, plan, lanes)
    if reducers > 0:
        lines = pipe(shuffle(lines, reducers), "reduce", plan, lanes)
    return {"lines": list(lines.collect()), "attempts": count_attempts(plan)}


def retrying_master():
    """A local master ignores spark.task.maxFailures, and retries only as often as its URL says."""
    # Only spark-submit knows the master, which may come from Spark's own files. This connects to it.
    SparkContext._ensure_initialized()
    conf = SparkConf()
    local = re.fullmatch(r"local(?:\[([\d*]+)\])?", conf.get("spark.master"))
    return f"local[{local[1] or 1},{conf.get('spark.task.maxFailures')}]" if local else conf.get("spark.master")


threading.Thread(target=listen, daemon=True).start()
spark = SparkSession.builder.master(retrying_master()).getOrCreate()
# A reduce task is one partition, so Spark must not merge or split them.
spark.conf.set("spark.sql.adaptive.enabled", "false")
context = spark.sparkContext
jvm = context._jvm
ship_package()
reply(application=context.applicationId, master=context.master, page=context.uiWebUrl)

while True:
    request = requests.get()
    try:
        reply(**run(**request))
    except Py4JJavaError as error:
        reply(error=error.java_exception.getMessage())
