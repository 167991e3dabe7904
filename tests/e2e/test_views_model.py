"""For random queries and random changes, an incremental view equals a recomputed one."""

import json
import os
import random
from collections import Counter

import pytest

from random_queries import COLUMNS, Queries

FEED = "id INT, k INT, g STRING, n INT, d DECIMAL(9,2), gone BOOLEAN, seq INT"
SOURCES = {"a": "", "b": "TBLPROPERTIES (delta.enableDeletionVectors = true)"}
VIEWS = 16
TECHNIQUES = """
SELECT origin.flow_name AS flow, details:planning_information.technique_information[0] AS chosen
FROM event_log() WHERE event_type = 'planning_information' AND origin.update_id = '{}'
"""


def define(draw):
    """Gives the sources, the views, and each view's query. The twin of `x_i` is `full_i`."""
    sources = f"""CREATE STREAMING TABLE log AS SELECT * FROM STREAM read_files(
      'log', format => 'json', schema => '{FEED}');"""
    for name, properties in SOURCES.items():
        sources += f"""CREATE STREAMING TABLE {name} {properties};
          CREATE FLOW into_{name} AS AUTO CDC INTO {name}
          FROM STREAM read_files('{name}', format => 'json', schema => '{FEED}')
          KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS id, {COLUMNS};"""
    views, queries = "", []
    for i in range(VIEWS):
        earlier = [f"@_{j}" for j in draw.sample(range(i), min(i, 1))]
        queries.append(Queries(draw, ["log", *SOURCES, *earlier]).any(draw.randint(1, 3)))
        rule = draw.choice(["", "", "(CONSTRAINT r EXPECT (n < 3) ON VIOLATION DROP ROW)"])
        layout = draw.choice(["", "", "PARTITIONED BY (k)", SOURCES["b"]])
        for prefix, policy in (("x", "INCREMENTAL STRICT"), ("full", "FULL")):
            views += f"""CREATE MATERIALIZED VIEW {prefix}_{i} {rule} {layout}
              REFRESH POLICY {policy} AS {queries[-1].replace("@", prefix)};\n"""
    return sources, views, queries


def land(project, draw, step):
    def maybe(value):
        return None if draw.random() < 0.15 else value

    for name in ["log", *SOURCES]:
        count = 10 if step == 0 else draw.choice([0, 1, 3])
        rows = [
            {
                "id": row_id,
                "k": maybe(draw.randint(0, 4)),
                "g": maybe(draw.choice("abc")),
                "n": maybe(draw.randint(0, 4)),
                "d": maybe(draw.randint(0, 900) / 100),
                "gone": step > 0 and draw.random() < 0.4,
                "seq": step,
            }
            for row_id in draw.sample(range(12), count)
        ]
        if rows:
            project.write({f"{name}/{step}.json": "\n".join(map(json.dumps, rows))})


def contents(project, prefix):
    tables = [
        f"SELECT {i} AS view, '{part}' AS part, {COLUMNS} FROM {part.format(f'{prefix}_{i}')}"
        for i in range(VIEWS)
        for part in ("{}", "quarantine(TABLE({}))")
    ]
    return Counter(tuple(row.values()) for row in project.sql(" UNION ALL ".join(tables)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEIR_SEEDS", "4"))))
def test_incremental_equals_recomputed(project, seed):
    draw = random.Random(seed)
    sources, views, queries = define(draw)
    project.write({"transformations/sources.sql": sources, "transformations/views.sql": views})
    ran = set()
    for step in range(7):
        land(project, draw, step)
        # Then the views find the changes in the logs, where else they are handed on in memory.
        if step > 0 and draw.random() < 0.4:
            project.weir("run", "--refresh", "log,a,b")
            if draw.random() < 0.5:
                continue
        report = json.loads(project.weir("run", "--json").stdout)

        ours, theirs = contents(project, "x"), contents(project, "full")
        for view, *_ in sorted((ours - theirs) + (theirs - ours), key=lambda row: row[0]):
            pytest.fail(f"step {step}: {queries[view]}\n{ours - theirs} for {theirs - ours}")
        counts = {t["name"].split(".")[-1]: t["expectations"] for t in report["tables"]}
        for i in range(VIEWS):
            for one, twin in zip(counts[f"x_{i}"], counts[f"full_{i}"], strict=False):
                assert (one["passed"], one["failed"]) == (twin["passed"], twin["failed"])
        for event in project.sql(TECHNIQUES.format(report["update_id"])) if step else []:
            prefix, view = event["flow"].split(".")[-1].split("_")
            if prefix == "x":
                assert "RECOMPUTE" not in event["chosen"], queries[int(view)]
                ran |= set() if "NO_OP" in event["chosen"] else {view}
    # The others read only views that happened not to change.
    assert len(ran) >= VIEWS * 3 // 4
