"""Aggregation and reshaping."""

from fixtures import depts, nested, orders, pairs, people
from pyspark.sql import functions as F

agg = orders.groupBy("person").agg(F.sum("price").alias("total"), F.avg("price"), F.max("day"))
agg_without_keys = orders.agg(F.sum("qty"), F.min("at"))
agg_of_nothing = orders.filter("no < 0").agg(F.count("*"), F.sum("qty"), F.collect_list("no"))
agg_dict = people.groupBy("dept").agg({"age": "max"})
agg_dict_star = people.groupBy("dept").agg({"*": "count"})
agg_dict_several = people.agg({"age": "avg", "pay": "stddev"}).select("avg(age)", "stddev(pay)")
agg_repeats_key = people.groupBy("dept").agg(
    F.col("dept"), (F.col("dept") + F.count("id")).alias("x")
)
agg_text = orders.groupBy("person").agg(F.expr("count(*) FILTER (WHERE qty > 1) AS n"))
agg_collect = orders.groupBy("person").agg(
    F.sort_array(F.collect_set("status")),
    F.array_sort(F.collect_list(F.struct("no", "qty"))).alias("l"),
)
agg_by = orders.groupBy("person").agg(
    F.max_by("status", "no"), F.median("qty"), F.percentile_approx("qty", 0.5)
)
count = pairs.groupBy("k", "v").count()
count_without_keys = pairs.groupBy().count()
count_of_counts = pairs.groupBy("k").count().groupBy("count").count()
shortcut_sum = orders.groupBy("status").sum("qty", "price")
shortcut_all_numbers = people.groupBy("dept").avg()
shortcut_min = orders.groupby(["status"]).min()
shortcut_mean = people.groupBy().mean("age")
key_with_alias = orders.groupBy(F.year("day").alias("y"), F.month("day")).agg(F.sum("qty"))
key_is_a_literal = people.groupBy(F.lit("all").alias("scope"), F.lit(7).alias("n")).count()
key_is_an_ordinal = people.select("dept", "age").groupBy(1).sum("age")
key_is_a_field = nested.groupBy("home.city").count()
key_is_an_array = nested.groupBy("nums").count()
key_twice = pairs.groupBy("k", "k").count()
having = people.groupBy("dept").count().filter("count > 1")
ordered_by_count = pairs.groupBy("k").count().orderBy(F.desc("count"))
ordered_by_aggregate = people.groupBy("dept").agg(F.sum("pay")).orderBy(F.col("sum(pay)").desc())
rollup = orders.rollup("person", "status").agg(F.sum("qty"))
rollup_count = pairs.rollup("k").count()
cube = pairs.cube("k", "v").agg(F.count("*"), F.grouping("k"), F.grouping_id())
cube_sums_its_key = pairs.cube("v").sum("v")
grouping_sets = orders.groupingSets([["person"], ["status"], []], "person", "status").agg(
    F.sum("qty")
)
pivot = orders.groupBy("person").pivot("status").sum("qty")
pivot_with_values = orders.groupBy("person").pivot("status", ["paid", "lost", "open"]).sum("price")
pivot_count = orders.groupBy("person").pivot("status", ["paid", "void"]).count()
pivot_several = (
    orders.groupBy("person")
    .pivot("status", ["paid", "open"])
    .agg(F.sum("qty").alias("n"), F.max("day"))
)
pivot_one_alias = orders.groupBy("person").pivot("status", ["paid"]).agg(F.sum("qty").alias("n"))
pivot_numbers = people.groupBy("age").pivot("dept").agg(F.max("name"))
pivot_dates = orders.dropna().groupBy().pivot("day").agg(F.sum("qty"))
pivot_first = depts.groupBy("city").pivot("name").agg(F.first("dept"))
pivot_expression = (
    orders.groupBy("person").pivot("status", ["paid"]).agg(F.round(F.avg("qty") * 2, 1))
)
pivot_then_fill = orders.groupBy("person").pivot("status", ["paid", "open"]).count().na.fill(0)
unpivot = people.unpivot("id", ["age", "dept"], "what", "n")
unpivot_widens = people.unpivot(["id", "name"], ["age", "pay"], "what", "n")
unpivot_the_rest = people.drop("name").melt(["id"], None, "variable", "value")
unpivot_expressions = people.unpivot(
    [], [F.col("age").alias("years"), (people.id + 1).alias("next")], "what", "n"
)
transpose = people.filter("id < 4").select("name", "age", "dept").transpose()
transpose_by_column = people.select("age", "pay", "id").transpose("id")
fails_column_not_grouped = people.groupBy("dept").agg(F.col("name"))
fails_aggregate_beside_column = people.select("name", F.max("age"))
fails_aggregate_in_with_column = people.withColumn("top", F.max("age"))
fails_nested_aggregate = people.agg(F.max(F.sum("age")))
fails_shortcut_of_text = people.groupBy("dept").sum("name")
fails_filter_on_ungrouped = people.groupBy("dept").count().filter("age > 1")
fails_unpivot_without_common_type = nested.unpivot("id", ["nums", "home"], "what", "n")
