"""What an AUTO CDC update costs in files, and what other readers make of them."""

import pytest
from deltalake import DeltaTable

TARGET = """
CREATE STREAMING TABLE t TBLPROPERTIES (
  delta.enableDeletionVectors = {vectors}, delta.enableChangeDataFeed = true)
FLOW AUTO CDC FROM STREAM read_files('landing', format => 'csv', header => false,
  schema => 'id INT, v STRING, seq INT') KEYS (id) APPLY AS DELETE WHEN v = '-' SEQUENCE BY seq;
"""


def apply(project, *batches):
    for batch in batches:
        count = len(list(project.path.glob("landing/*")))
        project.write({f"landing/{count}.csv": batch.replace(" ", "\n")})
        project.weir("run")


def live_files(project, part=""):
    return set(DeltaTable(project.table_path("t") / part).file_uris())


def test_only_files_with_a_changed_row_are_rewritten(project):
    project.write({"transformations/t.sql": TARGET.format(vectors="false")})
    apply(project, "1,a,1 9,a,1")
    spanning = live_files(project)
    apply(project, "4,a,1 5,a,1")
    touched = live_files(project) - spanning

    apply(project, "5,b,2")
    assert spanning < live_files(project)
    assert not touched & live_files(project)

    before = live_files(project)
    apply(project, "5,b,2 9,old,0")
    assert live_files(project) == before


@pytest.mark.parametrize("expires", [False, True])
def test_kept_events_are_compacted_and_tombstones_expire_only_on_request(project, expires):
    asked = ", pipelines.cdc.tombstoneGCThresholdInSeconds = 0" if expires else ""
    project.write({"transformations/t.sql": TARGET.format(vectors="false" + asked)})
    apply(project, "2,-,99", *(f"1,v,{n}" for n in range(12)), "2,late,5")
    assert len(live_files(project, "_weir/events")) <= 8
    assert {row["id"]: row["seq"] for row in project.table("t")} == (
        {1: 11, 2: 5} if expires else {1: 11}
    )


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_spark_reads_the_table_and_its_change_feed(project, spark, vectors):
    project.write({"transformations/t.sql": TARGET.format(vectors=vectors)})
    apply(project, "1,a,1 2,b,1 3,c,1 4,d,1")
    first = live_files(project)
    apply(project, "1,x,2 2,-,2 5,e,2", "3,-,3")
    assert (first < live_files(project)) == (vectors == "true")

    path = str(project.table_path("t"))
    rows = spark.read.format("delta").load(path).select("id", "v").collect()
    assert sorted(map(tuple, rows)) == [(1, "x"), (4, "d"), (5, "e")]
    assert sorted(row["id"] for row in project.read_with_polars("t")) == [1, 4, 5]
    feed = spark.read.format("delta").options(readChangeFeed="true", startingVersion="1").load(path)
    assert sorted(map(tuple, feed.select("_commit_version", "_change_type", "v").collect())) == [
        (1, "delete", "b"),
        (1, "insert", "e"),
        (1, "update_postimage", "x"),
        (1, "update_preimage", "a"),
        (2, "delete", "c"),
    ]
