"""Generators, higher-order functions, JSON and CSV."""

from fixtures import nested, orders, people, spark
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, MapType, StringType, StructType

_json = spark.createDataFrame(
    [
        (1, '{"a": 1, "b": {"c": "é", "d": [1, 2]}, "on": "31/01/2024"}'),
        (2, '{"a": "text", "b": null}'),
        (3, "{broken"),
        (4, None),
    ],
    "id int, j string",
)
_schema = (
    StructType()
    .add("a", "long")
    .add("b", StructType().add("c", "string").add("d", ArrayType(IntegerType())))
)

explode = nested.select("id", F.explode("nums"))
explode_outer = nested.select("id", F.explode_outer("nums").alias("n"))
explode_map = nested.select(F.explode("tags"), "id")
explode_map_with_names = nested.select("id", F.explode_outer("tags").alias("k", "v"))
explode_in_with_column = nested.withColumn("item", F.explode("items")).select("id", "item.*")
explode_in_place = nested.select("nums", "id").withColumn("nums", F.explode("nums"))
explode_twice = (
    nested.withColumn("n", F.explode("nums"))
    .withColumn("s", F.explode("items.sku"))
    .select("n", "s")
)
explode_two_at_once = nested.select(F.explode("nums").alias("n"), F.explode("items.sku").alias("s"))
explode_text = nested.selectExpr("id", "explode(tags) AS (k, v)")
explode_an_aggregate = people.select(F.explode(F.collect_set("dept")))
explode_then_filter_dropped = nested.select(F.explode("nums").alias("n")).filter("id = 1")
explode_dates = orders.filter("no = 101").select(
    F.explode(F.sequence("day", F.date_add("day", 2))).alias("d")
)
posexplode = nested.select("id", F.posexplode("nums"))
posexplode_outer_map = nested.select("id", F.posexplode_outer("tags").alias("p", "k", "v"))
inline = nested.select("id", F.inline("items"))
inline_outer = nested.select("id", F.inline_outer("items"))
stack = people.select("id", F.stack(F.lit(2), F.lit("age"), "age", F.lit("dept"), "dept"))
json_tuple = _json.select("id", F.json_tuple("j", "a", "b"))
zip_and_explode = nested.select(F.explode(F.arrays_zip("nums", "items")).alias("z")).select(
    "z.nums", "z.items.sku"
)
transform = nested.select(F.transform("nums", lambda x: x * nested.id).alias("x"))
transform_with_index = nested.select(
    F.transform("nums", lambda x, i: F.struct(x.alias("n"), i.alias("i"))).alias("x")
)
transform_structs = nested.select(
    F.transform("items", lambda s: s.withField("n", s["n"] + 1)).alias("x")
)
transform_within_transform = nested.select(
    F.transform("nums", lambda x: F.transform("nums", lambda y: x - y)).alias("x")
)
lambda_beside_column_x = nested.withColumn("x", F.lit(10)).select(
    F.transform("nums", lambda x: x + F.col("x")).alias("y")
)
lambda_default_name = nested.select(F.filter("nums", lambda x: x > 1))
filter_array = nested.select(F.filter("items", lambda s: s.n.isNotNull()).alias("x"))
exists_and_forall = nested.select(
    F.exists("nums", lambda x: x > 5).alias("a"), F.forall("nums", lambda x: x > 0).alias("b")
)
aggregate = nested.select(
    F.aggregate("nums", F.lit(0), lambda s, x: s + F.coalesce(x, F.lit(0)), lambda s: s / 2).alias(
        "x"
    )
)
zip_with = nested.select(
    F.zip_with("nums", "items", lambda n, s: F.concat_ws(":", s.sku, n)).alias("x")
)
sort_with_comparator = nested.filter("id = 1").select(
    F.array_sort("nums", lambda a, b: b - a).alias("x")
)
map_lambdas = nested.select(
    F.transform_keys("tags", lambda k, v: F.upper(k)).alias("a"),
    F.map_filter("tags", lambda k, v: v > 1).alias("b"),
)
map_zip_with = nested.select(
    F.map_zip_with("tags", F.create_map(F.lit("z"), "id"), lambda k, a, b: F.coalesce(a, b)).alias(
        "x"
    )
)
array_functions = nested.select(
    F.size("nums"),
    F.array_contains("nums", 5),
    F.array_distinct("nums"),
    F.slice("nums", 1, 2),
    F.array_join("nums", ",", "?"),
)
from_json_struct_type = _json.select("id", F.from_json("j", _schema))
from_json_flattened = _json.withColumn("j", F.from_json("j", _schema)).select("j.*")
from_json_ddl = _json.select(F.from_json("j", "a STRING, b STRING").alias("x"))
from_json_map = _json.select(F.from_json("j", MapType(StringType(), StringType())))
from_json_array = _json.select(F.from_json("j", ArrayType(_schema)).alias("x"))
from_json_options = _json.select(
    F.from_json("j", "on DATE", {"dateFormat": "dd/MM/yyyy"}).alias("x")
)
from_json_inferred = _json.select(F.from_json("j", F.schema_of_json('{"a": 1}')).alias("x"))
get_json_object = _json.select(F.get_json_object("j", "$.b.d[1]"))
to_json_row = orders.select(F.to_json(F.struct("*")).alias("x"))
to_json_nested = nested.select(F.to_json("home"), F.to_json("items"), F.to_json("nums"))
to_json_options = orders.select(
    F.to_json(
        F.struct("qty", "at"), {"ignoreNullFields": "false", "timestampFormat": "HH:mm"}
    ).alias("x")
)
csv_there_and_back = people.select(
    F.from_csv(
        F.to_csv(F.struct("id", "name"), {"sep": ";"}), "i INT, n STRING", {"sep": ";"}
    ).alias("x")
)
variant = _json.select(F.try_parse_json("j").alias("v")).select(
    "v", F.try_variant_get("v", "$.a", "int").alias("a")
)
fails_explode_inside_expression = nested.select(F.explode("nums") + 1)
fails_explode_a_number = nested.select(F.explode("id"))
fails_explode_map_with_one_name = nested.withColumn("x", F.explode("tags"))
fails_from_json_failfast = _json.select(F.from_json("j", _schema, {"mode": "FAILFAST"}))
