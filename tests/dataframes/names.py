"""The names of columns that were given none."""

from fixtures import nested, orders, people
from pyspark.sql import Window
from pyspark.sql import functions as F

_age = F.col("age")
_name = F.col("name")

arithmetic = people.select(_age + 1, 1 - _age, _age * 2.5, _age / 2, _age % 3, -_age, _age**2)
comparisons = people.select(_age == 34, _age != 34, _age < 30, _age >= 30, _age.eqNullSafe(None))
logic = people.select((_age > 1) & (_age < 40), (_age > 40) | _name.isNull(), ~(_age > 30))
predicates = people.select(
    _age.isNotNull(), _age.isin(19, 28), _age.between(20, 40), F.isnan("pay")
)
matching = people.select(
    _name.like("A%"), _name.ilike("a%"), _name.rlike("^.n"), _name.contains("n")
)
affixes = people.select(_name.startswith("A"), _name.endswith("b"), _name.substr(1, 2), _name[1:2])
cast_of_column = people.select(_age.cast("string"), _age.cast("long").cast("double"))
cast_of_expression = people.select((_age + 1).cast("string"), F.lit("1").cast("int"))
cast_of_alias = people.select(_age.alias("years").cast("long"))
cast_of_field = nested.select(F.col("home.geo.lat").cast("int"))
cast_inside = people.select(_age.cast("decimal(5,1)") + 1, F.length(_age.cast("string")))
try_cast = people.select(_name.try_cast("int"), F.upper(_name).try_cast("int"))
alias_inside = people.select(_age.alias("years") + 1, _age.alias("a").alias("b"))
case_when = people.select(F.when(_age > 30, "old").when(_age > 20, "mid").otherwise("young"))
extraction = nested.select(
    nested.home.city, nested.home["geo"]["lat"], nested.tags["a"], nested.items.sku
)
array_item = nested.filter("id = 1").select(
    nested.nums[0], nested.items[1].sku, F.element_at("nums", -1)
)
strings = people.select(
    F.upper("name"), F.trim("name"), F.concat_ws("-", "name", "id"), F.lpad("name", 5, "*")
)
regex = people.select(
    F.regexp_replace("name", "n+", "_"), F.regexp_extract("name", "(.)n", 1), F.split("name", "o")
)
numbers = people.select(
    F.round("pay"),
    F.round("pay", 1),
    F.ceil("pay"),
    F.log("pay"),
    F.log(2.0, "pay"),
    F.pow("id", 2),
)
nulls = people.select(
    F.coalesce("age", F.lit(0)), F.nvl("name", F.lit("?")), F.greatest("id", "age")
)
dates = orders.select(
    F.year("day"),
    F.date_add("day", 1),
    F.datediff("day", "at"),
    F.to_date("at"),
    F.trunc("day", "month"),
)
times = orders.select(
    F.date_format("at", "yyyy-MM"),
    F.date_trunc("hour", "at"),
    F.unix_timestamp("at"),
    F.to_timestamp("day"),
)
constructors = people.select(
    F.array("id", "age"), F.struct("id", "name"), F.create_map("id", "name")
)
struct_fields = people.select(
    F.struct(_age + 1, F.lit("x"), _name.alias("n"), _age.cast("long")).alias("s")
)
struct_of_star = people.select(F.struct("*").alias("s"), F.hash("*"))
hashes = people.select(
    F.md5("name"), F.sha2("name", 256), F.xxhash64("id", "name"), F.crc32("name")
)
aggregates = people.agg(
    F.sum("age"), F.avg("age"), F.mean("pay"), F.min("name"), F.stddev("age"), F.variance("age")
)
counts = people.agg(
    F.count("*"),
    F.count(F.lit(1)),
    F.count("age"),
    F.countDistinct("age", "dept"),
    F.sum_distinct("age"),
)
aggregate_arithmetic = people.agg(
    F.sum("age") / F.count("id"), F.sum(_age + 1), F.max("age").cast("string")
)
aggregate_of_cast = people.agg(F.sum(_age.cast("double")), F.count(F.when(_age > 30, 1)))
first_and_last = people.filter("id = 1").agg(
    F.first("age"), F.last("name", True), F.collect_list("id")
)
grouping_expression = people.groupBy(_age > 30, _age.cast("string"), F.length("name")).count()
window_rank = people.select("id", F.rank().over(Window.partitionBy("dept").orderBy(_age.desc())))
window_sum = people.select(
    F.sum("age").over(Window.partitionBy("dept")), F.lag("age").over(Window.orderBy("id"))
)
window_frame = people.select(F.sum("age").over(Window.orderBy("id").rowsBetween(-1, 1)))
sql_text = people.select(
    F.expr("age + 1"), F.expr("CAST(age AS STRING)"), F.expr("if(age > 30, 1, 0)")
)
qualified = people.alias("p").select(F.col("p.age") + 1, F.upper("p.name"), "p.id")
other_case = people.select(F.col("AGE") + 1, F.upper("NAME"))
used_later = (
    people.groupBy("dept").agg(F.sum("age")).filter(F.col("sum(age)") > 40).select("`sum(age)`")
)
renamed_later = people.groupBy("dept").max("pay").withColumnRenamed("max(pay)", "top")
