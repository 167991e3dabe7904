"""Repairs that a scenario cannot state: file times, other readers, and an older warehouse."""

import os
import tarfile
from collections import Counter

import pyarrow
import pytest
from deltalake import DeltaTable

from harness import ROOT


def test_a_replay_reads_a_file_whose_size_and_time_are_as_before(project):
    project.write(
        {
            "transformations/p.sql": "CREATE MATERIALIZED VIEW v AS SELECT n FROM json.`landing`",
            "landing/1.json": '{"n": 1}',
        }
    )
    project.weir("run")
    file = project.path / "landing/1.json"
    before = file.stat()
    file.write_text('{"n": 2}')
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.weir("replay", "landing/1.json")
    assert project.table("v") == [{"n": 2}]
    assert "Nothing new" in project.weir("run").stdout


def test_a_dry_run_writes_nothing(project):
    repair_every_way(project, "false")

    def everything():
        return {path: path.stat().st_mtime_ns for path in project.path.rglob("*")}

    before = everything()
    project.weir("replay", "landing/1.csv", "--dry-run")
    project.weir("backfill", "t", "--where", "id > 0", "--dry-run")
    project.weir("sql", "--dry-run", "UPDATE t SET v = 'x'")
    project.weir("rollback", "--dry-run")
    assert everything() == before


def repair_every_way(project, vectors):
    """Returns the rows that the table `t` ends with."""
    project.write(
        {
            "transformations/p.sql": f"""
              CREATE STREAMING TABLE t PARTITIONED BY (part) TBLPROPERTIES (
                delta.enableChangeDataFeed = true, delta.enableDeletionVectors = {vectors})
              AS SELECT id, v, id % 2 AS part
              FROM STREAM read_files('landing', format => 'csv', header => true)""",
            "landing/1.csv": "id,v\n1,a\n2,b\n3,c\n",
            "landing/2.csv": "id,v\n4,d\n5,e\n",
        }
    )
    project.weir("run")
    project.write({"landing/1.csv": "id,v\n1,a\n2,bb\n7,g\n"})
    project.weir("replay", "landing/1.csv")
    project.weir("backfill", "t", "--where", "id IN (1, 4)")
    project.weir("sql", "UPDATE t SET id = 6 WHERE id = 5")
    project.weir("sql", "DELETE FROM t WHERE id < 3")
    project.weir("rollback")
    return [(1, "a"), (2, "bb"), (4, "d"), (6, "e"), (7, "g")]


def rows_after(changes):
    rows = Counter()
    for change in changes:
        is_new = change["_change_type"] in ("insert", "update_postimage")
        rows[change["id"], change["v"]] += 1 if is_new else -1
    assert min(rows.values()) >= 0
    return sorted(rows.elements())


def test_deltalake_reads_the_change_feed_of_repairs(project):
    expected = repair_every_way(project, "false")
    feed = DeltaTable(project.table_path("t")).load_cdf(starting_version=0)
    assert rows_after(pyarrow.table(feed).to_pylist()) == expected


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_spark_reads_the_change_feed_of_repairs(project, spark, vectors):
    expected = repair_every_way(project, vectors)
    path = str(project.table_path("t"))
    rows = spark.read.format("delta").load(path).select("id", "v").collect()
    assert sorted(map(tuple, rows)) == expected
    feed = spark.read.format("delta").options(readChangeFeed="true", startingVersion="0").load(path)
    assert rows_after(feed.collect()) == expected


def test_a_warehouse_of_format_1_is_repaired(project):
    with tarfile.open(ROOT / "tests/fixtures/warehouse-v1.tar.gz") as archive:
        archive.extractall(project.path, filter="data")

    def state():
        queries = [
            "SELECT id, v, seq FROM feed",
            "SELECT * FROM history",
            "SELECT id FROM quarantine(TABLE(feed))",
            "SELECT * FROM total",
        ]
        return [sorted(project.sql(query), key=repr) for query in queries]

    before = state()
    project.weir("replay", "landing")
    project.weir("backfill", "feed", "--where", "seq > 0")
    project.weir("backfill", "history", "--where", "id = 1")
    assert state() == before

    project.weir("sql", "DELETE FROM feed")
    assert state() == [[], [], [], [{"n": 0}]]
    project.weir("rollback", "--to", "1")
    project.weir("run")
    assert state() == before
