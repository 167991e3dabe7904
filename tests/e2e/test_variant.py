"""VARIANT columns in tables and files, judged by Spark with Delta Lake."""

import json

import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder

DOCUMENTS = [
    '{"b": 1.50, "a": [1, "x", null, 1e3, 0.001], "A": {"é😀": -12345678901234567890.12}}',
    "null",
    json.dumps({f"key {n}": "long " * n for n in range(300)}),
    "[]",
]
SOURCE = "STREAM read_files('landing', format => 'json', schema => 'id INT, seq INT, doc STRING')"
SHAPES = """parse_json(doc) AS v, array(parse_json(doc), NULL) AS list,
    named_struct('at', TIMESTAMP'2026-01-01'::variant, 'n', id) AS nested,
    map('k', parse_json(doc)) AS pairs"""
AS_TEXT = """id, v IS NULL AS missing, to_json(v) AS v, schema_of_variant(v) AS type,
    to_json(list) AS list, to_json(nested) AS nested, to_json(pairs) AS pairs"""


def land(project, name, rows):
    lines = (json.dumps({"id": id, "seq": seq, "doc": doc}) for id, seq, doc in rows)
    project.write({f"landing/{name}.json": "\n".join(lines)})
    return project.weir("run")


def ask_spark(spark, query):
    return [row.asDict() for row in spark.sql(query).collect()]


def documents(spark):
    rows = [*enumerate(DOCUMENTS), (len(DOCUMENTS), None)]
    spark.createDataFrame(rows, "id INT, doc STRING").createOrReplaceTempView("documents")
    return rows


def test_spark_reads_what_weir_writes(project, spark):
    layouts = {
        "plain": "",
        "parted": "PARTITIONED BY (id)",
        "clustered": "CLUSTER BY (id)",
        "mapped": "TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
    }
    for name, layout in layouts.items():
        definition = f"CREATE STREAMING TABLE {name} {layout} AS SELECT id, {SHAPES} FROM {SOURCE}"
        project.write({f"transformations/{name}.sql": definition})
    rows = [(id, 0, doc) for id, doc in documents(spark)]
    land(project, "a", rows[:2])
    land(project, "b", rows[2:])
    project.weir("maintain")

    made = f"(SELECT id, {SHAPES} FROM documents)"
    expected = ask_spark(spark, f"SELECT {AS_TEXT} FROM {made} ORDER BY id")
    for name in layouts:
        path = project.table_path(name)
        assert project.sql(f"SELECT {AS_TEXT} FROM {name} ORDER BY id") == expected
        assert ask_spark(spark, f"SELECT {AS_TEXT} FROM delta.`{path}` ORDER BY id") == expected
        assert "variantType" in DeltaTable(path).protocol().reader_features

    for file in project.table_path("parted").glob("id=*/*.parquet"):
        assert not any(part.nullable for part in pq.read_schema(file).field("v").type)

    # The bytes themselves are Spark's.
    theirs = spark.sql(f"SELECT v FROM {made} WHERE id < 4 ORDER BY id").collect()
    table = QueryBuilder().register("t", DeltaTable(project.table_path("plain")))
    ours = table.execute("SELECT v FROM t WHERE id < 4 ORDER BY id").read_all()["v"].to_pylist()
    assert ours == [{"value": v.value, "metadata": v.metadata} for (v,) in theirs]


def test_weir_reads_what_spark_writes(project, spark, tmp_path):
    documents(spark)
    made = f"SELECT id, {SHAPES} FROM documents"
    expected = ask_spark(spark, f"SELECT {AS_TEXT} FROM ({made}) ORDER BY id")
    spark.sql(f"CREATE TABLE delta.`{tmp_path}/table` USING delta AS {made}")
    for file in (tmp_path / "table").glob("*.parquet"):
        project.write({f"landing/{file.name}": file.read_bytes()})
    for source in (f"delta.`{tmp_path}/table`", "read_files('landing', format => 'parquet')"):
        assert project.sql(f"SELECT {AS_TEXT} FROM {source} ORDER BY id") == expected


def test_a_shredded_column_is_refused_and_the_others_are_read(project, spark, tmp_path):
    table = f"delta.`{tmp_path}/table`"
    spark.sql(f"""CREATE TABLE {table} USING delta
        TBLPROPERTIES ('delta.enableVariantShredding' = 'true')
        AS SELECT id, to_variant_object(named_struct('a', id)) AS v FROM range(3)""")
    assert project.sql(f"SELECT sum(id) AS n FROM {table}") == [{"n": 3}]
    for query in (f"SELECT v FROM {table}", f"SELECT count(*) FROM {table} WHERE v IS NULL"):
        assert "shredded VARIANT in column 'v'" in project.weir("sql", query, status=1).stderr


def test_changes_reach_cdc_targets_views_and_the_quarantine(project):
    project.write(
        {
            "transformations/all.sql": f"""
            CREATE STREAMING TABLE changes (CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW)
            AS SELECT id, seq, parse_json(doc) AS v FROM {SOURCE};
            CREATE STREAMING TABLE latest;
            CREATE FLOW one AS AUTO CDC INTO latest FROM STREAM changes KEYS (id) SEQUENCE BY seq;
            CREATE STREAMING TABLE history;
            CREATE FLOW two AS AUTO CDC INTO history FROM STREAM changes KEYS (id) SEQUENCE BY seq
            COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2;
            CREATE MATERIALIZED VIEW parts AS SELECT id, v:a AS a FROM latest;
            CREATE MATERIALIZED VIEW totals AS
            SELECT id, sum(v:a::int) AS total, max_by(v, seq) AS last FROM changes GROUP BY id;"""
        }
    )
    land(project, "a", [(1, 1, '{"a": 1, "b": 0}'), (2, 1, '{"a": 5}'), (0, 1, "[0]")])
    land(project, "b", [(1, 2, '{"b": 0, "a": 1}'), (1, 3, '{"a": "2"}'), (2, 0, None)])

    assert project.sql("SELECT * FROM parts ORDER BY id") == [
        {"id": 1, "a": "2"},
        {"id": 2, "a": 5},
    ]
    assert project.sql("SELECT * FROM totals ORDER BY id") == [
        {"id": 1, "total": 4, "last": {"a": "2"}},
        {"id": 2, "total": 5, "last": {"a": 5}},
    ]
    # The order of keys opens no version.
    assert project.sql("SELECT v, __START_AT AS start FROM history WHERE id = 1 ORDER BY 2") == [
        {"v": {"a": 1, "b": 0}, "start": 1},
        {"v": {"a": "2"}, "start": 3},
    ]
    assert len(project.sql("SELECT * FROM quarantine(TABLE(changes))")) == 1


def test_json_files_give_variants(project):
    project.write(
        {"landing/a.json": '{"id": 1, "x": {"b": 1.50, "a": null}}\n{"id": 2, "x": null}\n'}
    )
    read = "read_files('landing', format => 'json', {})".format
    whole = project.sql("SELECT * FROM " + read("singleVariantColumn => 'data'"))
    assert whole == [
        {"data": {"id": 1, "x": {"a": None, "b": 1.5}}},
        {"data": {"id": 2, "x": None}},
    ]
    hinted = project.sql(
        "SELECT x:b::string AS b, is_variant_null(x) AS nothing FROM "
        + read("schemaHints => 'x VARIANT'")
    )
    assert hinted == [{"b": "1.5", "nothing": False}, {"b": None, "nothing": True}]
    for option in ("singleVariantColumn => 'v'", "schema => 'v VARIANT'"):
        query = f"SELECT * FROM read_files('landing', format => 'csv', {option})"
        assert "UNSUPPORTED" in project.weir("sql", query, status=1).stderr


def test_a_table_is_not_partitioned_by_a_variant(project):
    definition = "CREATE MATERIALIZED VIEW m PARTITIONED BY (v) AS SELECT 1 AS id, 1::variant AS v"
    project.write({"transformations/m.sql": definition})
    assert "is of type variant" in project.weir("run", status=1).stderr
