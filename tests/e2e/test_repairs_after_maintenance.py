"""Repairs need history, which maintenance removes."""

from test_maintain import SOURCE, define, ids, land, maintain, retain_nothing

PIPELINE = f"""CREATE STREAMING TABLE raw AS SELECT * FROM {SOURCE};
CREATE STREAMING TABLE copied AS SELECT * FROM STREAM(raw);
CREATE MATERIALIZED VIEW odd AS SELECT id FROM copied WHERE id % 2 = 1"""


def test_a_rollback_works_after_maintenance(project):
    retain_nothing(project)
    define(project, PIPELINE)
    for key in range(4):
        land(project, (key, "a"))
    assert maintain(project)["releases_removed"] > 0
    project.weir("rollback")
    for table, expected in {"raw": [0, 1, 2], "copied": [0, 1, 2], "odd": [1]}.items():
        assert ids(project, table) == expected
        assert sorted(row["id"] for row in project.table(table)) == expected
    project.weir("run")
    assert (ids(project, "copied"), ids(project, "odd")) == ([0, 1, 2, 3], [1, 3])


def test_a_backfill_of_a_stream_that_is_behind_a_compaction(project):
    define(project, PIPELINE)
    for key in range(3):
        land(project, (key, "a"))
    maintain(project, "raw")
    project.write({"landing/late.json": '{"id": 3}'})
    project.weir("run", "--refresh", "raw")
    maintain(project, "--retain", "0")
    project.weir("backfill", "copied", "--where", "id >= 1")
    assert ids(project, "copied") == [0, 1, 2]
    project.weir("run")
    assert ids(project, "copied") == [0, 1, 2, 3]
