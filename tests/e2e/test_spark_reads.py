"""Spark with Delta Lake, and the lighter readers, judge the tables that weir writes."""

from deltalake import DeltaTable

VALUES = {
    "flag": "id % 2 = 0",
    "tiny": "CAST(id AS TINYINT)",
    "small": "CAST(-id AS SMALLINT)",
    "whole": "CAST(id AS INT)",
    "big": "9007199254740993L + id",
    "single": "CAST(id AS FLOAT) + 0.5F",
    "precise": "IF(id = 3, double('NaN'), id / 3)",
    "money": "CAST(id AS DECIMAL(9,2))",
    "wide": "CAST('12345678901234567890.123456789012345678' AS DECIMAL(38,18))",
    "text with, spaces": "concat('é ', id)",
    "bytes": "X'00FF'",
    "day": "date_add(DATE'2026-01-01', CAST(id % 2 AS INT))",
    "moment": "TIMESTAMP'2026-01-01 10:00:00.123456'",
    "wall": "TIMESTAMP_NTZ'2026-01-01 10:00:00.000001'",
    "list": "array(id, NULL)",
    "pairs": "map('k', id)",
    "nested": "named_struct('at', TIMESTAMP'1960-01-01', 'tags', array(named_struct('a', 'x')))",
    "place": "element_at(array('a/b=c%20', 'Zürich ?', NULL), CAST(id % 3 AS INT) + 1)",
}
COLUMNS = ", ".join(f"{value} AS `{name}`" for name, value in VALUES.items())
UPDATES = 12


def test_every_type_with_partitions_and_a_checkpoint(project, spark):
    definition = f"""CREATE STREAMING TABLE every PARTITIONED BY (place, day) AS SELECT id, {COLUMNS}
        FROM STREAM read_files('landing', format => 'json', schema => 'id BIGINT')"""
    project.write({"transformations/every.sql": definition})
    for n in range(UPDATES):
        project.write({f"landing/{n}.json": f'{{"id": {n}}}'})
        project.weir("run")

    # Without the early commits, a reader can only succeed through the checkpoint.
    path = project.table_path("every")
    assert (path / f"_delta_log/{10:020}.checkpoint.parquet").exists()
    for version in range(10):
        (path / f"_delta_log/{version:020}.json").unlink()

    ours = spark.read.format("delta").load(str(path))
    expected = spark.sql(f"SELECT id, {COLUMNS} FROM range({UPDATES})")
    assert ours.dtypes == expected.dtypes
    assert repr(ours.orderBy("id").collect()) == repr(expected.orderBy("id").collect())
    assert ours.where("isnan(precise) AND moment = '2026-01-01 10:00:00.123456'").count() == 1

    assert DeltaTable(path).version() == UPDATES - 1
    places = [(row.id, row.place, row.day, row.wide) for row in expected.collect()]
    for rows in (project.read_with_deltalake("every"), project.read_with_polars("every")):
        assert sorted((r["id"], r["place"], r["day"], r["wide"]) for r in rows) == places
    assert project.sql("SELECT count(*) AS n FROM every") == [{"n": UPDATES}]
