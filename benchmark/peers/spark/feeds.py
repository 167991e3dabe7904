"""The shop's two feeds. Spark's SQL cannot stream from files."""

from pyspark import pipelines
from pyspark.sql import DataFrame, SparkSession

spark = SparkSession.active()
landing = spark.conf.get("shop.landing")


@pipelines.table
def orders_bronze() -> DataFrame:
    schema = """order_id BIGINT, customer_id BIGINT, product_id INT, ordered_at TIMESTAMP,
        quantity INT, amount DECIMAL(12,2), currency STRING, status STRING"""
    return spark.readStream.csv(f"{landing}/orders", schema, header=True)


@pipelines.table
def customer_changes() -> DataFrame:
    schema = """customer_id BIGINT, name STRING, email STRING, country STRING, segment STRING,
        operation STRING, change_seq BIGINT"""
    return spark.readStream.json(f"{landing}/customers", schema)
