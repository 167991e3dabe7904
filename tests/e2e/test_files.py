"""Landed files that a scenario cannot spell out: large ones, and Parquet."""

import datetime
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

STREAM = "CREATE OR REFRESH STREAMING TABLE t AS SELECT {} FROM STREAM read_files('landing'{});"


def land(project, name, columns, **options):
    path = project.path / "landing" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def rescued(row):
    values = json.loads(row["_rescued_data"] or "{}")
    values.pop("_file_path", None)
    return values


def test_f5_line_breaks_in_a_file_that_threads_share(project):
    rows = "".join(f'{n},"up\r\n{n},down"\r\n' for n in range(60_000))
    project.write({"landing/a.csv": "id,way\r\n" + rows})
    assert project.sql(
        "SELECT count(DISTINCT id) AS ids, count(*) AS total,"
        " count_if(way = concat('up\\r\\n', id, ',down')) AS whole"
        " FROM read_files('landing', multiLine => true)"
    ) == [{"ids": 60_000, "total": 60_000, "whole": 60_000}]


def test_f3_the_last_value_counts_in_inference(project):
    project.write({"landing/a.csv": "qty\n" + "4\n" * 300_000 + "2.75\n"})
    assert project.sql("SELECT min(qty) AS least FROM read_files('landing')") == [{"least": 2.75}]


def test_nested_json_fills_many_vectors(project):
    rows = [
        {"id": n, "l": [{"s": "long text " * k, "v": [k] * k} if k else None for k in range(n % 7)]}
        for n in range(5000)
    ]
    project.write({"landing/a.json": "\n".join(map(json.dumps, rows))})
    assert project.sql("SELECT id, l FROM read_files('landing') ORDER BY id") == rows


def test_parquet_columns_widen_and_grow(project):
    project.write({"transformations/t.sql": STREAM.format("*, _metadata.file_name AS f", "")})
    land(project, "k=1/g[1].parquet", {"n": pa.array([5], pa.int32()), "p": [{"x": 1}]})
    project.weir("run")
    land(project, "k=2/b.parquet", {"P": [{"y": "b", "x": 2}], "n": [5_000_000_000], "new": [True]})
    land(project, "k=3/c.parquet", {"n": ["many"]})
    project.weir("run")
    rows = sorted(project.table("t"), key=lambda row: row["k"])
    assert [(row["n"], row["p"], row["new"], row["f"], rescued(row)) for row in rows] == [
        (5, {"x": 1, "y": None}, None, "g%5B1%5D.parquet", {}),
        (5_000_000_000, {"x": 2, "y": "b"}, True, "b.parquet", {}),
        (None, None, None, "c.parquet", {"n": "many"}),
    ]


def test_parquet_is_never_narrowed(project):
    land(project, "a.parquet", {"n": [2.6, None], "p": [{"x": 1, "z": 2}, None], "more": [1, None]})
    rows = project.sql(
        "SELECT * FROM read_files('landing', schema => 'n INT, p STRUCT<x: DECIMAL(22,2)>')"
        " ORDER BY p.x NULLS LAST"
    )
    assert [(row["n"], row["p"], rescued(row)) for row in rows] == [
        (None, {"x": 1}, {"n": 2.6, "p": {"z": 2}, "more": 1}),
        (None, None, {}),
    ]


def test_parquet_misfits_are_kept_whatever_is_selected(project):
    options = ", schema => 'id LONG, n INT', schemaEvolutionMode => 'none'"
    project.write({"transformations/t.sql": STREAM.format("id", options)})
    land(project, "a.parquet", {"id": [1, 2], "n": [2.6, None]})
    project.weir("run")
    assert project.table("t") == [{"id": 1}, {"id": 2}]
    assert project.sql("SELECT count(*) AS n FROM quarantine(TABLE(t))") == [{"n": 1}]


def test_parquet_types_that_spark_lacks_keep_their_values(project):
    noon = datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.UTC)
    columns = {
        "u": pa.array([2**64 - 1], pa.uint64()),
        "id": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
        "t": pa.array([noon.time()]),
        "ns": pa.array([noon], pa.timestamp("ns")),
        "at": pa.array([noon], pa.timestamp("ms", "UTC")),
        "d": pa.array([Decimal("1.50")]),
        "nothing": pa.nulls(1),
    }
    land(project, "a.parquet", columns)
    texts = ", ".join(f"concat(typeof({name}), ' ', {name}) AS {name}" for name in columns)
    assert project.sql(f"SELECT {texts} FROM read_files('landing')") == [
        {
            "u": "decimal(20,0) 18446744073709551615",
            "id": "string 00000000-0000-0000-0000-000000000001",
            "t": "string 12:00:00",
            "ns": "timestamp_ntz 2026-03-01 12:00:00",
            "at": "timestamp 2026-03-01 12:00:00",
            "d": "decimal(3,2) 1.50",
            "nothing": None,
        }
    ]
    land(project, "a.parquet", {"at": [noon]}, use_deprecated_int96_timestamps=True)
    assert project.sql(
        "SELECT typeof(at) AS type, hour(at) AS hour FROM read_files('landing')"
    ) == [{"type": "timestamp", "hour": 12}]


def test_a_damaged_parquet_file_is_named(project):
    land(project, "a.parquet", {"n": [1]})
    project.write({"landing/b.parquet": (project.path / "landing/a.parquet").read_bytes()[:-20]})
    assert (
        "b.parquet" in project.weir("sql", "SELECT * FROM read_files('landing')", status=1).stderr
    )
