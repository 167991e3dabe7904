"""What weir writes, judged by other Delta readers."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyspark.sql import SparkSession

from harness import Project

# Name: the SQL for a value, and that value in Python.
PLAIN_VALUES: dict[str, tuple[str, Any]] = {
    "flag": ("true", True),
    "tiny": ("-128Y", -128),
    "small": ("300S", 300),
    "whole": ("7", 7),
    "big": ("9223372036854775807L", 2**63 - 1),
    "single": ("float(1.5)", 1.5),
    "ratio": ("1e-7D", 1e-7),
    "price": ("12.30", Decimal("12.30")),
    "text": ("'a/b %20+é'", "a/b %20+é"),
    "day": ("DATE'1969-12-31'", date(1969, 12, 31)),
    "at": ("TIMESTAMP'2024-01-02 03:04:05.000006'", datetime(2024, 1, 2, 3, 4, 5, 6, UTC)),
    "local": ("TIMESTAMP_NTZ'2024-01-02 03:04:05.000006'", datetime(2024, 1, 2, 3, 4, 5, 6)),
}
PLAIN_COLUMNS = ", ".join(f"{sql} AS `{name}`" for name, (sql, _) in PLAIN_VALUES.items())
PARTITIONED = f"PARTITIONED BY ({', '.join(f'`{name}`' for name in sorted(PLAIN_VALUES))})"


def publish(project: Project, clauses: str, query: str) -> None:
    project.write({"transformations/p.sql": f"CREATE MATERIALIZED VIEW t {clauses} AS {query}"})
    project.weir("run")


@pytest.mark.parametrize("clauses", ["", PARTITIONED], ids=["stored", "partitioned"])
def test_every_plain_type_reads_back(project: Project, clauses: str) -> None:
    publish(project, clauses, f"SELECT 1 AS id, {PLAIN_COLUMNS}")
    expected = {name: value for name, (_, value) in PLAIN_VALUES.items()}
    assert project.table("t") == [{"id": 1, **expected}]


def test_three_readers_agree_on_odd_partitions(project: Project, spark: SparkSession) -> None:
    texts = ["NULL", "..", "../../x", "%41", "a=b", " a b ", "é東", "a+b", "[*?]", "<&|`>", "a:#"]
    values = [None, "", *texts]
    literals = ", ".join("NULL" if value is None else f"'{value}'" for value in values)
    publish(
        project,
        "PARTITIONED BY (_p, `größe (a,b)`)",
        f"SELECT id, _p, _p AS `größe (a,b)` FROM posexplode(array({literals})) t(id, _p)",
    )
    expected = [
        {"id": n, "_p": value or None, "größe (a,b)": value or None}
        for n, value in enumerate(values)
    ]
    assert project.table("t") == sorted(expected, key=repr)
    assert project.sql("SELECT * FROM t ORDER BY id") == expected
    table = spark.read.format("delta").load(str(project.table_path("t")))
    assert [row.asDict() for row in table.orderBy("id").collect()] == expected


def test_comments_not_null_and_properties_reach_the_table(project: Project) -> None:
    publish(
        project,
        "(id INT NOT NULL COMMENT 'the \"key\"') COMMENT 'about' TBLPROPERTIES (quality = 'gold')",
        "SELECT 1 AS id",
    )
    table = DeltaTable(project.table_path("t"))
    [column] = table.schema().fields
    assert (column.nullable, column.metadata) == (False, {"comment": 'the "key"'})
    assert table.metadata().description == "about"
    assert table.metadata().configuration["quality"] == "gold"
    assert (table.protocol().min_reader_version, table.protocol().min_writer_version) == (1, 2)


def test_a_checkpoint_alone_serves_other_readers(project: Project) -> None:
    for n in range(3):
        clauses = "PARTITIONED BY (p) TBLPROPERTIES (delta.checkpointInterval = 2)"
        publish(project, clauses, f"SELECT {n} AS id, string(NULL) AS p")
    for version in (0, 1):
        (project.table_path("t") / "_delta_log" / f"{version:020}.json").unlink()
    assert project.table("t") == project.sql("SELECT * FROM t") == [{"id": 2, "p": None}]


def test_r6_statistics_hide_no_row(project: Project) -> None:
    long_text = "z" * 40
    publish(
        project,
        "PARTITIONED BY (file)",
        f"""SELECT file, double(x) AS x, timestamp(at) AS at, s FROM VALUES
              (1, '1.0', '2024-01-01 00:00:00.123456', '{long_text}'),
              (2, '1.0', '2024-01-01', 'a'), (2, 'NaN', '2024-01-01', 'a'),
              (3, 'Infinity', '2024-01-01', 'a') AS v(file, x, at, s)""",
    )
    path = project.table_path("t")
    for line in (path / "_delta_log" / f"{0:020}.json").read_text().splitlines():
        json.loads(json.loads(line).get("add", {}).get("stats", "{}"), parse_constant=pytest.fail)

    at = datetime(2024, 1, 1, 0, 0, 0, 123456, UTC)
    cases: list[tuple[str, Any, int]] = [("at", at, 1), ("s", long_text, 1), ("x", math.inf, 3)]
    for column, value, file in cases:
        found = DeltaTable(path).to_pyarrow_table(filters=[(column, "=", value)])
        assert found["file"].to_pylist() == [file]
    for column, value, file in [*cases, ("x", math.nan, 2)]:
        scan = pl.scan_delta(str(path)).filter(pl.col(column) == value)
        assert scan.collect()["file"].to_list() == [file]
        assert project.sql(f"SELECT file FROM t WHERE `{column}` = '{value}'") == [{"file": file}]


def test_a_filter_on_any_column_finds_its_row(project: Project) -> None:
    never = "9999-12-31 23:59:59.999999"
    values = {
        **PLAIN_VALUES,
        "never": (f"TIMESTAMP'{never}'", datetime.fromisoformat(never + "Z")),
        "bytes": ("X'00FF'", b"\x00\xff"),
        **{f"c{n}": (str(n), n) for n in range(30)},  # Past those that have statistics.
    }
    columns = ", ".join(f"{sql} AS `{name}`" for name, (sql, _) in values.items())
    others = "1 AS p, struct(1, 2, 3) AS s, array(1) AS a, map(1, 2) AS m, int(NULL) AS nothing"
    publish(project, "PARTITIONED BY (p)", f"SELECT {others}, {columns}")
    path = project.table_path("t")
    dataset = DeltaTable(path).to_pyarrow_dataset()
    assert dataset.to_table(filter=pc.field("nothing").is_null()).num_rows == 1
    for name, (_, value) in values.items():
        assert dataset.to_table(filter=pc.field(name) == value).num_rows == 1, name
        assert pl.scan_delta(str(path)).filter(pl.col(name) == value).collect().height == 1, name


@pytest.mark.parametrize(
    "setting",
    [
        "delta.columnMapping.mode = 'name'",
        "delta.columnMapping.mode = 'id'",
        "delta.enableDeletionVectors = true",
        "delta.enableChangeDataFeed = true",
    ],
)
def test_a_table_with_a_feature_opens_in_deltalake(project: Project, setting: str) -> None:
    query = "SELECT 1 AS `the id`, 'a' AS p, array(named_struct('n', 2)) AS a"
    publish(project, f"PARTITIONED BY (p) TBLPROPERTIES ({setting})", query)
    reader = QueryBuilder().register("t", DeltaTable(project.table_path("t")))
    rows = pa.table(reader.execute("SELECT * FROM t").read_all()).to_pylist()
    assert rows == [{"the id": 1, "p": "a", "a": [{"n": 2}]}]


@pytest.mark.parametrize("mapping", ["none", "id"])
def test_spark_reads_every_type_from_a_checkpoint(
    project: Project, spark: SparkSession, mapping: str
) -> None:
    settings = f"delta.checkpointInterval = 1, delta.columnMapping.mode = '{mapping}'"
    for n in range(2):
        query = f"""SELECT {n} AS `the id`, {PLAIN_COLUMNS}, X'00FF' AS bytes,
            array(named_struct('all', struct({PLAIN_COLUMNS}))) AS a, map('k', 1.5) AS m"""
        publish(project, f"{PARTITIONED} TBLPROPERTIES ({settings})", query)
    (project.table_path("t") / "_delta_log" / f"{0:020}.json").unlink()
    table = spark.read.format("delta").load(str(project.table_path("t")))
    assert table.dtypes == spark.sql(query).dtypes
    assert table.collect() == spark.sql(query).collect()
