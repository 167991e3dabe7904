"""Views of queries as analysts write them equal those queries, while the tables change."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("analyst_queries.sql").read_text().splitlines()
QUERIES = [line for line in LINES if line and not line.startswith("--")]
CHANGES = """
(SELECT * EXCEPT (raw), CAST(raw AS BINARY) AS raw FROM STREAM read_files('{}', format => 'json',
  schema => 'id INT, k INT, s STRING, n INT, m DECIMAL(9,2), d DOUBLE, b BOOLEAN, ts TIMESTAMP,
    raw STRING, p STRUCT<x: INT, y: STRING>, xs ARRAY<INT>, tags MAP<STRING, INT>,
    gone BOOLEAN, seq INT'))
KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq, _rescued_data)
"""
SOURCES = f"""
CREATE STREAMING TABLE l PARTITIONED BY (s);
CREATE FLOW into_l AS AUTO CDC INTO l FROM {CHANGES.format("l")};
CREATE STREAMING TABLE r
TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name');
CREATE FLOW into_r AS AUTO CDC INTO r FROM {CHANGES.format("r")};
CREATE TEMPORARY VIEW temporary AS SELECT k, s FROM l WHERE n > 0;
CREATE MATERIALIZED VIEW positive REFRESH POLICY INCREMENTAL STRICT AS TABLE temporary;
CREATE VIEW published (k, total) AS SELECT k, sum(n) FROM r GROUP BY k;
CREATE MATERIALIZED VIEW checked (
  id BIGINT NOT NULL, k INT, n DOUBLE, twice INT GENERATED ALWAYS AS (k * 2),
  CONSTRAINT small EXPECT (k < 2) ON VIOLATION DROP ROW,
  CONSTRAINT known EXPECT (id >= 0) ON VIOLATION FAIL UPDATE,
  CONSTRAINT some EXPECT (n > 0)
) REFRESH POLICY INCREMENTAL AS SELECT id, k, n FROM l;
"""
CHOICES = """
SELECT origin.flow_name AS flow, details:planning_information.technique_information[0] AS chosen
FROM event_log() WHERE event_type = 'planning_information' AND origin.update_id = '{}'
"""
VALUES = {
    "k": [0, 1, 2, 3],
    "s": ["a", "b", "c"],
    "n": [0, 1, 2, 3],
    "m": [0.25, 1.1, 7],
    "d": [0.0, -2.0, 1.5, "NaN"],
    "b": [True, False],
    "ts": ["2024-01-01T10:00:00.000001", "2024-01-02T09:00:00", "2999-01-01T00:00:00"],
    "raw": ["", "é\0"],
    "p": [{"x": 1, "y": "a"}, {"x": 1}, {}],
    "xs": [[], [1, None], [1, 2, 2]],
    "tags": [{}, {"a": 1, "b": None}, {"b": 2, "a": 1}],
}


def land(project, draw, step):
    for name in "lr":
        rows = [
            {"id": row_id, "seq": step, "gone": step > 0 and draw.random() < 0.3}
            | {column: draw.choice([*values, None]) for column, values in VALUES.items()}
            for row_id in draw.sample(range(16), 5 if step else 12)
        ]
        project.write({f"{name}/{step}.json": "\n".join(map(json.dumps, rows))})


def choices(project, report):
    """The technique of each view in an update, with the reasons."""
    events = project.sql(CHOICES.format(report["update_id"]))
    return {event["flow"].split(".")[-1]: event["chosen"] for event in events}


def differences(project, queries):
    """By view, the rows that it has too often (+) or too seldom (-)."""
    selects = [
        f"SELECT '{view}' AS view, {sign} AS sign, CAST(struct(*) AS STRING) AS row FROM ({rows})"
        for view, query in queries.items()
        for sign, rows in ((1, f"TABLE {view}"), (-1, query))
    ]
    surplus = Counter()
    for start in range(0, len(selects), 40):
        for row in project.sql(" UNION ALL ".join(selects[start : start + 40])):
            surplus[row["view"], row["row"]] += row["sign"]
    found = {}
    for (view, row), count in surplus.items():
        if count:
            found.setdefault(view, []).append(f"{count:+} {row}")
    return found


@pytest.mark.parametrize("share", range(3))
def test_each_is_incremental_and_right(project, share):
    draw = random.Random(share)
    queries = {f"v_{i}": query for i, query in enumerate(QUERIES) if i % 3 == share}
    views = [
        f"CREATE MATERIALIZED VIEW {view} REFRESH POLICY INCREMENTAL STRICT AS {query};"
        for view, query in queries.items()
    ]
    project.write({"transformations/p.sql": "\n".join([SOURCES, *views])})
    for step in range(4):
        land(project, draw, step)
        if step == 2:
            project.weir("run", "--refresh", "l,r")
        report = json.loads(project.weir("run", "--json").stdout)
        assert not {queries[view]: rows for view, rows in differences(project, queries).items()}
        for view, chosen in choices(project, report).items() if step > 1 else []:
            assert "RECOMPUTE" not in chosen, queries.get(view)
