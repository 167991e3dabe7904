"""After any mix of updates, repairs and rollbacks, the tables equal those of a first load."""

import os
import random
import shutil

import pytest

from harness import Project

FIRST = """
CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
  '${landing}', format => 'csv', header => true, schema => 'id INT, v INT, seq INT');
CREATE OR REFRESH STREAMING TABLE clean (CONSTRAINT odd EXPECT (v <> 3) ON VIOLATION DROP ROW)
PARTITIONED BY (even) AS SELECT id, v, seq, id % 2 = 0 AS even FROM STREAM(raw);
CREATE OR REFRESH STREAMING TABLE latest;
CREATE FLOW a AS AUTO CDC INTO latest FROM STREAM(clean) KEYS (id)
  APPLY AS DELETE WHEN v = 0 APPLY AS TRUNCATE WHEN seq % 97 = 0 SEQUENCE BY seq;
CREATE OR REFRESH MATERIALIZED VIEW total AS SELECT even, sum(v) AS v FROM latest GROUP BY even;
"""
SECOND = """
CREATE OR REFRESH STREAMING TABLE twice AS
  SELECT id, v, seq FROM STREAM(clean) UNION ALL SELECT -id, v, seq FROM STREAM(raw);
CREATE OR REFRESH STREAMING TABLE history;
CREATE FLOW b AS AUTO CDC INTO history FROM STREAM(twice) KEYS (id)
  APPLY AS DELETE WHEN v = 0 SEQUENCE BY seq STORED AS SCD TYPE 2;
"""
EVERYTHING = " UNION ALL ".join(
    f"SELECT '{name}' AS name, to_json(struct({columns})) AS row FROM {name}"
    for name, columns in {
        "raw": "id, v, seq",
        "clean": "*",
        "quarantine(TABLE(clean))": "id, v, seq",
        "latest": "*",
        "total": "*",
        "twice": "*",
        "history": "*",
    }.items()
)


def create(path, vectors):
    project = Project(path)
    properties = f"table_properties: {{delta.enableDeletionVectors: {vectors}}}\n"
    first = (path / "weir.yml").read_text() + properties
    second = "name: second\nlibraries: [{file: {path: second.sql}}]\n" + properties
    project.write({"weir.yml": first, "transformations/p.sql": FIRST})
    project.write({"second.yml": second, "second.sql": SECOND})
    return project


def contents(project):
    project.weir("run")
    project.weir("run", "--spec", "second.yml")
    return sorted(map(repr, project.sql(EVERYTHING)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEIR_SEEDS", "4"))))
def test_repairs_equal_a_first_load(tmp_path, seed):
    draw = random.Random(seed)
    project = create(tmp_path / "repaired", vectors=seed % 2 == 1)
    sequences = draw.sample(range(1, 2000), 1000)  # No ties, which go by order of arrival.
    files = []

    def land(name):
        rows = [f"{draw.randint(1, 5)},{draw.randint(0, 4)},{sequences.pop()}" for _ in range(4)]
        project.write({name: "\n".join(["id,v,seq", *rows]) + "\n"})

    def add():
        files.append(f"landing/{len(sequences)}.csv")
        land(files[-1])
        project.weir("run")

    # Enough for the events to be compacted.
    for _ in range(10):
        add()
    for _ in range(16):
        action = draw.choice(["add", "correct", "withdraw", "backfill", "undo", "follow"])
        if action == "correct":
            name = draw.choice(files)
            land(name)
            project.weir("replay", name)
        elif action == "withdraw":
            name = files.pop(draw.randrange(len(files)))
            (project.path / name).unlink()
            project.weir("replay", name)
        elif action == "backfill":
            table = draw.choice(["raw", "clean", "latest"])
            project.weir("backfill", table, "--where", f"id <= {draw.randint(1, 5)}")
        elif action == "follow":
            project.weir("run", "--spec", "second.yml")
        else:
            add()
        if action == "undo":
            if draw.random() < 0.5:
                project.weir("run", "--spec", "second.yml")
            project.weir("rollback")
            (project.path / files.pop()).unlink()

    fresh = create(tmp_path / "fresh", vectors=False)
    shutil.copytree(project.path / "landing", fresh.path / "landing")
    assert contents(project) == contents(fresh)


def test_b4_a_window_does_not_depend_on_the_machines_zone(project):
    times = ["2026-05-01 23:30:00", "2026-05-02 00:00:00", "2026-05-03 00:00:00"]
    query = """CREATE OR REFRESH STREAMING TABLE t AS SELECT seen, ${n} AS n FROM STREAM read_files(
      '${landing}', format => 'csv', header => false, schema => 'seen TIMESTAMP')"""
    project.write({"transformations/p.sql": query, "landing/1.csv": "\n".join(times)})
    project.weir("run", "--conf", "n=1")
    for _ in range(2):
        where = "CAST(seen AS DATE) = '2026-05-02'"
        tokyo = os.environ | {"TZ": "Asia/Tokyo"}
        project.weir("backfill", "t", "--where", where, "--conf", "n=2", env=tokyo)
    assert [row["n"] for row in project.sql("SELECT n FROM t ORDER BY seen")] == [1, 2, 1]
