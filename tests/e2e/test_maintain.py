"""Compaction, clustering and vacuum, and what they must leave for flows, rollbacks and readers."""

import fcntl
import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from harness import Project

SOURCE = "STREAM read_files('landing', format => 'json', schema => 'id INT, name STRING')"
SECRET = "zelda-secret"


def define(project, sql):
    project.write({"transformations/p.sql": sql})


def land(project, *rows, status=0):
    """Lands one file of (id, name) rows, and runs an update."""
    number = len(list(project.path.glob("landing/*")))
    lines = (json.dumps({"id": key, "name": name}) for key, name in rows)
    project.write({f"landing/{number:03}.json": "\n".join(lines)})
    project.weir("run", status=status)


def maintain(project, *args):
    return json.loads(project.weir("maintain", "--json", *args).stdout)


def ids(project, table):
    return sorted(row["id"] for row in project.sql(f"SELECT id FROM {table}"))


def live_files(project, table):
    return DeltaTable(project.table_path(table)).file_uris()


def every_file(project):
    return {p: p.read_bytes() for p in (project.path / "warehouse").rglob("*") if p.is_file()}


def places_with(project, text):
    def has_text(path):
        if text in path.name or not path.is_file():
            return text in path.name
        if path.suffix == ".parquet":
            return text in str(pq.ParquetFile(path).read().to_pylist())
        return text.encode() in path.read_bytes()

    return [path for path in (project.path / "warehouse").rglob("*") if has_text(path)]


def retain_nothing(project):
    """Periods of zero, but not --retain, which also gives up the rollback."""
    settings = (project.path / "weir.yml").read_text()
    project.write({"weir.yml": settings + "retention: {releases: 0 seconds}\n"})
    return (
        "TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 seconds', "
        "'delta.logRetentionDuration' = 'interval 0 seconds')"
    )


@pytest.fixture
def other(project, tmp_path):
    """A second pipeline on the same warehouse."""
    second = Project(tmp_path / "other")
    settings = (second.path / "weir.yml").read_text().replace("scenario", "other")
    second.write({"weir.yml": f"{settings}storage: {project.path / 'warehouse'}\n"})
    return second


def test_updates_merge_small_files_and_readers_see_nothing(project, spark):
    define(
        project,
        f"""CREATE STREAMING TABLE t PARTITIONED BY (name)
              TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT * FROM {SOURCE};
            CREATE STREAMING TABLE kept TBLPROPERTIES (pipelines.autoOptimize.managed = false)
              AS SELECT * FROM STREAM t;
            CREATE STREAMING TABLE loose TBLPROPERTIES (delta.autoOptimize.autoCompact = false)
              AS SELECT id FROM STREAM t WITH (readChangeFeed = true);""",
    )
    for n in range(11):
        land(project, (2 * n, "even"), (2 * n + 1, "odd"))
    everything = list(range(22))
    assert len(live_files(project, "t")) == 4
    origins = [pq.ParquetFile(f).read()["_weir_origin"] for f in live_files(project, "t")]
    assert sorted(len(set(column.to_pylist())) for column in origins) == [1, 1, 10, 10]
    assert len(live_files(project, "kept")) >= 11
    assert len(live_files(project, "loose")) >= 11

    maintain(project)
    assert [len(live_files(project, t)) > 2 for t in ("t", "kept", "loose")] == [False, True, False]
    project.weir("run")
    for table in ("t", "kept", "loose"):
        assert sorted(row["id"] for row in project.table(table)) == everything

    path = str(project.table_path("t"))
    feed = pa.table(DeltaTable(path).load_cdf(starting_version=0).read_all())
    assert sorted(feed["id"].to_pylist()) == everything
    changes = spark.read.format("delta").options(readChangeFeed=True, startingVersion=0).load(path)
    assert sorted(row.id for row in changes.collect()) == everything
    stream = spark.readStream.format("delta").option("startingVersion", 0).load(path)
    query = stream.writeStream.format("memory").queryName("compacted").trigger(availableNow=True)
    query.start().awaitTermination()
    assert sorted(row.id for row in spark.table("compacted").collect()) == everything

    maintain(project, "--retain", "0")
    assert sorted(row.id for row in spark.read.format("delta").load(path).collect()) == everything


def test_a_dry_run_and_a_second_run_change_nothing(project):
    define(
        project,
        f"""CREATE PRIVATE STREAMING TABLE p AS SELECT * FROM {SOURCE};
            CREATE STREAMING TABLE t (CONSTRAINT c EXPECT (id > 0) ON VIOLATION DROP ROW)
              AS SELECT * FROM STREAM p;""",
    )
    for n in (1, 2, 3):
        land(project, (n, "a"), (-n, "b"))
    define(project, f"CREATE STREAMING TABLE broken AS SELECT FROM {SOURCE} WHERE")

    before = every_file(project)
    planned = maintain(project, "--dry-run", "--retain", "0")
    assert every_file(project) == before
    done = maintain(project, "--retain", "0")
    for report in (planned, done):
        assert [table["files_compacted"] for table in report["tables"]] == [3, 6]
    assert [table["files_written"] for table in done["tables"]] == [1, 2]
    assert done["release"] == 4

    after = every_file(project)
    assert len([path for path in after if path.name.startswith("part-")]) == 3
    assert project.weir("maintain", "--retain", "0").stdout == "Nothing to do.\n"
    assert every_file(project) == after
    assert [row["id"] for row in project.table("t")] == [1, 2, 3]
    assert ids(project, "quarantine(TABLE(t))") == [-3, -2, -1]
    old = project.weir("sql", "--release", "2", "SELECT * FROM t", status=1)
    assert "release 2 was removed by `weir maintain`" in old.stderr
    assert "UNKNOWN_TABLE" in project.weir("maintain", "nope", status=1).stderr
    assert "--retain" in project.weir("maintain", "--retain", "soon", status=1).stderr


@pytest.mark.parametrize(
    ("clause", "keys"),
    [
        ("CLUSTER BY (x) TBLPROPERTIES (", "x"),
        ("TBLPROPERTIES (pipelines.autoOptimize.zOrderCols = 'x, y', ", "xy"),
    ],
)
def test_clustering_lets_statistics_skip_files(project, clause, keys):
    define(
        project,
        f"""CREATE MATERIALIZED VIEW t {clause} delta.targetFileSize = '12kb') AS
            SELECT id, pmod(hash(id), 1000) AS x, pmod(hash(id, 1), 1000) AS y FROM range(60000)""",
    )
    project.weir("run")
    rows = project.table("t")
    assert maintain(project)["tables"][0]["files_clustered"] > 0
    assert project.table("t") == rows

    files = pa.table(DeltaTable(project.table_path("t")).get_add_actions(flatten=True)).to_pylist()
    assert len(files) >= 10
    for key in keys:
        matching = [f for f in files if f[f"min.{key}"] <= 100 <= f[f"max.{key}"]]
        assert 0 < len(matching) <= (2 if keys == "x" else len(files) / 2)
    if keys == "x":
        values = pq.ParquetFile(live_files(project, "t")[0]).read()["x"].to_pylist()
        assert values == sorted(values)
    assert maintain(project)["release"] is None


def test_the_release_that_a_rollback_returns_to_outlives_the_period(project):
    periods = retain_nothing(project)
    define(
        project,
        f"""CREATE STREAMING TABLE t {periods} AS SELECT * FROM {SOURCE};
            CREATE MATERIALIZED VIEW v {periods} AS SELECT max(id) AS id FROM t;""",
    )
    for n in (1, 2, 3, 4):
        land(project, (n, "a"))
    assert maintain(project)["releases_removed"] == 2
    assert project.weir("sql", "--release", "3", "--format", "csv", "SELECT * FROM v").stdout == (
        "id\n3\n"
    )
    project.weir("sql", "--release", "2", "SELECT * FROM v", status=1)

    maintain(project, "v", "--retain", "0")
    gone = project.weir("sql", "--release", "3", "SELECT * FROM v", status=1)
    assert "was removed by `weir maintain`" in gone.stderr
    project.weir("sql", "--release", "3", "SELECT * FROM t")
    land(project, (5, "a"))
    assert ids(project, "t") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("read", ["STREAM t", "STREAM t WITH (readChangeFeed = true)"])
def test_r5_vacuum_keeps_what_a_lagging_flow_of_another_pipeline_needs(project, other, read):
    feed = "TBLPROPERTIES (delta.enableChangeDataFeed = true)"
    define(project, f"CREATE STREAMING TABLE t {feed} AS SELECT * FROM {SOURCE}")
    define(other, f"CREATE STREAMING TABLE slow AS SELECT id FROM {read}")
    land(project, (1, "a"))
    land(project, (2, "a"))
    other.weir("run")
    land(project, (3, "a"))
    land(project, (4, "a"))

    report = maintain(project, "--retain", "0")
    assert report["tables"][0]["kept_for"] == ["flow 'main.default.slow' of pipeline 'other'"]
    other.weir("run")
    assert ids(other, "slow") == [1, 2, 3, 4]

    assert maintain(project, "--retain", "0")["tables"][0]["kept_for"] == []
    assert len(list(project.table_path("t").glob("*.parquet"))) == 1
    land(project, (5, "a"))
    other.weir("run")
    assert ids(other, "slow") == [1, 2, 3, 4, 5]


def test_r5_history_that_another_program_removed(project):
    source = project.path / "outside"

    def append(*keys):
        for key in keys:
            write_deltalake(source, pa.table({"id": [key]}), mode="append")

    define(
        project,
        """CREATE MATERIALIZED VIEW v AS SELECT id FROM delta.`outside`;
           CREATE STREAMING TABLE s AS SELECT id FROM STREAM delta.`outside`;""",
    )
    append(0, 1, 2)
    project.weir("run")
    append(3, 4, 5, 6, 7)
    DeltaTable(source).create_checkpoint()
    append(8, 9)
    for version in range(7):
        (source / f"_delta_log/{version:020}.json").unlink()

    assert "HISTORY_UNAVAILABLE" in project.weir("run", status=1).stderr
    assert ids(project, "s") == [0, 1, 2]
    project.weir("run", "--refresh", "v")
    assert ids(project, "v") == list(range(10))
    plans = project.sql(
        "SELECT details FROM event_log(TABLE(v)) WHERE event_type = 'planning_information' "
        "ORDER BY timestamp"
    )
    [technique] = json.loads(plans[-1]["details"])["planning_information"]["technique_information"]
    assert technique["maintenance_type"].endswith("COMPLETE_RECOMPUTE")
    assert technique["incrementalization_issues"]
    project.weir("run", "--full-refresh", "s")
    assert ids(project, "s") == list(range(10))


def test_a_running_pipeline_keeps_what_it_may_be_reading(project, other):
    define(project, f"CREATE STREAMING TABLE t AS SELECT * FROM {SOURCE}")
    define(other, "CREATE MATERIALIZED VIEW one AS SELECT 1 AS id")
    other.weir("run")
    land(project, (1, "a"))
    land(project, (2, "a"))
    with (project.path / "warehouse/_weir/pipelines/other/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        report = maintain(project, "--retain", "0")
    assert "'other' is running" in report["warnings"][0]
    assert report["tables"][0]["data_files_removed"] == report["releases_removed"] == 0
    assert maintain(project, "--retain", "0")["tables"][0]["data_files_removed"] == 2
    assert "NOT_OWNER" in project.weir("maintain", "one", status=1).stderr


def test_only_the_tables_own_files_are_removed(project, tmp_path):
    define(project, f"CREATE STREAMING TABLE t AS SELECT * FROM {SOURCE}")
    land(project, (1, "a"))
    table = project.table_path("t")
    [data] = table.glob("*.parquet")
    (tmp_path / "away").mkdir()
    (table / "backup").mkdir()
    os.symlink(tmp_path / "away", table / "k=1")
    strangers = [table / "mine.parquet", table / "backup" / data.name, table / "k=1" / data.name]
    killed, in_flight = table / "part-0-deadbeef-x.parquet", table / "part-00000-x.parquet"
    for path in [*strangers, killed, in_flight]:
        shutil.copy(data, path)

    maintain(project)
    assert (killed.exists(), in_flight.exists()) == (False, True)
    maintain(project, "--retain", "0")
    assert not in_flight.exists()
    assert all(path.exists() for path in strangers)


def test_staged_work_and_quoted_rows_stay_until_an_erasure(project):
    define(
        project,
        f"""CREATE STREAMING TABLE t AS SELECT * FROM {SOURCE};
            CREATE MATERIALIZED VIEW v (CONSTRAINT c EXPECT (id < 9) ON VIOLATION FAIL UPDATE)
              AS SELECT * FROM t;""",
    )
    land(project, (1, "a"))
    land(project, (2, "a"))
    land(project, (9, SECRET), status=1)
    maintain(project)
    assert SECRET in project.weir("sql", "--staged", "SELECT * FROM t").stdout
    events = project.sql("SELECT id, level, error.exceptions[0].error_class FROM event_log()")
    assert any("events-v1" in str(path) for path in places_with(project, SECRET))

    maintain(project, "--retain", "0")
    assert places_with(project, SECRET) == []
    after = project.sql("SELECT id, level, error.exceptions[0].error_class FROM event_log()")
    assert sorted(after, key=repr) == sorted(events, key=repr)


def test_old_events_go_once_their_streams_have_read_them(project, other):
    settings = (project.path / "weir.yml").read_text()
    project.write({"weir.yml": settings + "retention: {events: 0 seconds}\n"})
    define(project, f"CREATE STREAMING TABLE t AS SELECT * FROM {SOURCE}")
    define(other, "CREATE STREAMING TABLE log AS SELECT id FROM STREAM event_log(TABLE(t))")
    land(project, (1, "a"))
    other.weir("run")
    land(project, (2, "a"))
    events = ids(project, "event_log()")

    report = maintain(project)
    assert report["event_files_removed"] > 0
    assert "flow 'main.default.log' of pipeline 'other'" in report["warnings"][0]
    other.weir("run")
    assert ids(other, "log") == events


@pytest.mark.parametrize(
    "layout",
    [
        "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)",
        "PARTITIONED BY (name) TBLPROPERTIES (delta.checkpointInterval = 1, "
        "delta.enableChangeDataFeed = true)",
    ],
)
def test_an_erasure_leaves_the_values_in_no_file(project, layout):
    define(
        project,
        f"""CREATE STREAMING TABLE t {layout} AS SELECT * FROM {SOURCE};
            CREATE STREAMING TABLE copy {layout} AS SELECT * FROM STREAM t;
            CREATE STREAMING TABLE checked (CONSTRAINT c EXPECT (id <> 2) ON VIOLATION DROP ROW)
              AS SELECT * FROM STREAM t;
            CREATE STREAMING TABLE people {layout};
            CREATE FLOW f AS AUTO CDC INTO people FROM STREAM t KEYS (id) SEQUENCE BY id;
            CREATE MATERIALIZED VIEW v AS SELECT name, count(*) AS n FROM copy GROUP BY name;""",
    )
    land(project, (1, "a"), (2, SECRET), (3, "b"), (4, "c"), (5, "d"))
    project.weir("sql", f"DELETE FROM t WHERE name = '{SECRET}'")
    assert places_with(project, SECRET)

    report = maintain(project, "--retain", "0")
    assert [table["kept_for"] for table in report["tables"]] == [[]] * 5
    assert places_with(project, SECRET) == []
    project.weir("backfill", "copy", "--where", "id < 4")
    land(project, (6, "e"))
    for table in ("t", "copy", "checked", "people"):
        assert ids(project, table) == [1, 3, 4, 5, 6]
    assert sorted(row["id"] for row in project.read_with_polars("t")) == [1, 3, 4, 5, 6]
