"""Stands in for Debezium: sends the recorded events to the topic."""

from pyspark import pipelines as dp
from pyspark.sql import DataFrame, SparkSession

spark = SparkSession.active()
servers = spark.conf.get("servers") or ""
topic = spark.conf.get("topic") or ""

dp.create_sink("bus", "kafka", {"kafka.bootstrap.servers": servers, "topic": topic})


@dp.append_flow(target="bus")
def events() -> DataFrame:
    return spark.readStream.schema("key STRING, value STRING").json("events")
