"""Python functions of pandas and Arrow batches."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from fixtures import depts, gaps, nested, orders, pairs, people, spark
from pyspark.sql import Window
from pyspark.sql import functions as F


@F.pandas_udf("double")
def _ratio(a: pd.Series, b: pd.Series) -> pd.Series:
    return a / b


@F.pandas_udf("double")
def _mean(values: pd.Series) -> float:
    return values.mean()


@F.arrow_udf("string")
def _upper(texts: pa.Array) -> pa.Array:
    return pc.utf8_upper(texts)


def _unchanged(df):
    columns = (F.pandas_udf(lambda s: s, f.dataType)(f.name).alias(f.name) for f in df.schema)
    return df.select(*columns)


scalar = people.select(_ratio("pay", "age"))
scalar_keywords = people.select(_ratio(b=people.id, a=people.age).alias("x"))
scalar_in_filter = people.filter(_ratio("age", "id") > 9)
scalar_text = people.select(F.pandas_udf(lambda s: s.str.len(), "int")("name").alias("x"))
scalar_times = orders.select(F.pandas_udf(lambda s: s.dt.floor("h"), "timestamp")("at").alias("x"))
scalar_many_rows = spark.range(1, 30000).select(F.sum(_ratio("id", F.lit(2))).alias("x"))
scalar_types = _unchanged(orders)
scalar_nan_becomes_null = _unchanged(gaps)
scalar_collections = _unchanged(nested.select("nums", "tags"))
scalar_dtypes = orders.filter("no = 100").select(
    F.pandas_udf(lambda *v: pd.Series([str([str(s.dtype) for s in v])]), "string")(
        *orders.columns
    ).alias("x")
)
struct_in = nested.select(F.pandas_udf(lambda f: f["city"], "string")("home").alias("x"))
struct_out = people.select(
    F.pandas_udf(lambda s: pd.DataFrame({"n": s * 2, "s": s.astype(str)}), "n long, s string")(
        "id"
    ).alias("x")
)
aggregate = people.groupBy("dept").agg(_mean("age"), _mean("pay").alias("pay"))
aggregate_without_keys = people.select(_mean("age"))
aggregate_over_partition = people.withColumn("x", _mean("age").over(Window.partitionBy("dept")))
aggregate_over_frame = people.withColumn(
    "x", _mean("pay").over(Window.orderBy("id").rowsBetween(-1, 0))
)
arrow_scalar = people.select(_upper("name"))


def iterator():
    @F.pandas_udf("long")
    def shifted(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        offset = 1000
        for batch in batches:
            yield batch + offset

    return people.select(shifted("id"))


def iterator_of_tuples():
    @F.pandas_udf("long")
    def product(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for a, b in batches:
            yield a * b

    return people.select(product("id", "age"))


def arrow_iterator():
    @F.arrow_udf("int")
    def negated(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        yield from map(pc.negate, batches)

    return people.select(negated("age"))


def arrow_aggregate():
    @F.arrow_udf("long")
    def total(values: pa.Array) -> int:
        return pc.sum(values).as_py()

    return pairs.groupBy("k").agg(total("v"))


def registered():
    spark.udf.register("ratio", _ratio)
    return spark.sql("SELECT ratio(pay, id) FROM {p}", p=people)


def registered_aggregate():
    spark.udf.register("pandas_mean", _mean)
    return spark.sql("SELECT dept, pandas_mean(age) AS x FROM {p} GROUP BY dept", p=people)


map_filters = people.mapInPandas(lambda frames: (f[f.id > 3] for f in frames), people.schema)
map_adds_rows = pairs.mapInPandas(
    lambda frames: (f[["k"]] for f in frames for _ in range(2)), "k string"
)
map_matches_by_name = pairs.mapInPandas(lambda frames: frames, "v int, k string")
map_yields_nothing = pairs.mapInPandas(lambda frames: (f for f in frames if False), "n long")
map_then_more = (
    orders.mapInPandas(lambda frames: frames, orders.schema).groupBy("status").sum("price")
)
map_arrow = people.mapInArrow(
    lambda batches: (b.filter(pc.field("age") > 30) for b in batches), people.schema
)
map_arrow_nested = nested.mapInArrow(lambda batches: batches, nested.schema)
apply = people.groupBy("dept").applyInPandas(
    lambda f: f.assign(pay=f.pay - f.pay.mean()), people.schema
)
apply_with_key = pairs.groupBy("k").applyInPandas(
    lambda key, f: pd.DataFrame([(*key, len(f))]), "k string, n long"
)
apply_by_expression = people.groupBy(people.id % 2).applyInPandas(
    lambda key, f: pd.DataFrame({"n": [f.shape[1]], "k": key}), "k int, n int"
)
apply_without_keys = people.groupBy().applyInPandas(
    lambda f: f.nlargest(2, "pay")[["id"]], "id int"
)
apply_returns_empty = pairs.groupBy("k").applyInPandas(
    lambda f: f if len(f) > 2 else pd.DataFrame(), pairs.schema
)
apply_to_nothing = pairs.limit(0).groupBy("k").applyInPandas(lambda f: f, pairs.schema)
apply_arrow = people.groupBy("dept").applyInArrow(
    lambda t: t.sort_by("id").slice(0, 1), people.schema
)
apply_arrow_with_key = pairs.groupBy("k").applyInArrow(
    lambda key, t: pa.table({"k": [str(key[0].as_py())], "n": [len(t)]}), "k string, n long"
)
cogroup = (
    people.groupBy("dept")
    .cogroup(depts.groupBy("dept"))
    .applyInPandas(
        lambda key, a, b: pd.DataFrame([(*key, len(a), len(b))]), "dept int, a int, b int"
    )
)
cogroup_arrow = (
    people.groupBy("dept")
    .cogroup(depts.groupBy("dept"))
    .applyInArrow(lambda a, b: pa.table({"a": [len(a)], "b": [len(b)]}), "a long, b long")
)
fails_wrong_length = people.select(F.pandas_udf(lambda s: pd.concat([s, s]), "int")("id"))
fails_text_for_number = people.select(F.pandas_udf(lambda s: s, "int")("name"))
fails_apply_with_other_columns = pairs.groupBy("k").applyInPandas(lambda f: f, "k string, w int")
fails_map_raises = pairs.mapInPandas(lambda frames: (f["nope"] for f in frames), pairs.schema)
