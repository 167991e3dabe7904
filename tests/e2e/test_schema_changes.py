"""Schema changes that need Parquet files, other writers, or many combinations."""

import csv
import io
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake


def encode(kind, rows):
    if kind == "json":
        return "\n".join(map(json.dumps, rows))
    if kind == "csv":
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), data)
    return data.getvalue()


def data_files(project):
    return {path for path in (project.path / "warehouse/main").rglob("*") if path.is_file()}


def stream(project, kind, options):
    query = f"SELECT * FROM STREAM read_files('landing', format => '{kind}', {options})"
    first = encode(kind, [{"id": 1, "n": 5}])
    if kind == "parquet":
        data = io.BytesIO()
        pq.write_table(pa.table({"id": [1], "n": pa.array([5], pa.int32())}), data)
        first = data.getvalue()
    project.write({"transformations/t.sql": f"CREATE STREAMING TABLE t AS {query}"})
    project.write({f"landing/1.{kind}": first})
    project.weir("run")


def row_with_id(project, wanted):
    """Without NULLs, and with what was rescued as text."""
    [row] = [row for row in project.table("t") if row["id"] == wanted]
    if row.get("_rescued_data"):
        rescued = json.loads(row["_rescued_data"])
        del rescued["_file_path"]
        row["_rescued_data"] = {name: str(value) for name, value in rescued.items()}
    return {name: value for name, value in row.items() if value is not None and name != "id"}


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
@pytest.mark.parametrize(
    ("mode", "new_column", "widens", "rescues"),
    [
        ("'addNewColumns'", "added", True, True),
        ("'addNewColumnsWithTypeWidening'", "added", True, True),
        ("'rescue'", "rescued", False, True),
        ("'failOnNewColumns'", "refused", False, True),
        ("'none'", "ignored", False, False),
        ("'none', rescuedDataColumn => '_rescued_data'", "rescued", False, True),
    ],
)
def test_every_evolution_mode(project, kind, mode, new_column, widens, rescues):
    stream(project, kind, f"schemaEvolutionMode => {mode}")
    # JSON's integers start as BIGINT, and the others' as INT.
    big = 10**19 if kind == "json" else 5 * 10**9
    project.write({f"landing/2.{kind}": encode(kind, [{"id": 2, "n": big}])})
    project.write({f"landing/3.{kind}": encode(kind, [{"id": 3, "n": "many"}])})
    project.weir("run")

    def misfit(value):
        return {"_rescued_data": {"n": str(value)}} if rescues else {}

    assert row_with_id(project, 1) == {"n": 5}
    assert row_with_id(project, 2) == ({"n": big} if widens else misfit(big))
    assert row_with_id(project, 3) == misfit("many")
    if not rescues:
        kept = json.dumps(project.sql("SELECT * FROM quarantine(TABLE(t))"))
        assert str(big) in kept
        assert "many" in kept

    project.write({f"landing/4.{kind}": encode(kind, [{"hue": "red", "id": 4}])})
    if new_column == "refused":
        before = data_files(project)
        for _ in range(2):
            error = project.weir("run", status=1).stderr
            assert f"4.{kind}" in error
            assert "hue" in error
        assert data_files(project) == before
        path = project.path / "transformations/t.sql"
        path.write_text(path.read_text().replace("format", "schemaHints => 'hue STRING', format"))
    project.weir("run")
    expected = {"rescued": {"_rescued_data": {"hue": "red"}}, "ignored": {}}
    assert row_with_id(project, 4) == expected.get(new_column, {"hue": "red"})
    assert len(project.table("t")) == 4


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_hinted_column_does_not_widen(project, kind):
    stream(project, kind, "schemaHints => 'n INT'")
    project.write({f"landing/2.{kind}": encode(kind, [{"id": 2, "n": 5 * 10**9}])})
    project.weir("run")
    assert row_with_id(project, 2) == {"_rescued_data": {"n": "5000000000"}}


def test_a_source_that_is_dropped_and_made_again_is_refused_before_any_write(project):
    definitions = """CREATE STREAMING TABLE t AS SELECT * FROM STREAM delta.`source`;
        CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n FROM t;
        CREATE MATERIALIZED VIEW apart AS SELECT now() AS at"""
    project.write({"transformations/t.sql": definitions})
    write_deltalake(project.path / "source", pa.table({"id": [1]}))
    project.weir("run")
    shutil.rmtree(project.path / "source")
    for n in (2, 3):
        write_deltalake(project.path / "source", pa.table({"id": [n]}), mode="append")
    before = data_files(project)
    for _ in range(2):
        error = project.weir("run", status=1).stderr
        assert "SOURCE_REPLACED" in error
        assert "downstream of 't': total" in error
    assert data_files(project) == before


LAYERS = """
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'parquet');
CREATE STREAMING TABLE silver (CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW)
AS SELECT * EXCEPT (_rescued_data) FROM STREAM bronze;
CREATE MATERIALIZED VIEW gold AS SELECT * FROM silver;
CREATE VIEW shown AS SELECT * FROM gold;
CREATE STREAMING TABLE scd1; CREATE STREAMING TABLE scd2;
CREATE FLOW a AS AUTO CDC INTO scd1 FROM STREAM silver KEYS (id) SEQUENCE BY seq;
CREATE FLOW b AS AUTO CDC INTO scd2 FROM STREAM silver KEYS (id) SEQUENCE BY seq
STORED AS SCD TYPE 2;
"""
PARTS = "id, seq, n, hue, p.x, p.y, l[0].x AS lx, l[0].y AS ly, m['k'].x AS mx, m['k'].y AS my"


def nested_file(number, fields, rows):
    point = pa.struct([(name, number) for name in fields])
    columns = {"id": number, "seq": number, "n": number, "p": point}
    columns |= {"l": pa.list_(point), "m": pa.map_(pa.string(), point)}
    if "hue" in rows[0]:
        columns["hue"] = pa.string()
    rows = [row | {"l": [row["p"]], "m": [("k", row["p"])]} for row in rows]
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(columns)), data)
    return data.getvalue()


BIG = 5 * 10**9
FEATURES = {
    "delta.enableTypeWidening": "true",
    "delta.columnMapping.mode": "name",
    "delta.enableDeletionVectors": "true",
    "delta.enableChangeDataFeed": "true",
}


def was(key):
    return (key, 1, 5, None, *(1, None) * 3)


def now(key):
    return (key, BIG, BIG, "red", *(BIG, 4) * 3)


EVOLVED = dict.fromkeys(["silver", "gold", "scd2"], (was(1), was(2), now(2))) | {
    "bronze": (now(-2), was(-1), was(1), was(2), now(2)),
    "scd1": (was(1), now(2)),
}


def evolve_layers(project, features):
    properties = {name: FEATURES[name] for name in features}
    with (project.path / "weir.yml").open("a") as file:
        file.write(f"table_properties: {json.dumps(properties)}\n")
    old = [{"id": key, "seq": 1, "n": 5, "p": {"x": 1}} for key in (1, 2, -1)]
    project.write({"transformations/t.sql": LAYERS})
    project.write({"landing/1.parquet": nested_file(pa.int32(), "x", old)})
    project.weir("run")
    new = [{"id": k, "seq": BIG, "n": BIG, "hue": "red", "p": {"y": 4, "x": BIG}} for k in (2, -2)]
    project.write({"landing/2.parquet": nested_file(pa.int64(), "yx", new)})
    project.weir("run")


@pytest.mark.parametrize(
    "features",
    [[], ["delta.enableTypeWidening"], ["delta.columnMapping.mode"], FEATURES],
    ids=["plain", "widening", "mapping", "all"],
)
def test_fields_and_wider_types_cross_every_layer_in_one_update(project, features):
    evolve_layers(project, features)
    others = {"shown": EVOLVED["gold"], "quarantine(TABLE(silver))": (now(-2), was(-1))}
    for table, rows in (EVOLVED | others).items():
        found = project.sql(f"SELECT {PARTS} FROM {table} ORDER BY id, seq")
        assert tuple(tuple(row.values()) for row in found) == rows, table
    assert project.sql("SELECT __END_AT FROM scd2 WHERE id = 2 AND seq = 1") == [{"__END_AT": BIG}]
    assert "Nothing new" in project.weir("run").stdout

    # deltalake and Polars lack these features.
    for table, rows in {} if features else EVOLVED.items():
        found = [(r["id"], r["n"], r["l"][0]["y"], r["m"][0][1]["x"]) for r in project.table(table)]
        assert sorted(found) == [(r[0], r[2], r[7], r[8]) for r in rows], table


def test_spark_reads_a_table_that_evolved_in_place(project, spark):
    evolve_layers(project, FEATURES)
    found = spark.sql(f"SELECT {PARTS} FROM delta.`{project.table_path('scd2')}`").collect()
    assert tuple(sorted(map(tuple, found))) == EVOLVED["scd2"]
