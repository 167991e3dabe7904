"""Another program commits to weir's tables, between updates and in the middle of one."""

import contextlib
import json
import os
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

DEFINITIONS = """
CREATE STREAMING TABLE lines AS SELECT id FROM STREAM read_files('landing', schema => 'id BIGINT');
CREATE STREAMING TABLE copy AS SELECT * FROM STREAM lines WITH (skipChangeCommits = true);
CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n FROM lines;
CREATE STREAMING TABLE latest;
CREATE FLOW f AS AUTO CDC INTO latest FROM (SELECT id % 2 AS k, id FROM STREAM copy)
KEYS (k) SEQUENCE BY id;
"""
WRITES = {
    "append": lambda path: write_deltalake(path, pa.table({"id": [-7]}), mode="append"),
    "delete": lambda path: DeltaTable(path).delete("id = 1"),
    "optimize": lambda path: DeltaTable(path).optimize.compact(),
}


def land(project, n):
    project.write({f"landing/{n}.json": json.dumps({"id": n})})


@pytest.fixture
def shop(project):
    project.write({"transformations/a.sql": DEFINITIONS})
    for n in (1, 2):
        land(project, n)
        project.weir("run")
    land(project, 3)
    return project


def ids(project, table):
    found = sorted(row["id"] for row in project.table(table))
    assert [row["id"] for row in project.sql(f"SELECT id FROM {table} ORDER BY id")] == found
    return found


def race(project, write):
    """Calls `write` when an update has pinned its tables but cannot yet have released them.

    Its standard error is a full pipe, so it stops at its first line, just after its journal.
    """
    journal = project.path / "warehouse/_weir/pipelines/scenario/journal.json"
    before = journal.read_bytes()
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, b" " * 4096)
    os.set_blocking(writing, True)
    with project.start("run", stderr=writing) as process, open(reading) as pipe:
        os.close(writing)
        while journal.read_bytes() == before:
            assert process.poll() is None
            time.sleep(0.005)
        write()
        errors = pipe.read().strip()
        return process.wait(), errors


@pytest.mark.parametrize("racing", [False, True], ids=["between", "racing"])
@pytest.mark.parametrize(
    ("write", "lines", "copy"),
    [
        ("append", [-7, 1, 2, 3, 4], [-7, 1, 2, 3, 4]),
        ("delete", [2, 3, 4], [1, 2, 3, 4]),
        ("optimize", [1, 2, 3, 4], [1, 2, 3, 4]),
    ],
)
def test_a_commit_to_a_streaming_table_loses_and_doubles_nothing(shop, racing, write, lines, copy):
    if racing:
        status, errors = race(shop, lambda: WRITES[write](shop.table_path("lines")))
        assert status == 0, errors
    else:
        WRITES[write](shop.table_path("lines"))
    shop.weir("run")
    assert shop.table("total") == [{"n": sum(lines) - 4}]
    land(shop, 4)
    shop.weir("run")
    assert (ids(shop, "lines"), ids(shop, "copy")) == (lines, copy)
    assert shop.table("total") == [{"n": sum(lines)}]
    assert "Nothing new" in shop.weir("run").stdout


@pytest.mark.parametrize("write", ["delete", "optimize"])
def test_a_cdc_target_goes_on_from_another_program_s_files(shop, write):
    WRITES[write](shop.table_path("latest"))
    shop.weir("run")
    assert ids(shop, "latest") == [2, 3]


def test_a_racing_commit_to_the_same_files_blocks_the_table_until_it_is_rebuilt(shop):
    status, errors = race(shop, lambda: WRITES["delete"](shop.table_path("latest")))
    assert status == 1
    assert "TABLE_BLOCKED" in errors
    assert shop.sql("SELECT id FROM latest ORDER BY id") == [{"id": 2}, {"id": 3}]
    assert "TABLE_BLOCKED" in shop.weir("plan", status=1).stderr
    assert "TABLE_BLOCKED" in shop.weir("run", status=1).stderr
    shop.weir("run", "--full-refresh", "latest")
    assert ids(shop, "latest") == [2, 3]


@pytest.mark.parametrize("racing", [False, True], ids=["between", "racing"])
def test_a_row_added_to_a_materialized_view_does_not_last(shop, racing):
    def write():
        write_deltalake(shop.table_path("total"), pa.table({"n": [99]}), mode="append")

    if racing:
        race(shop, write)
    else:
        shop.weir("run")
        write()
    shop.weir("run")
    assert shop.table("total") == shop.sql("SELECT * FROM total") == [{"n": 6}]
