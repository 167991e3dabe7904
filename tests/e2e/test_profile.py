"""`weir run --profile`: its structure and its counts, and never its times."""

import json
import os

SECRET = "zelda-secret"
PIPELINE = """CREATE STREAMING TABLE visits (CONSTRAINT early EXPECT (id < 2900) ON VIOLATION DROP ROW)
AS SELECT * FROM STREAM read_files('in', format => 'json', schema => 'id INT, who STRING');
CREATE MATERIALIZED VIEW people AS SELECT DISTINCT who AS name FROM visits;
CREATE MATERIALIZED VIEW counted AS SELECT name, count(*) AS n
FROM visits JOIN people ON who = name
GROUP BY name;
CREATE MATERIALIZED VIEW ranked AS
SELECT id, rank() OVER (PARTITION BY who ORDER BY id) AS place FROM visits;
CREATE MATERIALIZED VIEW even AS SELECT id % 2 AS parity, count(*) AS n FROM visits GROUP BY 1;
CREATE STREAMING TABLE latest;
CREATE FLOW changes AS AUTO CDC INTO latest FROM STREAM(visits) KEYS (who) SEQUENCE BY id;
"""


def land_visits(project):
    """3,000 rows, of which 2,900 are kept: 1,450 of one person, and 1,450 of one each."""
    rows = ({"id": n, "who": f"p{n}" if n % 2 else SECRET} for n in range(3000))
    lines = "\n".join(map(json.dumps, rows))
    project.write({"transformations/p.sql": PIPELINE, "in/a.json": lines})


def profile(project, **options):
    report = json.loads(project.weir("run", "--profile", "--json", **options).stdout)
    return {table["name"].split(".")[-1]: table for table in report["profile"]["tables"]}


def operators(table):
    """Of the first write, which runs the table's query."""
    step = next(step for step in table["steps"] if step["kind"] == "write")
    return [
        (o["kind"], o["detail"], o["rows"]) for o in step["operators"] if o["kind"] != "compute"
    ]


def test_rows_per_operator(project):
    land_visits(project)
    tables = profile(project)
    assert operators(tables["visits"]) == [
        ("write", "1 file", 2900),
        ("expectations", "1 rule", 2900),
        ("scan", "in (1 file)", 3000),
    ]
    write, aggregate, join, *scans = operators(tables["counted"])
    assert (write, aggregate) == (("write", "1 file", 1451), ("aggregate", "by name", 1451))
    assert join in [("join", "on who, name", 2900), ("join", "on name, who", 2900)]
    assert sorted(scans) == [("scan", "people (1 file)", 1451), ("scan", "visits (1 file)", 2900)]
    assert ("window", "by who", 2900) in operators(tables["ranked"])
    assert ("aggregate", "by id", 2) in operators(tables["even"])


def test_a_spill_is_shown_only_where_there_is_one(project):
    sql = """CREATE MATERIALIZED VIEW few AS SELECT count(*) AS n FROM range(10);
    CREATE MATERIALIZED VIEW many AS SELECT max(place) AS last FROM (
      SELECT row_number() OVER (ORDER BY -id) AS place, id FROM few, range(6000000)) WHERE id > 0"""
    settings = (project.path / "weir.yml").read_text() + "\nmemory_limit: 128MB\n"
    project.write({"transformations/p.sql": sql, "weir.yml": settings})
    tables = profile(project)
    assert not any(step["spilled_bytes"] or step["advice"] for step in tables["few"]["steps"])
    (step,) = (step for step in tables["many"]["steps"] if step["spilled_bytes"] > 0)
    assert "memory_limit" in step["advice"]


def test_skewed_keys(project):
    land_visits(project)
    found = {
        (name, key["of"], *key["columns"], key["line"], key["rows"], key["share"])
        for name, table in profile(project).items()
        for key in table["skewed_keys"]
    }
    assert found == {
        ("counted", "join", "who", 5, 2900, 0.5),
        ("counted", "group", "name", 6, 2900, 0.5),
        ("people", "group", "name", 3, 2900, 0.5),
        ("ranked", "window", "who", 8, 2900, 0.5),
        ("latest", "cdc", "who", 11, 2900, 0.5),
    }


def test_a_keys_value_is_only_in_the_text(project):
    land_visits(project)
    text = project.weir("run", "--profile").stdout
    assert f"window key (who) is ({SECRET}) in 50% of 2,900 rows" in text
    assert "Profile of counted: " in text
    assert SECRET not in project.weir("run", "--profile", "--json", "--full-refresh-all").stdout
    records = [path for path in (project.path / "warehouse/_weir").rglob("*") if path.is_file()]
    assert records
    assert not any(SECRET.encode() in path.read_bytes() for path in records)


def test_steps_belong_to_their_flows_and_small_files_are_named(project):
    source = "STREAM read_files('{}', format => 'json', schema => 'id INT')"
    sql = f"""CREATE STREAMING TABLE ids PARTITIONED BY (id);
    CREATE FLOW one AS INSERT INTO ids BY NAME SELECT id, 1 AS n FROM {source.format("a")};
    CREATE FLOW two AS INSERT INTO ids BY NAME SELECT id, 2 AS n FROM {source.format("b")};
    CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM ids;"""
    project.write({"transformations/p.sql": sql, "a/0.json": '{"id": 0}'})
    project.write({f"b/{n}.json": f'{{"id": {n}}}' for n in range(60)})
    tables = profile(project)
    assert [(step["flow"], step["kind"]) for step in tables["ids"]["steps"]] == [
        (None, "planning"),
        *((f"main.default.{flow}", kind) for flow in ("one", "two") for kind in ("write", "sync")),
        (None, "other"),
    ]
    small = [
        (name, files["access"], files["name"], files["files"])
        for name, table in tables.items()
        for files in table["small_files"]
    ]
    assert small == [
        ("ids", "read", "b", 60),
        ("ids", "write", "ids", 60),
        ("total", "read", "ids", 61),
    ]


def test_a_profile_changes_no_count_and_an_idle_one_starts_no_engine(project):
    land_visits(project)
    plain = json.loads(project.weir("run", "--json").stdout)
    assert "profile" not in plain
    again = json.loads(project.weir("run", "--json", "--profile", "--full-refresh-all").stdout)
    for key in ("rows_read", "rows_written", "rows_quarantined", "expectations"):
        assert [t[key] for t in again["tables"]] == [t[key] for t in plain["tables"]]
    idle = profile(project, env=os.environ | {"TMPDIR": str(project.path / "weir.yml")})
    assert [[step["kind"] for step in table["steps"]] for table in idle.values()] == 6 * [
        ["planning"]
    ]


def test_a_failed_update_shows_what_it_had_done(project):
    sql = """CREATE MATERIALIZED VIEW good AS SELECT id FROM range(3);
    CREATE MATERIALIZED VIEW bad AS SELECT 1 / id AS n FROM good"""
    project.write({"transformations/p.sql": sql})
    tables = profile(project, status=1)
    assert [step["kind"] for step in tables["good"]["steps"]] == [
        "planning",
        "write",
        "sync",
        "other",
    ]
    assert [step["kind"] for step in tables["bad"]["steps"]] == ["planning", "other"]
