"""Tables that other programs wrote, read by path."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import SparkSession

from harness import Project


def ids(project: Project, relation: str) -> list[int]:
    return [row["id"] for row in project.sql(f"SELECT id FROM {relation} ORDER BY id")]


def append(table: Path, *values: int) -> None:
    write_deltalake(table, pa.table({"id": values}), mode="append")


def test_partition_values_of_every_type(project: Project) -> None:
    columns = {
        "flag": pa.array([True, None]),
        "tiny": pa.array([-128, None], pa.int8()),
        "big": pa.array([2**63 - 1, None]),
        "ratio": pa.array([0.1, None]),
        "price": pa.array([Decimal("12.30"), None], pa.decimal128(20, 2)),
        "text": pa.array(["a/b %20+é*", None]),
        "day": pa.array([date(1969, 12, 31), None]),
        "at": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6, UTC), None]),
        "local": pa.array([datetime(2024, 1, 2, 3, 4, 5, 6), None]),
    }
    rows = pa.table({"id": [1, 2], **columns})
    write_deltalake(project.path / "split", rows, partition_by=list(columns))
    write_deltalake(project.path / "whole", rows)
    split = project.sql("SELECT * FROM delta.`split` ORDER BY id")
    assert split == project.sql("SELECT * FROM delta.`whole` ORDER BY id")
    assert split[0]["text"] == "a/b %20+é*"


def test_a_checkpoint_stands_for_a_log_that_was_cleaned_up(project: Project) -> None:
    table = project.path / "t"
    append(table, 1, 2)
    DeltaTable(table).delete("id = 1")
    DeltaTable(table).create_checkpoint()
    append(table, 3)
    (table / "_delta_log" / f"{0:020}.json").unlink()
    assert ids(project, "delta.`t`") == [2, 3]
    assert ids(project, "delta.`t` VERSION AS OF 1") == [2]
    refusal = project.weir("sql", "SELECT * FROM delta.`t` VERSION AS OF 0", status=1)
    assert "HISTORY_UNAVAILABLE" in refusal.stderr


def test_an_unknown_feature_is_refused_by_name(project: Project) -> None:
    table = project.path / "t"
    append(table, 1)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["teleport"]}
    (table / "_delta_log" / f"{1:020}.json").write_text(json.dumps({"protocol": protocol}))
    assert "'teleport'" in project.weir("sql", "SELECT * FROM delta.`t`", status=1).stderr


def test_r6_another_writers_statistics_hide_no_row(project: Project) -> None:
    at = datetime(2024, 1, 1, 0, 0, 0, 123456, UTC)
    for start, values in [(0, [1.0, float("nan")]), (2, [1.0, float("inf")])]:
        rows = pa.table({"id": [start, start + 1], "x": values, "at": [at, at]})
        write_deltalake(project.path / "t", rows, mode="append")
    assert ids(project, "delta.`t` WHERE x = double('NaN')") == [1]
    assert ids(project, "delta.`t` WHERE x > 2") == [1, 3]
    assert ids(project, "delta.`t` WHERE at = '2024-01-01 00:00:00.123456'") == [0, 1, 2, 3]


def test_the_change_feed_is_what_its_writer_reads(project: Project) -> None:
    table = project.path / "t"
    write_deltalake(
        table,
        pa.table({"id": [1, 2, 3], "part": ["a", "a", "b"]}),
        partition_by="part",
        configuration={"delta.enableChangeDataFeed": "true"},
    )
    DeltaTable(table).update({"id": "10"}, predicate="id = 1")
    DeltaTable(table).delete("part = 'b'")
    names = ["id", "part", "_change_type", "_commit_version"]
    expected = pa.table(DeltaTable(table).load_cdf().read_all()).select(names).to_pylist()
    feed = "delta.`t` WITH (readChangeFeed = true, startingVersion = 0)"
    found = project.sql(f"SELECT {', '.join(names)} FROM {feed}")
    assert len(found) == 6
    assert sorted(found, key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_a_spark_table_with_every_reader_feature(
    project: Project, spark: SparkSession, mapping: str
) -> None:
    table = f"delta.`{project.path / 't'}`"
    spark.sql(f"""
        CREATE TABLE {table} USING delta PARTITIONED BY (part) TBLPROPERTIES (
          delta.columnMapping.mode = '{mapping}', delta.enableDeletionVectors = true,
          delta.enableTypeWidening = true, delta.checkpointPolicy = 'v2',
          delta.checkpointInterval = 3)
        AS SELECT int(id) AS id, int(id % 2) AS part, array(struct(id AS n)) AS a FROM range(6)""")
    spark.sql(f"DELETE FROM {table} WHERE id IN (1, 2)")
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN a.element.n TO m")
    spark.sql(f"ALTER TABLE {table} ALTER COLUMN id TYPE BIGINT")
    (project.path / "t/_delta_log" / f"{0:020}.json").unlink()
    assert project.sql("SELECT * FROM delta.`t` ORDER BY id") == [
        {"id": n, "part": n % 2, "a": [{"m": n}]} for n in (0, 3, 4, 5)
    ]


def test_mapping_by_id_goes_by_ids_and_not_by_names(project: Project) -> None:
    def stored(name: str, number: int, kind: pa.DataType) -> pa.Field:
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    def column(name: str, number: int, kind: object) -> dict[str, object]:
        mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": name}
        return {"name": name, "type": kind, "nullable": True, "metadata": mapping}

    def add(version: int, fields: list[pa.Field], row: dict[str, object], *actions: object) -> None:
        path = project.path / f"t/{version}.parquet"
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_pylist([row], pa.schema(fields)), path)
        file = {"add": {"path": path.name, "size": path.stat().st_size}}
        lines = "\n".join(json.dumps(action) for action in (*actions, file))
        project.write({f"t/_delta_log/{version:020}.json": lines})

    nested = {"type": "struct", "fields": [column("n", 3, "long")]}
    columns = [column("a", 1, "long"), column("s", 2, nested), column("b", 4, "long")]
    metadata = {
        "id": "1",
        "schemaString": json.dumps({"type": "struct", "fields": columns}),
        "configuration": {"delta.columnMapping.mode": "id"},
    }
    add(
        0,
        [stored("b", 1, pa.int64()), stored("x", 2, pa.struct([stored("y", 3, pa.int64())]))],
        {"b": 1, "x": {"y": 2}},
        {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}},
        {"metaData": metadata},
    )
    assert project.sql("SELECT * FROM delta.`t`") == [{"a": 1, "s": {"n": 2}, "b": None}]
    add(1, [stored("other", 1, pa.int64())], {"other": 5})
    assert "disagree" in project.weir("sql", "SELECT * FROM delta.`t`", status=1).stderr
