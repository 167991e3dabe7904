"""createDataFrame."""

from collections import namedtuple
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from fixtures import gaps, nested, orders, spark
from pyspark.sql import Row
from pyspark.sql.types import IntegerType, StringType, StructField, StructType

_schema = StructType([StructField("n", IntegerType(), False), StructField("s", StringType())])

flat_fixture = orders
nested_fixture = nested
gaps_fixture = gaps
tuples = spark.createDataFrame([(1, "a"), (2, None)])
tuples_with_names = spark.createDataFrame([[1, "a"], [None, "b"]], ["n", "s"])
repeated_names = spark.createDataFrame([(1, 2)], ["n", "n"])
inferred_scalars = spark.createDataFrame(
    [
        (
            True,
            1.5,
            Decimal("1.5"),
            b"\x00",
            date(1, 1, 1) + timedelta(700000),
            datetime(2024, 1, 1, 1),
            timedelta(1, 2),
        )
    ]
)
inferred_nested = spark.createDataFrame(
    [([1, None], {"a": [1.5]}, Row(x=1, y="z"), (1, "a"))], ["l", "m", "r", "t"]
)
dicts = spark.createDataFrame([{"b": 1, "a": "x"}, {"b": 2, "a": None}])
dicts_with_schema = spark.createDataFrame([{"s": "x", "n": 1}, {"n": 2}], _schema)
rows = spark.createDataFrame([Row(b=1, a="x"), Row(b=2, a="y")])
named_tuples = spark.createDataFrame([namedtuple("Point", "x y")(1, 2.0)])
struct_type = spark.createDataFrame([(1, "a")], _schema)
ddl_with_colons = spark.createDataFrame([(1, "a")], "n: int, s: string")
small_types = spark.createDataFrame(
    [(-128, 32767, 0.1, Decimal("1e30"))], "a tinyint, b smallint, c float, d decimal(38,2)"
)
timestamp_without_zone = spark.createDataFrame(
    [(datetime(1969, 12, 31, 23, 59, 59, 999999),)], "t timestamp_ntz"
)
single_values = spark.createDataFrame([1, 2, None], IntegerType())
single_values_ddl = spark.createDataFrame(["a", "b"], "string").toDF("s")
awkward_text = spark.createDataFrame([("",), ("a\x00b",), ("'\"\\",), ("😀\n",), ("NULL",)], ["s"])
special_doubles = spark.createDataFrame(
    [(float("inf"),), (float("nan"),), (5e-324,), (1 / 3,)], ["d"]
)
empty = spark.createDataFrame([], _schema)
empty_nested = spark.createDataFrame([], "a array<struct<x:int>>, m map<string,date>")
empty_without_columns = spark.createDataFrame([], StructType())
many_rows = spark.createDataFrame([(n, str(n)) for n in range(5000)], ["n", "s"]).selectExpr(
    "sum(n)", "max(s)"
)
pandas_frame = spark.createDataFrame(
    pd.DataFrame({"n": [1, 2], "d": [0.5, 1.5], "s": ["a", None], "b": [True, False]})
)
pandas_times = spark.createDataFrame(
    pd.DataFrame({"t": pd.to_datetime(["2024-01-01 10:00"]), "d": [date(2024, 1, 1)]})
)
pandas_with_schema = spark.createDataFrame(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), _schema)
numpy_array = spark.createDataFrame(np.array([[1, 2], [3, 4]]), ["a", "b"])
arrow_table = spark.createDataFrame(
    pa.table({"n": pa.array([1, None], pa.int16()), "l": [["a"], None], "s": [{"x": 1.5}, None]})
)
arrow_with_schema = spark.createDataFrame(pa.table({"n": [1, 2], "s": ["x", None]}), _schema)
fails_empty_without_schema = spark.createDataFrame([])
fails_only_nulls = spark.createDataFrame([(None,)], ["a"])
fails_null_in_required_field = spark.createDataFrame([(None, "a")], _schema)
fails_row_too_long = spark.createDataFrame([(1, "a", 2)], _schema)
