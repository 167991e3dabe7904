"""Methods and operators of Column, and literals."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
from fixtures import gaps, nested, orders, people, spark
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DecimalType, StringType

_one = spark.range(1)

when_without_otherwise = people.select("id", F.when(people.age > 30, people.pay).alias("x"))
when_widens = people.select(
    F.when(people.id == 1, 1).when(people.id == 2, 2.5).otherwise(None).alias("x")
)
isin_list = people.filter(people.name.isin(["Ann", "李雷"]))
isin_negated_with_null = people.filter(~people.age.isin(34, None))
isin_empty = people.select("id", people.age.isin([]).alias("x"))
isin_columns = people.filter(F.lit(10).isin(people.dept, people.id + 4))
between_date_text = orders.filter(orders.day.between("2024-01-01", "2024-02-01"))
compare_with_python_dates = orders.filter(
    (orders.day > date(2024, 1, 1)) & (orders.at < datetime(2024, 1, 31, 9, 30))
)
compare_with_none = people.select((people.age == F.lit(None)).alias("x"))
compare_number_with_text = people.filter(people.age == "34")
nan_is_greatest = gaps.select(
    "d", (gaps.d > 1e300).alias("big"), (gaps.d == F.lit(float("nan"))).alias("eq"), gaps.d.isNaN()
)
bitwise = people.select(
    people.id.bitwiseAND(6),
    people.id.bitwiseOR(8),
    people.id.bitwiseXOR(people.age),
    F.bitwise_not("id"),
)
reversed_operators = people.select(
    10 / people.id, 10 % people.id, 2**people.id, True & (people.id > 2)
)
decimal_arithmetic = orders.select(
    orders.price * orders.qty, orders.price / 3, orders.price + 1, orders.price * 1.1
)
decimal_literal_arithmetic = orders.select((orders.price * Decimal("1.25")).alias("x"))
date_arithmetic = orders.select(
    (orders.day + 1).alias("a"), (orders.day - date(2024, 1, 1)).alias("b")
)
timestamp_arithmetic = orders.select(
    (orders.at + timedelta(hours=36)).alias("a"),
    (orders.at - F.expr("INTERVAL 1 MONTH")).alias("b"),
)
substr_of_columns = people.select(people.name.substr(F.lit(-2), people.id).alias("x"))
get_item = nested.select(nested.tags.getItem("b"), nested.home.getField("geo").getField("lon"))
get_item_by_column = people.select(F.create_map(F.lit(10), F.lit("ten"))[people.dept].alias("x"))
split_and_get = people.select(F.split("name", "n").getItem(0).alias("x"))
with_field = nested.select(nested.home.withField("zip", F.lit(1)).alias("h"))
with_field_replaces = nested.select(nested.home.withField("CITY", nested.id).alias("h"))
with_field_nested = nested.select(nested.home.withField("geo.alt", F.lit(0)).alias("h"))
drop_fields = nested.select(nested.home.dropFields("geo.lon", "nope").alias("h"))
fields_in_sequence = nested.select(nested.home.withField("n", F.lit(1)).dropFields("geo"))
cast_to_types = people.select(
    people.pay.cast(DecimalType(8, 1)), people.id.astype(StringType()), people.age.cast("boolean")
)
cast_nested = nested.select(
    nested.nums.cast(ArrayType(StringType())), nested.tags.cast("map<string,double>")
)
cast_struct_by_position = nested.select(nested.home.cast("struct<c:string,g:struct<y:int,x:int>>"))
cast_nested_to_text = nested.select(*[F.col(c).cast("string") for c in nested.columns])
cast_timestamp = orders.select(
    orders.at.cast("long"), orders.at.cast("string"), orders.at.cast("timestamp_ntz")
)
column_transform = people.select(people.name.transform(F.upper).alias("x"))
call_function = people.select(F.call_function("nvl2", people.age, F.lit("y"), F.lit("n")))
literal_integers = _one.select(F.lit(1), F.lit(-(2**31)), F.lit(2**31), F.lit(2**63 - 1))
literal_floats = _one.select(
    F.lit(1.0), F.lit(1e-7), F.lit(1e21), F.lit(float("nan")), F.lit(float("-inf"))
)
literal_strings = _one.select(
    F.lit(""), F.lit("it's"), F.lit("a\\b\n"), F.lit("😀"), F.lit("${x} :y ?")
)
literal_null_and_booleans = _one.select(F.lit(None), F.lit(True), F.lit(None).cast("date"))
literal_decimals = _one.select(
    F.lit(Decimal("1.50")), F.lit(Decimal("-0.001")), F.lit(Decimal("12345678901234567890"))
)
literal_dates = _one.select(F.lit(date(1969, 12, 31)), F.lit(datetime(2024, 2, 29, 1, 2, 3, 400)))
literal_aware_timestamp = _one.select(
    F.lit(datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5))))
)
literal_interval = _one.select(F.lit(timedelta(days=-1, seconds=90, microseconds=5)))
literal_bytes = _one.select(F.lit(b"\x00\xff"), F.lit(bytearray(b"ab")))
literal_lists = _one.select(F.lit([1, 2]), F.lit([["a"], []]), F.lit([1, None, 2.5]), F.lit([]))
literal_numpy = _one.select(
    F.lit(np.int8(1)).alias("a"),
    F.lit(np.float32(0.5)).alias("b"),
    F.lit(np.array([1, 2])).alias("c"),
)
fails_cast_of_text = people.select(people.name.cast("int"))
fails_unknown_type = people.select(people.id.cast("integre"))
fails_division_by_zero = people.select(people.id / 0)
fails_overflow = people.select(people.id + (2**31 - 1))
fails_index_out_of_bounds = nested.select(nested.nums[5])
fails_drop_all_fields = nested.select(nested.home.dropFields("city", "geo"))
fails_with_field_on_number = people.select(people.id.withField("a", F.lit(1)))
fails_unknown_function = people.select(F.call_function("no_such_function", people.id))
fails_raise_error = people.select(F.when(people.id == 3, F.raise_error("stop")).otherwise(1))
