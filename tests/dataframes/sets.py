"""Set operations and duplicates."""

from functools import reduce

from fixtures import depts, gaps, nested, orders, others, pairs, people, spark
from pyspark.sql import functions as F

union = pairs.union(others)
union_all = pairs.unionAll(pairs)
union_distinct = pairs.union(others).distinct()
union_by_position = people.select("id", "age").union(people.select("age", "id"))
union_widens = people.select("id", "age").union(orders.select("no", "price"))
union_date_and_timestamp = orders.select("day").union(orders.select("at"))
union_with_null = pairs.select("k", F.lit(None).alias("v")).union(others)
union_then_left_column = pairs.union(others).filter(pairs.v > 1)
union_of_many = reduce(
    lambda a, b: a.union(b), [others.withColumn("n", F.lit(n)) for n in range(12)]
)
union_of_limits = people.orderBy("id").limit(1).union(people.orderBy(F.desc("id")).limit(1))
union_of_maps = nested.union(nested)
by_name = pairs.unionByName(others.select("v", "k"))
by_name_other_case = pairs.unionByName(others.toDF("K", "V").select("V", "K"))
by_name_missing = people.unionByName(depts, allowMissingColumns=True)
by_name_struct_order = spark.sql("SELECT named_struct('a', 1, 'b', 'x') s").unionByName(
    spark.sql("SELECT named_struct('b', 'y', 'a', 2) s")
)
by_name_struct_missing = nested.select("home").unionByName(
    spark.sql("SELECT named_struct('zip', 7, 'city', 'Rome') home"), True
)
by_name_array_of_structs = nested.select("items").unionByName(
    spark.sql("SELECT array(named_struct('n', 7, 'w', 1.5)) items"), True
)
intersect = pairs.intersect(others)
intersect_all = pairs.intersectAll(pairs.union(others).filter("k = 'b'"))
subtract = pairs.subtract(others)
except_all = pairs.exceptAll(others)
except_itself = people.exceptAll(people.filter("age > 30"))
distinct = pairs.distinct()
distinct_nan = gaps.union(gaps).select("d").distinct()
distinct_nested = nested.union(nested).drop("tags").distinct()
drop_duplicates = pairs.dropDuplicates()
drop_duplicates_subset = pairs.filter("v IS NULL OR v != 2").dropDuplicates(["k"])
drop_duplicates_keys = people.drop_duplicates(["AGE"]).select("age")
drop_duplicates_keeps_whole_rows = people.dropDuplicates(["dept"]).intersect(people).count()
drop_duplicates_beside_a_map = nested.union(nested).dropDuplicates(["id"])
drop_duplicates_repeated_name = pairs.join(others, "k").dropDuplicates(["k", "v"])
fails_union_of_other_width = pairs.union(people)
fails_union_of_other_types = nested.select("nums").union(people.select("id"))
fails_by_name_missing = pairs.unionByName(others.toDF("k", "w"))
fails_by_name_repeated = pairs.select("k", "k").unionByName(others.select("k", "k"))
fails_by_name_struct_missing = nested.select("home").unionByName(
    spark.sql("SELECT named_struct('city', 'Rome') home")
)
fails_intersect_of_maps = nested.intersect(nested)
fails_drop_duplicates_unknown = pairs.dropDuplicates(["nope"])
