"""Incremental materialized views: the known traps, and how a technique is chosen.

V7, which moves the clock, is in tests/unit/update/views_test.cpp.
"""

import json
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

CHOICES = """
SELECT details:planning_information.technique_information[0] AS chosen FROM event_log()
WHERE event_type = 'planning_information' AND origin.flow_name = 'main.default.v'
  AND origin.update_id = '{}'
"""


class Views:
    """A view `v` over the CDC targets `l` and `r`, which have the columns id, k, s and d."""

    def __init__(self, project):
        self.project = project
        self.sequence = 0

    def define(self, query, clauses="REFRESH POLICY INCREMENTAL", properties=""):
        self.query = query
        text = f"CREATE MATERIALIZED VIEW v {clauses} AS {query};"
        for name in "lr":
            text += f"""CREATE STREAMING TABLE {name} {properties};
              CREATE FLOW into_{name} AS AUTO CDC INTO {name} FROM STREAM read_files(
                '{name}', format => 'json',
                schema => 'id INT, k INT, s STRING, d DOUBLE, gone BOOLEAN, seq INT')
              KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS id, k, s, d;"""
        self.project.write({"transformations/p.sql": text})

    def put(self, table, row_id, **values):
        self.sequence += 1
        row = {"id": row_id, "seq": self.sequence, **values}
        self.project.write({f"{table}/{self.sequence}.json": json.dumps(row)})

    def delete(self, table, row_id):
        self.put(table, row_id, gone=True)

    def run(self, *args):
        """Updates, checks the view against its query, and gives its rows and the technique."""
        self.report = json.loads(self.project.weir("run", "--json", *args).stdout)
        (event,) = self.project.sql(CHOICES.format(self.report["update_id"]))
        chosen = json.loads(event["chosen"])
        self.issues = [issue["issue_type"] for issue in chosen["incrementalization_issues"]]
        rows = sorted((tuple(row.values()) for row in self.project.sql("TABLE v")), key=repr)
        assert rows == sorted((tuple(r.values()) for r in self.project.sql(self.query)), key=repr)
        return rows, chosen["maintenance_type"].removeprefix("MAINTENANCE_TYPE_")


@pytest.fixture
def views(project):
    return Views(project)


def over_outside_table(views, query, clauses="REFRESH POLICY INCREMENTAL"):
    views.query = query.replace("@", "delta.`outside`")
    text = f"CREATE MATERIALIZED VIEW v {clauses} AS {views.query}"
    views.project.write({"transformations/p.sql": text})
    return views.project.path / "outside"


def test_v1_the_null_group_loses_its_extreme(views):
    views.define("SELECT s, max(k) AS top FROM l GROUP BY s")
    views.put("l", 1, k=9)
    views.put("l", 2, k=4)
    views.run()
    views.delete("l", 1)
    assert views.run() == ([(None, 4)], "GROUP_AGGREGATE")


def test_v2_both_sides_of_a_join_change_at_once(views):
    views.define("SELECT l.s, count(*) AS members FROM l JOIN r ON l.id = r.k GROUP BY l.s")
    views.put("l", 1, s="red")
    views.put("r", 1, k=1, s="p")
    views.put("r", 2, k=1, s="q")
    views.run()
    views.put("l", 1, s="blue")
    views.delete("r", 2)
    assert views.run() == ([("blue", 1)], "GROUP_AGGREGATE")


def test_v2_new_rows_of_a_self_join_pair_once(views):
    views.define("SELECT a.id AS a, b.id AS b FROM l a JOIN l b ON a.k = b.k")
    views.put("l", 1, k=0)
    views.run()
    views.put("l", 2, k=7)
    views.put("l", 3, k=7)
    assert views.run() == ([(1, 1), (2, 2), (2, 3), (3, 2), (3, 3)], "APPEND_ONLY")


@pytest.mark.parametrize(
    ("join", "matched"), [("LEFT", [(1, "x")]), ("FULL", [(1, "x")]), ("LEFT ANTI", [])]
)
def test_v3_padding_comes_and_goes(views, join, matched):
    shown = "l.s" if "ANTI" in join else "r.s"
    views.define(f"SELECT l.k, {shown} FROM l {join} JOIN r ON l.k = r.k")
    views.put("l", 1, k=1)
    assert views.run()[0] == [(1, None)]
    views.put("r", 1, k=1, s="x")
    assert views.run() == (matched, "ROW_BASED")
    views.delete("r", 1)
    assert views.run() == ([(1, None)], "ROW_BASED")


@pytest.mark.parametrize("distinct", ["", "DISTINCT"])
def test_v4_rows_are_a_multiset(views, distinct):
    views.define(f"SELECT {distinct} s FROM l")
    views.put("l", 1, s="a")
    views.put("l", 2, s="a")
    views.run()
    views.delete("l", 1)
    views.put("l", 3, s="b")
    views.project.weir("run", "--refresh", "l")
    views.put("l", 3, s="c")
    assert views.run() == ([("a",), ("c",)], "GROUP_AGGREGATE" if distinct else "ROW_BASED")
    views.delete("l", 2)
    assert views.run()[0] == [("c",)]


def test_v5_a_global_aggregate_keeps_its_row(views):
    views.define("SELECT count(*) AS n, sum(k) AS total, avg(k) AS mean, min(s) AS least FROM l")
    views.put("l", 1, k=3, s="a")
    views.run()
    views.delete("l", 1)
    assert views.run() == ([(0, None, None, None)], "GROUP_AGGREGATE")


def test_v6_a_sum_of_doubles_is_not_adjusted(views):
    views.define("SELECT k, sum(d) AS total FROM l GROUP BY k")
    views.put("l", 1, d=1e20)
    views.put("l", 2, d=1.0)
    views.run()
    views.delete("l", 1)
    assert views.run() == ([(None, 1.0)], "GENERIC_AGGREGATE")
    views.put("l", 3, d="NaN")
    assert views.run()[0] == [(None, "NaN")]
    views.delete("l", 3)
    assert views.run() == ([(None, 1.0)], "GENERIC_AGGREGATE")


def test_v8_compaction_changes_nothing_and_a_rewrite_only_its_row(views):
    table = over_outside_table(views, "SELECT count(*) AS n, sum(id) AS total FROM @")
    for row_id in (1, 2, 3):
        write_deltalake(table, pa.table({"id": [row_id]}), mode="append")
    views.run()
    DeltaTable(table).optimize.compact()
    assert views.run() == ([(3, 6)], "NO_OP")
    DeltaTable(table).delete("id = 2")
    assert views.run() == ([(2, 4)], "GROUP_AGGREGATE")


def test_v8_a_deletion_vector_takes_only_its_row(views):
    vectors = "TBLPROPERTIES (delta.enableDeletionVectors = true)"
    views.define("SELECT count(*) AS n, sum(id) AS total FROM l", properties=vectors)
    for row_id in (1, 2, 3):
        views.put("l", row_id)
    views.run()
    views.delete("l", 2)
    views.project.weir("run", "--refresh", "l")
    assert views.run() == ([(2, 4)], "GROUP_AGGREGATE")


def test_v9_old_rows_are_not_read_again_and_each_refresh_says_how(views):
    table = over_outside_table(views, "SELECT id % 7 AS k, count(*) AS n FROM @ GROUP BY 1", "")
    write_deltalake(table, pa.table({"id": range(1_000_000)}))
    assert (views.run()[1], views.issues) == ("COMPLETE_RECOMPUTE", ["CHANGE_SET_MISSING"])
    (old,) = table.glob("*.parquet")
    write_deltalake(table, pa.table({"id": [0]}), mode="append")
    assert "by GROUP_AGGREGATE" in views.project.weir("plan").stdout
    hidden = shutil.move(old, table.parent / "hidden")
    views.project.weir("run")
    shutil.move(hidden, old)
    assert views.run()[1] == "NO_OP"

    random = "SELECT count(*) AS n FROM @ WHERE rand() < 2"
    over_outside_table(views, random, "")
    assert (views.run()[1], views.issues) == ("COMPLETE_RECOMPUTE", ["QUERY_FINGERPRINT_CHANGED"])
    assert (views.run()[1], views.issues) == ("COMPLETE_RECOMPUTE", ["PLAN_NOT_DETERMINISTIC"])
    over_outside_table(views, random, "REFRESH POLICY INCREMENTAL STRICT")
    assert "MATERIALIZED_VIEW_NOT_INCREMENTALIZABLE" in views.project.weir("run", status=1).stderr


@pytest.mark.parametrize(
    ("policy", "technique", "issues"),
    [
        ("AUTO", "COMPLETE_RECOMPUTE", ["INCREMENTAL_PLAN_REJECTED_BY_COST_MODEL"]),
        ("INCREMENTAL", "ROW_BASED", []),
        ("FULL", "COMPLETE_RECOMPUTE", ["REFRESH_POLICY_FULL"]),
    ],
)
def test_the_policy_overrides_the_cost_model(views, policy, technique, issues):
    table = over_outside_table(views, "SELECT id FROM @", f"REFRESH POLICY {policy}")
    write_deltalake(table, pa.table({"id": range(1000)}))
    views.run()
    write_deltalake(table, pa.table({"id": range(1000, 2000)}), mode="overwrite")
    assert (views.run()[1], views.issues) == (technique, issues)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT id FROM l ORDER BY id LIMIT 1", "LIMIT"),
        ("SELECT rank() OVER (ORDER BY id) AS r FROM l", "PARTITION BY"),
        ("SELECT _metadata.file_size > 0 AS big FROM l", "_metadata"),
        ("SELECT id, year(now()) > 0 AS y FROM l", "clock"),
        ("SELECT id FROM read_files('l', format => 'json')", "not a table"),
        ("SELECT l.id FROM l FULL JOIN r ON r.k < year(now())", "side that it keeps"),
        ("SELECT collect_list(id) AS ids FROM (SELECT id FROM l ORDER BY id DESC)", "order"),
    ],
)
def test_anything_else_recomputes_and_says_why(views, query, reason):
    views.define(query)
    views.put("l", 2)
    views.run()
    views.put("l", 1)
    assert reason in views.project.weir("plan").stdout
    assert views.run()[1] == "COMPLETE_RECOMPUTE"
    views.define(query, "REFRESH POLICY INCREMENTAL STRICT")
    assert reason in views.project.weir("dry-run", status=1).stderr


def test_a_failure_on_rows_that_never_met_falls_back(views):
    views.define("SELECT 6 DIV (l.k - r.k) AS q FROM l JOIN r ON l.id = r.id")
    views.put("l", 1, k=3)
    views.put("r", 1, k=1)
    views.run()
    views.put("l", 1, k=6)
    views.put("r", 1, k=3)
    assert (views.run()[0], views.issues) == ([(2,)], ["INCREMENTAL_PLAN_FAILED"])
    views.put("l", 1, k=3)
    assert "DIVIDE_BY_ZERO" in views.project.weir("run", status=1).stderr


def test_a_query_that_only_its_stored_form_fails_is_run_as_written(views):
    views.define("SELECT sum(CAST(s AS INT)) AS n FROM l GROUP BY k HAVING k = 1")
    views.put("l", 1, k=1, s="1")
    views.put("l", 2, k=2, s="no number")
    assert (views.run()[0], views.issues) == ([(1,)], ["INCREMENTAL_PLAN_FAILED"])
    views.delete("l", 2)
    assert (views.run()[0], views.issues) == ([(1,)], ["CHANGE_SET_MISSING"])


def test_joins_written_with_commas_are_never_crossed(views):
    query = "SELECT count(*) AS n FROM @ a, @ b, @ c WHERE a.id = c.id AND b.id = c.id"
    table = over_outside_table(views, query)
    write_deltalake(table, pa.table({"id": range(200_000)}))
    views.run()
    write_deltalake(table, pa.table({"id": range(200_000, 250_000)}), mode="append")
    assert views.run() == ([(250_000,)], "GROUP_AGGREGATE")


def test_a_quarantine_that_is_turned_on_has_the_earlier_rows(views):
    clauses = """(CONSTRAINT c EXPECT (id < 0) ON VIOLATION DROP ROW)
      TBLPROPERTIES ('weir.quarantine' = '{}') REFRESH POLICY INCREMENTAL"""
    for row_id, keeps in enumerate(("false", "true")):
        views.define("SELECT id FROM l", clauses.format(keeps))
        views.put("l", row_id)
        views.project.weir("run")
    assert views.project.sql("SELECT count(*) AS n FROM quarantine(TABLE(v))") == [{"n": 2}]


def test_a_window_that_breaks_ties_at_will_still_loses_the_row_it_chose(views):
    views.define("SELECT k, s FROM l QUALIFY row_number() OVER (PARTITION BY k ORDER BY d) = 1")
    views.put("l", 1, k=1, s="1")
    views.put("l", 2, k=1, s="2")
    views.project.weir("run")
    (row,) = views.project.sql("TABLE v")
    views.delete("l", int(row["s"]))
    assert views.run() == ([(1, str(3 - int(row["s"])))], "WINDOW_FUNCTION")


def test_nested_values_and_negative_zero_pass_unharmed(views):
    query = "SELECT map(s, array(k)) AS m, struct(s) AS p, CAST(-d AS STRING) AS t, -d AS z FROM l"
    views.define(query)
    views.put("l", 1, k=1, s="a", d=1.0)
    views.put("l", 2, k=1, s="a", d=1.0)
    views.run()
    views.put("l", 1, k=2, s="b", d=0.0)
    assert views.run()[1] == "ROW_BASED"


@pytest.mark.parametrize("type_", ["INT", "BIGINT", "DECIMAL(7,2)", "DECIMAL(20,6)"])
def test_an_adjusted_mean_has_every_digit_of_a_computed_one(views, type_):
    query = f"SELECT id % 97 AS k, avg(CAST(n / 7 AS {type_})) AS mean FROM @ GROUP BY 1"
    table = over_outside_table(views, query)
    for ids in (range(3000), range(3000, 3104)):
        values = {"id": ids, "n": [(i * i * 31) % 20011 - 9000 for i in ids]}
        write_deltalake(table, pa.table(values), mode="append")
        technique = views.run()[1]
    assert technique == "GROUP_AGGREGATE"


def test_a_view_gives_a_change_feed_of_just_its_changes(views):
    feed = "TBLPROPERTIES (delta.enableChangeDataFeed = true) REFRESH POLICY INCREMENTAL"
    views.define("SELECT s, count(*) AS n FROM l GROUP BY s", feed)
    views.put("l", 1, s="a")
    views.put("l", 2, s="b")
    views.run()
    views.put("l", 3, s="b")
    views.run()
    changes = pa.table(DeltaTable(views.project.table_path("v")).load_cdf(1).read_all()).to_pylist()
    found = sorted((row["_change_type"], row["s"], row["n"]) for row in changes)
    assert found == [("delete", "b", 1), ("insert", "b", 2)]


def test_a_view_goes_on_incrementally_after_a_rollback_and_maintenance(views):
    views.define("SELECT s, sum(k) AS total FROM l GROUP BY s")
    views.put("l", 1, k=1, s="a")
    views.run()
    views.put("l", 2, k=2, s="a")
    views.run()
    views.project.weir("rollback")
    views.project.weir("maintain")
    assert views.run() == ([("a", 3)], "GROUP_AGGREGATE")


def test_a_large_view_changes_by_vectors_in_its_groups(views):
    table = over_outside_table(
        views, "SELECT id, count(*) AS n FROM @ GROUP BY id HAVING n > 1", ""
    )
    write_deltalake(table, pa.table({"id": range(60_000)}))
    views.run()
    for row_id in (5, 6, 5):
        write_deltalake(table, pa.table({"id": [row_id]}), mode="append")
        rows, technique = views.run()
    assert (rows, technique) == ([(5, 3), (6, 2)], "GROUP_AGGREGATE")
