"""Starts the Apache Spark that judges weir: one local thread, ANSI mode, UTC, loopback only."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import SparkSession

DELTA_JARS = Path(__file__).resolve().parent.parent / ".deps" / "jars"

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    # Sessions are too short to repay the optimising compiler or a parallel collector.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}

DELTA_SETTINGS = {
    "spark.driver.extraClassPath": f"{DELTA_JARS}/*",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}


@contextmanager
def local_spark(*, delta: bool = False) -> Iterator[SparkSession]:
    """A session on the test environment's own Java, which leaves no files behind."""
    os.environ.pop("SPARK_HOME", None)
    os.environ.update(
        JAVA_HOME=str(Path(sys.prefix, "lib", "jvm")),
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        TZ="UTC",  # PySpark gives timestamps in the zone of the Python process.
    )
    time.tzset()
    with TemporaryDirectory() as warehouse:
        settings = SETTINGS | (DELTA_SETTINGS if delta else {})
        builder = SparkSession.Builder().config("spark.sql.warehouse.dir", warehouse)
        for key, value in settings.items():
            builder.config(key, value)
        with builder.getOrCreate() as spark:
            spark.sparkContext.setLogLevel("OFF")
            yield spark
