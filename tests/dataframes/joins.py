"""Joins, and which side a column belongs to."""

from fixtures import depts, orders, others, pairs, people
from pyspark.sql import functions as F

_on = people.dept == depts.dept
_a = people.alias("a")
_b = people.alias("b")

inner = people.join(depts, _on)
left = people.join(depts, _on, "left")
right = people.join(depts, _on, "right_outer")
full = people.join(depts, _on, "outer")
semi = people.join(depts, _on, "left_semi")
anti = people.join(depts, _on, "anti")
cross = people.select("id").crossJoin(depts.select("city"))
cross_with_condition = people.join(depts, _on, "cross")
without_condition = others.join(depts)
left_without_condition = others.join(depts.limit(0), how="left")
name_inner = people.join(depts, "dept")
name_left = people.join(depts, ["dept"], "leftouter")
name_right = people.join(depts, "dept", "right")
name_full = people.join(depts, "dept", "full")
name_semi = people.join(depts, "dept", "semi")
name_anti = people.join(depts, "dept", "left_anti")
names_in_another_order = pairs.join(others, ["v", "k"], "full")
name_in_another_case = people.join(depts.withColumnRenamed("dept", "DEPT"), "Dept")
name_of_two_types = people.join(
    depts.withColumn("dept", F.col("dept").cast("long")), "dept", "full"
)
name_then_both_keys = people.join(depts, "dept", "full").select("dept", people.dept, depts.dept)
name_then_qualified_keys = _a.join(depts.alias("d"), "dept", "left").select(
    "a.dept", "d.dept", "d.name"
)
name_then_qualified_star = _a.join(depts.alias("d"), "dept", "left").select("d.*")
name_then_filter_hidden_key = people.join(depts, "dept", "left").filter(depts.dept.isNull())
name_twice = people.join(depts.drop("name"), "dept").join(
    depts.select("dept", F.col("name").alias("unit")), "dept"
)
list_of_conditions = pairs.join(others, [pairs.k == others.k, pairs.v >= others.v])
null_safe = pairs.join(others, pairs.v.eqNullSafe(others.v))
inequality = people.join(
    orders, (people.id < orders.qty) | (people.id == orders.person), "left"
).select("id", "no")
condition_as_text = _a.join(orders.alias("o"), F.expr("a.id = o.person AND o.qty > 1")).select(
    "a.name", "o.no"
)
select_sides = people.join(depts, _on).select(people.name, depts["name"].alias("unit"))
select_side_star = people.join(depts, _on).select(people["*"], depts.city)
drop_one_side = people.join(depts, _on, "left").drop(depts.dept).drop(people.name)
drop_qualified = _a.join(depts.alias("d"), F.col("a.dept") == F.col("d.dept")).drop(F.col("d.name"))
drop_both_by_name = people.join(depts, _on).drop("name")
rename_both = people.join(depts, _on).withColumnRenamed("name", "n")
with_column_from_sides = people.join(depts, _on).withColumn(
    "label", F.concat(people.name, depts.name)
)
side_after_later_steps = (
    people.join(depts, _on).withColumn("x", F.lit(1)).filter("id > 1").select(depts.name, "x")
)
qualifier_after_with_column = (
    _a.join(depts.alias("d"), "dept").withColumn("x", F.lit(1)).select("a.name", "d.name")
)
group_by_side = people.join(depts, _on).groupBy(depts.name).agg(F.count(people.name))
ordered_by_side = people.join(depts, _on).select("id").orderBy(depts.name, people.name.desc())
three_frames = (
    orders.join(people, orders.person == people.id)
    .join(depts, _on, "left")
    .select(orders.no, people.name, depts.name)
)
broadcast = people.join(F.broadcast(depts), _on).select(people.id, depts.name)
hint = people.join(depts.hint("merge"), "dept")
column_from_before_a_filter = (
    people.filter("id < 4").join(depts.distinct(), _on).select(people.id, depts.name)
)
self_by_name = people.join(people, "id")
self_with_aliases = _a.join(
    _b, (F.col("a.age") == F.col("b.age")) & (F.col("a.id") < F.col("b.id"))
).select("a.name", "b.*")
self_with_aliased_frames = _a.join(_b, F.col("a.id") == F.col("b.id") + 1, "left").select(
    "a.id", F.col("b.name")
)
self_with_renamed = people.join(
    people.select(F.col("id").alias("boss"), F.col("name").alias("by")),
    F.col("id") == F.col("boss") + 1,
)
self_anti = people.join(people.filter("age > 30"), "id", "left_anti")


def self_with_its_aggregate():
    top = people.groupBy(F.col("dept").alias("d")).agg(F.max("pay").alias("top"))
    return people.join(top, (F.col("dept") == top.d) & (F.col("pay") == top.top)).select(
        "id", "top"
    )


def self_with_its_aggregate_by_name():
    return people.join(people.groupBy("dept").agg(F.avg("age").alias("mean")), "dept", "left")


def self_on_the_same_column():
    older = people.filter("age > 30")
    return people.join(older, people.id == older.id)


def two_branches_of_one_frame():
    paid = orders.filter("status = 'paid'").select(
        F.col("person").alias("p"), F.col("no").alias("n")
    )
    unpaid = orders.filter("status = 'open'").select(
        F.col("person").alias("p"), F.col("no").alias("n")
    )
    return paid.join(unpaid, paid.p == unpaid.p).select(paid.n, unpaid.n)


fails_ambiguous_select = people.join(depts, _on).select("name")
fails_ambiguous_condition = people.join(depts, F.col("dept") == F.col("dept"))
fails_ambiguous_drop = people.join(depts, _on).drop(F.col("name"))
fails_ambiguous_self_join = people.join(people, people.id > people.age).select(people.id)
fails_name_on_one_side = people.join(depts, "id")
fails_right_side_of_semi = people.join(depts, _on, "semi").select(depts.city)
fails_unknown_type = people.join(depts, "dept", "sideways")
fails_replaced_alias = _a.alias("c").select("a.id")
