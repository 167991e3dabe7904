"""Subqueries, spark.sql, temporary views and table functions."""

from datetime import date
from decimal import Decimal

from fixtures import depts, nested, orders, people, spark
from pyspark.sql import functions as F

_own_orders = orders.where(F.col("person") == F.col("id").outer())

scalar = people.filter(F.col("age") > people.select(F.avg("age")).scalar())
scalar_in_select = people.select("id", orders.select(F.max("price")).scalar().alias("top"))
scalar_correlated = people.withColumn("n", _own_orders.select(F.count("*")).scalar())
scalar_of_itself = people.alias("a").where(
    F.col("pay")
    == people.alias("b")
    .where(F.col("b.dept") == F.col("a.dept").outer())
    .select(F.max("pay"))
    .scalar()
)
exists = people.filter(_own_orders.exists())
not_exists = people.filter(~_own_orders.exists())
isin_frame = people.filter(F.col("dept").isin(depts.select("dept")))
not_in_frame_with_null = people.filter(~F.col("dept").isin(depts.select("dept")))
isin_collected = people.filter(people.id.isin([row.person for row in orders.collect()]))
lateral = people.lateralJoin(_own_orders.select("no"))
lateral_left = people.lateralJoin(
    _own_orders.orderBy(F.desc("no")).limit(1).select("no"), how="left"
)
lateral_table_function = nested.select("id", "nums").lateralJoin(
    spark.tvf.explode(F.col("nums").outer())
)
table_function = spark.tvf.posexplode(F.array(F.lit("a"), F.lit("b")))
sql = spark.sql("SELECT 1, 'a' AS s, 1.50, array(1L)")
sql_then_frame = (
    spark.sql("SELECT * FROM VALUES (1, 'a'), (2, 'b') t(n, s)").filter("t.n > 1").select("s")
)
sql_named = spark.sql(
    "SELECT :n + 1 AS n, :s AS s, :d AS d, :m AS m",
    args={"n": 1, "s": "it's", "d": date(2024, 1, 1), "m": Decimal("1.50")},
)
sql_positional = spark.sql("SELECT ? AS a, ? AS b, '?' AS c", args=[1.5, None])
sql_array_argument = spark.sql("SELECT explode(:a) AS n", args={"a": F.array(F.lit(1), F.lit(2))})
sql_identifier = spark.sql("SELECT IDENTIFIER(:c) FROM {p}", args={"c": "age"}, p=people)
sql_frame = spark.sql("SELECT dept, count(*) FROM {p} WHERE age > {n} GROUP BY ALL", p=people, n=20)
sql_two_frames = spark.sql(
    "SELECT p.name, d.name FROM {p} p JOIN {d} d USING (dept)", p=people, d=depts
)
sql_column = spark.sql("SELECT {c} FROM {p}", c=people.age, p=people)
ordered_sql = spark.sql(
    "WITH t AS (SELECT * FROM {p}) SELECT name FROM t ORDER BY id DESC", p=people
)
range_to = spark.range(3)
range_with_step = spark.range(10, -3, -4, 2)
range_empty = spark.range(5, 5)


def view():
    people.filter("age > 20").createOrReplaceTempView("adults")
    return spark.sql("SELECT name, age + 1 FROM ADULTS")


def view_as_table():
    people.createOrReplaceTempView("staff")
    return (
        spark.table("staff").join(spark.read.table("staff").select("id"), "id").select("staff.name")
    )


def view_in_expression():
    orders.createOrReplaceTempView("sales")
    return people.filter("id IN (SELECT person FROM sales)")


def view_of_a_view():
    people.createOrReplaceTempView("steps")
    spark.sql("SELECT steps.id FROM steps").createOrReplaceTempView("next_steps")
    return spark.table("next_steps").filter("id > 4")


def view_made_in_sql():
    spark.sql("CREATE OR REPLACE TEMPORARY VIEW digits AS SELECT id AS n FROM range(3)")
    return spark.table("digits")


def view_replaced():
    people.createOrReplaceTempView("latest")
    depts.createOrReplaceTempView("latest")
    return spark.table("latest")


def setting_ansi_off():
    spark.conf.set("spark.sql.ansi.enabled", "false")
    return people.select(people.name.cast("int"), people.id / 0)


def setting_time_zone():
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    return spark.range(1).select(F.hour(F.timestamp_seconds("id")).alias("h"))


def fails_view_dropped():
    people.createOrReplaceTempView("brief")
    spark.catalog.dropTempView("brief")
    return spark.table("brief")


fails_unknown_table = spark.table("no_such_table")
fails_unbound_parameter = spark.sql("SELECT :a, :b", args={"a": 1})
fails_scalar_of_many_rows = people.select(orders.select("no").scalar())
fails_scalar_of_two_columns = people.select(orders.select("no", "qty").limit(1).scalar())
