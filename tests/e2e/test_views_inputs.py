"""Views stay right, and incremental where they should, whatever is done to their inputs."""

import json

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from test_views_queries import choices, differences

KINDS = {
    "filtered": "SELECT id, n + 1 AS n FROM @ WHERE k > 2",
    "both": "SELECT id FROM @ UNION ALL SELECT n FROM @",
    "different": "SELECT DISTINCT k FROM @",
    "joined": "SELECT a.id, b.n FROM @ a FULL JOIN @ b ON a.id = b.n",
    "unmatched": "SELECT id FROM @ WHERE id NOT IN (SELECT n FROM @)",
    "grouped": "SELECT k, sum(n) AS n, max(n) AS top FROM @ GROUP BY k HAVING count(*) > 1",
    "counted": "SELECT k, count(DISTINCT n) AS n FROM @ GROUP BY k",
    "total": "SELECT count(*) AS n, avg(n) AS mean FROM @",
    "latest": "SELECT * FROM @ QUALIFY row_number() OVER (PARTITION BY k ORDER BY id DESC) = 1",
}
FEW = {name: KINDS[name] for name in ("filtered", "grouped")}
SCHEMA = "id INT, k INT, n INT"


class Pipeline:
    def __init__(self, project, table, queries, sources="", clauses=""):
        self.project = project
        self.queries = {name: query.replace("@", table) for name, query in queries.items()}
        self.define(sources, clauses)

    def define(self, sources, clauses):
        views = [f"CREATE MATERIALIZED VIEW {v} {clauses} AS {q};" for v, q in self.queries.items()]
        self.project.write({"transformations/p.sql": "\n".join([sources, *views])})

    def recomputed(self, *args):
        """Updates, checks the views, and gives the reasons for which any were recomputed."""
        report = json.loads(self.project.weir("run", "--json", *args).stdout)
        assert not differences(self.project, self.queries)
        return {
            issue["issue_type"]
            for view, chosen in choices(self.project, report).items()
            for issue in json.loads(chosen)["incrementalization_issues"]
            if view in self.queries
        }


def numbers(ids, shift=0):
    return [{"id": i, "k": i % 10, "n": (i * 7 + shift) % 10_007} for i in ids]


def land(project, name, ids, shift=0):
    lines = [json.dumps(row | {"seq": shift}) for row in numbers(ids, shift)]
    project.write({f"in/{name}.json": "\n".join(lines)})


def test_by_default_a_small_change_is_incremental_even_in_rewritten_files(project):
    sources = f"""CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t
      FROM STREAM read_files('in', format => 'json', schema => '{SCHEMA}, seq INT')
      KEYS (id) SEQUENCE BY seq COLUMNS id, k, n;"""
    pipeline = Pipeline(project, "t", KINDS, sources)
    land(project, 1, range(10_000))
    project.weir("run")
    land(project, 2, [5, 9_999, 10_000], shift=1)
    assert not pipeline.recomputed()
    land(project, 3, [6, 9_998], shift=2)
    project.weir("run", "--refresh", "t")
    assert not pipeline.recomputed()


def test_another_program_merges_restores_overwrites_and_vacuums(project):
    path = project.path / "outside"
    pipeline = Pipeline(project, "delta.`outside`", FEW)
    write_deltalake(path, pa.Table.from_pylist(numbers(range(10_000))), partition_by="k")
    project.weir("run")
    changes = pa.Table.from_pylist(numbers([3, 4, 10_001], shift=1))
    merge = DeltaTable(path).merge(changes, "s.id = t.id", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    DeltaTable(path).optimize.compact()
    DeltaTable(path).delete("id = 11")
    assert not pipeline.recomputed()
    DeltaTable(path).restore(0)
    assert pipeline.recomputed() <= {"INCREMENTAL_PLAN_REJECTED_BY_COST_MODEL"}
    write_deltalake(path, pa.Table.from_pylist(numbers(range(9_000), 5)), mode="overwrite")
    assert pipeline.recomputed() == {"INCREMENTAL_PLAN_REJECTED_BY_COST_MODEL"}
    DeltaTable(path).delete("id = 12")
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert pipeline.recomputed() == {"DATA_FILE_MISSING"}


def test_the_input_is_repaired_refreshed_and_widened(project):
    source = "CREATE STREAMING TABLE t AS SELECT id, k, {} AS n FROM STREAM read_files("
    source += f"'in', format => 'json', schema => '{SCHEMA}, seq INT');"
    policy = "REFRESH POLICY INCREMENTAL"
    pipeline = Pipeline(project, "t", FEW, source.format("n"), policy)
    land(project, 1, range(30))
    land(project, 2, range(30, 40))
    project.weir("run")
    land(project, 2, range(30, 35), shift=1)
    project.weir("replay", "in/2.json")
    assert not differences(project, pipeline.queries)
    pipeline.define(source.format("n + 1"), policy)
    project.weir("run", "--full-refresh", "t")
    assert not pipeline.recomputed()
    pipeline.define(source.format("n + 5000000000"), policy)
    land(project, 3, range(40, 50))
    assert pipeline.recomputed() == {"QUERY_FINGERPRINT_CHANGED"}


def test_the_policy_and_the_properties_change_between_updates(project):
    source = f"""CREATE STREAMING TABLE t AS SELECT id, k, n
      FROM STREAM read_files('in', format => 'json', schema => '{SCHEMA}, seq INT');"""
    pipeline = Pipeline(project, "t", FEW)
    incremental = "REFRESH POLICY INCREMENTAL"
    vectors = (
        "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)"
    )
    steps = [
        (incremental, {"CHANGE_SET_MISSING"}),
        ("REFRESH POLICY FULL", {"REFRESH_POLICY_FULL"}),
        (incremental, {"CHANGE_SET_MISSING"}),
        (f"{vectors} {incremental}", set()),
        (f"CLUSTER BY (n) {incremental}", set()),
    ]
    for step, (clauses, issues) in enumerate(steps):
        pipeline.define(source, clauses)
        land(project, step, range(step * 20, step * 20 + 20))
        assert pipeline.recomputed() == issues, clauses
