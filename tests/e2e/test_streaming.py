"""What stateful flows keep does not grow with the rows that they have read."""

import json

from deltalake import DeltaTable

ROWS = 300
PIPELINE = """
CREATE STREAMING TABLE raw AS SELECT k, s, timestamp_seconds(s) AS ts
FROM STREAM read_files('landing', format => 'json', schema => 'k INT, s INT');
CREATE TEMPORARY VIEW e AS SELECT * FROM STREAM raw WATERMARK ts DELAY OF INTERVAL 30 SECONDS;

CREATE STREAMING TABLE windows AS
SELECT window, k, median(s) AS middle FROM STREAM e GROUP BY window(ts, '1 minute'), k;
CREATE STREAMING TABLE sessions AS
SELECT session_window, k, count(*) AS n FROM STREAM e GROUP BY session_window(ts, '2 seconds'), k;
CREATE STREAMING TABLE unique_rows AS SELECT DISTINCT k, ts FROM STREAM e;
CREATE STREAMING TABLE pairs AS SELECT a.s, b.s AS later FROM STREAM e a FULL JOIN STREAM e b
ON a.k = b.k AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL 5 SECONDS;
CREATE STREAMING TABLE totals AS
SELECT k, count(*) AS n, avg(s) AS mean, stddev(s) AS deviation, count(DISTINCT s % 2) AS kinds
FROM STREAM raw GROUP BY k;
"""
TABLES = ["windows", "sessions", "unique_rows", "pairs", "totals"]


def state_parts(project, table):
    return list(project.table_path(table).glob("_weir/state-*"))


def state_rows(project, table):
    return sum(DeltaTable(part).to_pyarrow_table().num_rows for part in state_parts(project, table))


def test_state_stays_bounded_and_maintenance_removes_the_old(project):
    project.write({"transformations/p.sql": PIPELINE})
    sizes = []
    for update in range(1, 5):
        seconds = range(update * ROWS, (update + 1) * ROWS)
        lines = "".join(json.dumps({"k": s % 5, "s": s}) + "\n" for s in seconds)
        project.write({f"landing/{update}.json": lines})
        project.weir("run")
        sizes.append([state_rows(project, table) for table in TABLES])
    assert sizes == [sizes[0]] * len(sizes)
    assert all(0 < size < ROWS / 3 for size in sizes[0])
    assert {row["n"] for row in project.table("totals")} == {4 * ROWS // 5}

    before = sorted(project.path.glob("warehouse/main/**/*"))
    project.weir("run")
    assert sorted(project.path.glob("warehouse/main/**/*")) == before

    project.weir("maintain", "--retain", "0")
    for table in TABLES:
        for part in state_parts(project, table):
            assert len(list(part.glob("*.parquet"))) == len(DeltaTable(part).file_uris())
