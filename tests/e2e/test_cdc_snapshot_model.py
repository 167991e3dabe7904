"""Snapshot flows against a slow, obvious model, over random dumps and batchings."""

import json
import os
import random

import pytest

SEEDS = range(int(os.environ.get("WEIR_CDC_SEEDS", "2")))
VALUES = ["a", "b", "c"]
BAD = 9  # A value of `a` that the targets' expectation drops.

# name: (SCD type, tracked columns, clause)
TARGETS = {
    "current": (1, [], ""),
    "history": (2, VALUES, ""),
    "tracked": (2, ["a", "c"], "TRACK HISTORY ON * EXCEPT (b)"),
}


def pipeline(chance):
    return "".join(
        f"""CREATE STREAMING TABLE {name} (CONSTRAINT sound EXPECT (a <> {BAD}) ON VIOLATION DROP ROW)
        TBLPROPERTIES (delta.enableDeletionVectors = {chance.choice(["true", "false"])});
        CREATE FLOW to_{name} AS AUTO CDC INTO {name}
        FROM SNAPSHOT (SELECT * EXCEPT (_rescued_data) FROM read_files(
          (SELECT concat('dumps/', n, '.csv') FROM current_snapshot_version()), format => 'csv'))
        WITH VERSION (
          SELECT n FROM (SELECT int(regexp_extract(path, '([0-9]+).csv$')) AS n FROM list_files('dumps'))
          WHERE n > coalesce((SELECT n FROM last_snapshot_version()), 0) ORDER BY n LIMIT 1)
        KEYS (id) STORED AS SCD TYPE {scd} {clause};"""
        for name, (scd, _, clause) in TARGETS.items()
    )


def random_dump(chance):
    """Its columns, which may lack `c`, and its rows by key."""
    columns = chance.choice([VALUES, VALUES, ["a", "b"]])
    choices = {"a": [1, 1, 1, 1, 2, BAD], "b": [1, 1, 1, None], "c": [1, 1, None]}
    keys = [key for key in (1, 2, 3, None) if chance.random() < 0.8]
    return columns, {key: {name: chance.choice(choices[name]) for name in columns} for key in keys}


def as_csv(columns, rows):
    lines = [["id", *columns], *([key, *row.values()] for key, row in rows.items())]
    return "".join(",".join("" if v is None else str(v) for v in line) + "\n" for line in lines)


def model(dumps, name):
    scd, tracked, _ = TARGETS[name]
    versions, live = [], {}
    for at, (_, rows) in enumerate(dumps, start=1):
        for key in live.keys() - rows.keys():
            live.pop(key)["__END_AT"] = at
        for key, row in rows.items():
            old = live.get(key)
            changed = [column for column in row if not old or old[column] != row[column]]
            if not changed or row["a"] == BAD:
                continue
            if old and scd == 2 and not set(changed) & set(tracked):
                old |= row
                continue
            if old:
                old["__END_AT"] = at
            live[key] = {"id": key, "c": None, **row, "__START_AT": at, "__END_AT": None}
            versions.append(live[key])
    if scd == 2:
        return versions
    return [{column: row[column] for column in ["id", *VALUES]} for row in live.values()]


def canonical(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_targets_equal_the_model(project, seed):
    chance = random.Random(seed)
    project.write({"transformations/t.sql": pipeline(chance)})
    # The first dump gives every column its type.
    dumps = [(VALUES, {1: dict.fromkeys(VALUES, 1)})] + [random_dump(chance) for _ in range(11)]
    for count, dump in enumerate(dumps, start=1):
        project.write({f"dumps/{count}.csv": as_csv(*dump)})
        if count < len(dumps) and chance.random() < 0.6:
            continue
        project.weir("run")
        for name in TARGETS:
            found = project.sql(f"SELECT * FROM {name}")
            assert canonical(found) == canonical(model(dumps[:count], name)), f"{name} at {count}"
