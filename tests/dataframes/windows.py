"""Window functions, and windows of time."""

from fixtures import orders, pairs, people
from pyspark.sql import Window
from pyspark.sql import functions as F

_by_id = Window.orderBy("id")
_by_age = Window.orderBy("age")
_history = Window.partitionBy("person").orderBy("no")

latest_per_key = (
    orders.withColumn("n", F.row_number().over(Window.partitionBy("person").orderBy(F.desc("at"))))
    .filter("n = 1")
    .drop("n")
)
ranks = people.select(
    "id",
    *[
        f().over(_by_age).alias(f.__name__)
        for f in (F.rank, F.dense_rank, F.percent_rank, F.cume_dist)
    ],
)
ntile = people.withColumn("x", F.ntile(4).over(_by_id))
lag_and_lead = orders.select(
    "no", F.lag("price").over(_history).alias("a"), F.lead("qty", 2, -1).over(_history).alias("b")
)
running_total = orders.withColumn("x", F.sum("price").over(_history))
default_frame_takes_peers = people.withColumn("x", F.count("*").over(_by_age))
share_of_partition = people.withColumn(
    "x", F.col("pay") / F.sum("pay").over(Window.partitionBy("dept"))
)
whole_frame = people.withColumn("x", F.avg("age").over(Window.partitionBy()))
partition_by_literal = people.withColumn(
    "x", F.row_number().over(Window.partitionBy(F.lit(1)).orderBy("id"))
)
order_by_literal = pairs.select(
    "k", F.row_number().over(Window.partitionBy("k").orderBy(F.lit(1))).alias("n")
)
partition_by_list = pairs.withColumn("x", F.count("*").over(Window.partitionBy(["k", "v"])))
moving_average = people.withColumn(
    "x", F.avg("pay").over(_by_id.rowsBetween(-2, Window.currentRow))
)
rows_ahead = people.withColumn(
    "x", F.min("age").over(_by_id.rowsBetween(1, Window.unboundedFollowing))
)
rows_behind = people.withColumn("x", F.collect_list("name").over(_by_id.rowsBetween(-3, -1)))
range_of_numbers = people.withColumn("x", F.sum("id").over(_by_age.rangeBetween(-6, 10)))
range_descending = people.withColumn(
    "x", F.sum("id").over(Window.orderBy(F.desc("age")).rangeBetween(-6, 0))
)
range_of_seconds = orders.withColumn(
    "x", F.count("*").over(Window.orderBy(F.col("at").cast("long")).rangeBetween(-600, 0))
)
range_of_days = orders.withColumn(
    "x", F.count("*").over(Window.orderBy(F.unix_date("day")).rangeBetween(-1, 0))
)
forward_fill = people.withColumn(
    "age", F.last("age", ignorenulls=True).over(_by_id.rowsBetween(Window.unboundedPreceding, 0))
)
first_and_nth = people.select(
    "id",
    F.first("pay").over(_by_id).alias("a"),
    F.nth_value("age", 2, True).over(_by_id).alias("b"),
)
nulls_last = people.withColumn("x", F.rank().over(Window.orderBy(F.col("age").asc_nulls_last())))
over_aggregate = people.groupBy("dept").agg(F.rank().over(Window.orderBy(F.sum("pay"))).alias("r"))
after_filter = people.filter("id > 2").withColumn("x", F.sum("id").over(_by_id)).filter("id > 4")
islands = orders.withColumn(
    "new", (F.col("status") != F.lag("status").over(_history)).cast("int")
).withColumn("run", F.sum("new").over(_history))
tumbling = orders.groupBy(F.window("at", "10 minutes")).count()
tumbling_fields = (
    orders.groupBy("person", F.window("at", "1 day").alias("w"))
    .agg(F.sum("qty").alias("n"))
    .select("person", "w.start", "w.end", "n")
)
sliding = orders.groupBy(F.window("at", "1 hour", "30 minutes")).agg(F.sum("price"))
shifted = orders.groupBy(F.window("at", "1 week", "1 week", "4 days")).count()
time_window_in_select = orders.select("no", F.window("at", "15 minutes"))
window_time = (
    orders.groupBy(F.window("at", "1 hour")).count().select(F.window_time("window"), "count")
)
sessions = orders.groupBy(F.session_window("at", "10 minutes")).count()
watermark_on_a_batch = orders.withWatermark("at", "1 hour").groupBy(F.window("at", "1 day")).count()
fails_rank_without_order = people.select(F.row_number().over(Window.partitionBy("dept")))
fails_rank_without_window = people.select(F.rank())
fails_window_in_filter = people.filter(F.row_number().over(_by_id) == 1)
fails_distinct_over_window = people.select(F.countDistinct("age").over(Window.partitionBy("dept")))
fails_range_of_two_keys = people.select(
    F.sum("id").over(Window.orderBy("age", "id").rangeBetween(-1, 1))
)
