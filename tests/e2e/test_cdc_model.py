"""AUTO CDC against a slow, obvious model, over random events, orders and batchings."""

import json
import os
import random
from itertools import groupby

import pytest

SEEDS = range(int(os.environ.get("WEIR_CDC_SEEDS", "4")))
UPSERT, DELETE, TRUNCATE = range(3)
VALUES = ["a", "b", "c"]

# name: (SCD type, columns whose NULL is ignored, tracked columns, clauses before and after SEQUENCE BY)
TARGETS = {
    "plain1": (1, [], [], "", ""),
    "keeping1": (1, VALUES, [], "IGNORE NULL UPDATES", ""),
    "truncated1": (1, ["a"], [], "IGNORE NULL UPDATES ON a", ""),
    "plain2": (2, [], VALUES, "", ""),
    "tracked2": (2, [], ["a"], "", "TRACK HISTORY ON a"),
    "keeping2": (
        2,
        ["b", "c"],
        ["a", "b"],
        "IGNORE NULL UPDATES ON * EXCEPT (a)",
        "TRACK HISTORY ON * EXCEPT (c)",
    ),
}


def pipeline(chance):
    text = """CREATE STREAMING TABLE feed AS SELECT * FROM STREAM read_files('landing', format => 'json',
        schema => 'site STRING, id INT, a INT, b INT, c INT, op INT, t INT, n INT');
        CREATE TEMPORARY VIEW untruncated AS SELECT * FROM STREAM feed WHERE op <> 2;"""
    for name, (scd, _, _, before, after) in TARGETS.items():
        truncates = name == "truncated1"
        text += f"""
            CREATE STREAMING TABLE {name} {chance.choice(["", "PARTITIONED BY (site)"])}
            TBLPROPERTIES (delta.enableChangeDataFeed = true,
                           delta.enableDeletionVectors = {chance.choice(["true", "false"])})
            FLOW AUTO CDC FROM STREAM({"feed" if truncates else "untruncated"}) KEYS (site, id) {before}
            APPLY AS DELETE WHEN op = 1 {"APPLY AS TRUNCATE WHEN op = 2" if truncates else ""}
            SEQUENCE BY STRUCT(t, n) COLUMNS * EXCEPT (op, t, n, _rescued_data) STORED AS SCD TYPE {scd} {after};"""
    return text


def random_event(chance):
    event = {
        "site": chance.choice(["n", "s"]),
        "id": chance.choice([1, 2, None]),
        "op": chance.choices([UPSERT, DELETE], [5, 1])[0],
        "t": chance.randrange(8),
        "n": chance.randrange(2),
    }
    if chance.random() < 0.03:
        event |= {"op": TRUNCATE, "t": chance.randrange(5)}
    return event | {name: chance.choice([1, 1, 2, None]) for name in VALUES}


def sequence(event):
    return event["t"], event["n"]


def rank(event):
    """Of tied events the greatest wins."""
    return event["file"], event["op"], [event[name] or 0 for name in VALUES]


def model(events, name):
    scd, keeps, tracked, _, _ = TARGETS[name]
    truncates = [sequence(e) for e in events if e["op"] == TRUNCATE and name == "truncated1"]
    events = [e for e in events if e["op"] != TRUNCATE]
    events = [e for e in events if all(sequence(e) >= at for at in truncates)]
    rows = []
    for site, id_ in {(e["site"], e["id"]) for e in events}:
        own = sorted((e for e in events if (e["site"], e["id"]) == (site, id_)), key=sequence)
        versions, live = [], None
        for (t, n), tied in groupby(own, key=sequence):
            event, at = max(tied, key=rank), {"t": t, "n": n}
            values = {name: event[name] for name in VALUES}
            if live:
                values |= {name: live[name] for name in keeps if values[name] is None}
                if event["op"] == UPSERT and all(values[name] == live[name] for name in tracked):
                    live |= values
                    continue
                live["__END_AT"] = at
            live = None
            if event["op"] == UPSERT:
                live = {"site": site, "id": id_, **values, "__START_AT": at, "__END_AT": None}
                versions.append(live)
        if scd == 2:
            rows += versions
        elif live:
            rows.append({key: value for key, value in live.items() if not key.startswith("__")})
    return rows


def canonical(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def replay(changes):
    rows = []
    for change in sorted(changes, key=lambda row: row["_commit_version"]):
        row = {key: value for key, value in change.items() if key[:2] != "_c"}
        if change["_change_type"] in ("insert", "update_postimage"):
            rows.append(row)
        else:
            rows.remove(row)
    return rows


@pytest.mark.parametrize("seed", SEEDS)
def test_targets_equal_the_model(project, seed):
    chance = random.Random(seed)
    project.write({"transformations/t.sql": pipeline(chance)})
    everything = " UNION ALL ".join(
        f"SELECT '{name}' AS name, to_json(struct(*), map('ignoreNullFields', 'false')) AS row "
        f"FROM {name}"
        for name in TARGETS
    )
    events = []
    # Enough files for the kept events to be compacted.
    for file in range(12):
        batch = [random_event(chance) for _ in range(chance.randrange(1, 9))]
        batch += chance.sample(events, min(len(events), chance.randrange(3)))
        events += [event | {"file": file} for event in batch]
        lines = (json.dumps({k: v for k, v in event.items() if k != "file"}) for event in batch)
        project.write({f"landing/{file:02}.json": "\n".join(lines)})
        if file < 11 and chance.random() < 0.15:
            continue
        project.weir("run")
        found = project.sql(everything)
        for name in TARGETS:
            rows = [json.loads(row["row"]) for row in found if row["name"] == name]
            assert canonical(rows) == canonical(model(events, name)), f"{name} after file {file}"

    for name in TARGETS:
        changes = project.sql(f"SELECT * FROM table_changes('{name}', 0)")
        assert canonical(replay(changes)) == canonical(model(events, name)), f"feed of {name}"
