"""Python functions of one row."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from fixtures import gaps, nested, orders, people, spark
from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StringType, StructType


@F.udf
def _shout(text):
    return text and text.upper() + "!"


@F.udf(returnType=IntegerType())
def _add(a, b=100):
    return None if a is None or b is None else a + 2 * b


def _returning(type_, *values, arrow=False):
    """What a column of `type_` makes of each of the values."""
    pick = F.udf(lambda n: values[n], type_, useArrow=arrow)
    return spark.range(len(values)).select("id", pick("id").alias("x"))


default_name = people.select(_shout("name"), _add("id", people.age + 1))
lambda_name = people.select(F.udf(lambda n: n * 2, "long")("id"))
default_argument = people.select(_add("id"))
keyword_arguments = people.select(_add(b=people.id, a=people.age))
no_arguments = people.select("id", F.udf(lambda: "x")().alias("x"))
literal_argument = people.select(
    _add("id", F.lit(None)).alias("a"), _add(F.lit(1), F.lit(2)).alias("b")
)
within_another = people.select(_add(_add("id"), F.length(_shout("name"))).alias("x"))
in_filter = people.filter(F.udf(lambda s: s is not None and s.isascii(), "boolean")("name"))
in_grouping = people.groupBy(_add("dept").alias("k")).agg(F.sum(_add("id")).alias("x"))
of_aggregate = people.groupBy("dept").agg(_add(F.max("id")).alias("x"))
in_join = people.join(orders, _add(people.id, F.lit(0)) == orders.person).select("id", "no")
in_window = people.select("id", F.sum(_add("id")).over(Window.partitionBy("dept")).alias("x"))
ordered_by_udf = people.orderBy(_add(F.lit(0), -people.id))
exploded = people.select(
    "id", F.explode(F.udf(lambda s: list(s or ""), ArrayType(StringType()))("name"))
)
nondeterministic = people.select(
    F.udf(lambda n: n + 1, "int").asNondeterministic()("id").alias("x")
)
many_rows = spark.range(10000).select(F.sum(_add("id")).alias("x"))
no_rows = people.filter("id < 0").select(_shout("name"))
sees_scalars = orders.select(F.udf(lambda *v: repr(v))(*orders.columns).alias("x"))
sees_nan_and_booleans = gaps.select(F.udf(lambda *v: repr(v))(*gaps.columns).alias("x"))
sees_nested = nested.select(F.udf(lambda *v: repr(v))("nums", "home", "items").alias("x"))
sees_map = nested.select(
    F.udf(lambda m: None if m is None else repr(sorted(m.items())))("tags").alias("x")
)
sees_binary = people.select(F.udf(repr)(F.col("name").cast("binary")).alias("x"))
sees_row = people.select(
    F.udf(lambda r: f"{r.id}/{r['name']}/{len(r.asDict())}")(F.struct("*")).alias("x")
)
returns_string = _returning("string", "é", None, 1, True, 1.5, Decimal("1.50"), [1, "a"])
returns_int = _returning("int", 1, None, 1.5, "1", True, 2**31)
returns_tinyint = _returning("tinyint", 1, 200)
returns_bigint = _returning("bigint", 2**62, 1.0, Decimal(1))
returns_double = _returning("double", 1.5, float("nan"), 1, "1.5", Decimal("1.5"))
returns_float = _returning("float", 0.1, 1)
returns_boolean = _returning("boolean", True, None, 1, "true")
returns_decimal = _returning("decimal(5,2)", Decimal("1.005"), Decimal(7), None, 1.5, 1)
returns_date = _returning("date", date(2024, 2, 29), datetime(2024, 1, 1, 23), None)
returns_timestamp = _returning("timestamp", datetime(2024, 2, 29, 1, 2, 3, 4), None)
returns_timestamp_ntz = _returning("timestamp_ntz", datetime(2024, 2, 29, 1, 2, 3, 4), None)
returns_interval = _returning("interval day to second", timedelta(1, 2, 3), None)
returns_binary = _returning("binary", b"\xff", bytearray(b"a"), "é", 1)
returns_array = _returning("array<int>", [1, None], (2, 3), [], None, ["a", 1.5], 7)
returns_map = _returning("map<string,int>", {"a": 1, "b": None}, {}, None, {"a": "x"})
returns_struct = _returning(
    "a int, b string", (1, "x"), [2, None], {"b": "y"}, Row(a=3, b="z"), None
)
returns_array_of_structs = _returning(
    ArrayType(StructType().add("d", "date")), [{"d": date(2024, 1, 1)}, None]
)
arrow = people.select(F.udf(lambda s, n: f"{s}:{n}", useArrow=True)("name", "age").alias("x"))
arrow_sees_nested = nested.select(
    F.udf(lambda *v: repr(v), useArrow=True)("nums", "home").alias("x")
)
arrow_returns_string = _returning("string", "a", 1, True, 1.5, None, arrow=True)
arrow_returns_double = _returning("double", 1.5, 1, None, arrow=True)
arrow_returns_struct = _returning(
    "a int, b array<string>", (1, ["x"]), {"a": 2, "b": None}, None, arrow=True
)


def closure():
    names = {10: "ten", 20: "twenty"}
    return people.withColumn("x", F.udf(lambda dept: names.get(dept, "other"))("dept"))


def two_with_one_name():
    plus = [F.udf(lambda v, n=n: v + n, "int") for n in (1, 2)]
    return people.select(plus[0]("id"), plus[1]("id"))


def registered_function():
    spark.udf.register("initial", lambda s: s and s[0])
    return spark.sql("SELECT initial(name), INITIAL('xy') AS x FROM {p}", p=people)


def registered_udf():
    add = spark.udf.register("add_twice", _add)
    return people.select(
        add("id").alias("x"), F.expr("add_twice(id, b => age)"), F.call_udf("add_twice", "id")
    )


def registered_again():
    spark.udf.register("versioned", lambda n: n + 1, "int")
    spark.udf.register("versioned", lambda n: n / 2, "double")
    return people.selectExpr("versioned(id)")


def table_function():
    @F.udtf(returnType="n int, square int")
    class Squares:
        def eval(self, count):
            for n in range(count):
                yield n, n * n

    return Squares(F.lit(3))


fails_with_exception = people.select(F.udf(lambda s: s.upper())("name"))
fails_too_many_arguments = people.select(_shout("name", "id"))
fails_struct_too_long = _returning("a int, b int", (1, 2, 3))
fails_arrow_list_for_int = _returning("int", [1], arrow=True)
