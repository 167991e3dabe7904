"""Other readers get back from weir's Parquet files exactly the values that went in."""

import datetime
import decimal
import random

import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

COPY = (
    "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM read_files('landing', format => 'parquet')"
)


def load(project, source, settings="threads: 2\n"):
    project.write({"transformations/copy.sql": COPY, "landing/.keep": ""})
    with (project.path / "weir.yml").open("a") as file:
        file.write(settings)
    pq.write_table(source, project.path / "landing/source.parquet", row_group_size=50_000)
    project.weir("run")
    return sorted(project.table_path("copy").glob("*.parquet"))


def assert_read_back(project, source):
    path = str(project.table_path("copy"))
    for table in (DeltaTable(path).to_pyarrow_table(), polars.read_delta(path).to_arrow()):
        ordered = table.sort_by("id")
        for field in source.schema:
            assert ordered[field.name].cast(field.type).equals(source[field.name]), field.name


def many_shapes(rows):
    """Columns that take each way through the dictionary, the runs and the compression."""
    pick = random.Random(1)

    def column(kind, value):
        return pa.array([value(i) for i in range(rows)], kind)

    shapes = {f"low_{n}": lambda i, n=n: -(1 << 50) + pick.getrandbits(8 * n) for n in (2, 3, 5, 6)}
    shapes |= {
        "id": lambda i: i,
        "widest": lambda i: pick.getrandbits(54) - (1 << 53),
        "near_the_ends": lambda i: (1 << 63) - 1 - i if i < 70_000 else i - (1 << 63),
        "spikes": lambda i: -i if pick.random() < 0.02 else i * 1000,
        "calm_then_wild": lambda i: i if i % 100_000 < 80_000 else pick.getrandbits(63),
        "overflows_late": lambda i: i % 7 if i < 20_000 else i // 2,
        "runs": lambda i: i // 37 % 300,
        "holes": lambda i: None if pick.random() < 0.3 else i,
        "long_holes": lambda i: None if i // 5000 % 2 else i,
    }
    columns = {name: column(pa.int64(), value) for name, value in shapes.items()}
    return pa.table(
        columns
        | {f"bits_{n}": column(pa.int32(), lambda i, n=n: i * 7 % 2**n) for n in (0, 1, 8, 9, 14)}
        | {
            "words": column(pa.string(), lambda i: "é" * (i % 9) + "x" * (i % 5)),
            "unique": column(pa.string(), lambda i: None if i % 11 == 0 else f"{i:0{i % 20}}"),
            "flag": column(pa.bool_(), lambda i: None if i % 13 == 0 else i % 3 == 0),
        }
    )


def test_large_columns_of_many_shapes(project):
    source = many_shapes(140_000)
    [path] = load(project, source, "threads: 1\n")
    assert_read_back(project, source)

    file = pq.ParquetFile(path)
    assert file.num_row_groups == 2
    encodings = {"RLE"}
    for n in range(file.num_row_groups):
        rows = file.read_row_group(n)
        for i, name in enumerate(rows.column_names):
            chunk = file.metadata.row_group(n).column(i)
            encodings |= set(chunk.encodings)
            assert chunk.statistics.null_count == rows[name].null_count, name
            bounds = {"min": chunk.statistics.min, "max": chunk.statistics.max}
            assert bounds == pc.min_max(rows[name]).as_py(), name
            if name == "id":
                assert chunk.total_compressed_size < 0.1 * rows.num_rows
    packed = {"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"}
    assert encodings == {"PLAIN", "RLE", "RLE_DICTIONARY"} | packed


def random_value(pick, kind):
    if pick.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(pick, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(f"k{n}", random_value(pick, kind.item_type)) for n in range(pick.randrange(3))]
    if pa.types.is_list(kind):
        return [random_value(pick, kind.value_type) for _ in range(pick.randrange(4))]
    if pa.types.is_decimal(kind):
        return decimal.Decimal(f"{pick.randrange(1 - 10**kind.precision, 10**kind.precision)}e-2")
    if pa.types.is_string(kind) or pa.types.is_binary(kind):
        return "aü" * pick.randrange(9)
    if pa.types.is_boolean(kind):
        return pick.random() < 0.5
    if pa.types.is_floating(kind):
        return pick.randrange(-999, 999) / 8
    if pa.types.is_date(kind):
        return datetime.date.fromordinal(pick.randrange(700_000, 750_000))
    return pick.randrange(-128, 128) * (10**12 if kind.bit_width == 64 else 1)


def every_type(rows):
    scalars = [pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.date32()]
    scalars += [pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.timestamp("us", "UTC")]
    scalars += [pa.decimal128(digits, 2) for digits in (4, 9, 18, 19, 38)]
    record = pa.struct([(f"f{n}", kind) for n, kind in enumerate(scalars)])
    inner = pa.struct([("xs", pa.list_(pa.list_(pa.string()))), ("n", pa.int64())])
    kinds = [*scalars, record, pa.list_(record), pa.map_(pa.string(), pa.list_(inner))]
    pick = random.Random(2)
    return pa.table(
        {"id": range(rows)}
        | {
            f"c{n}": pa.array([random_value(pick, kind) for _ in range(rows)], kind)
            for n, kind in enumerate(kinds)
        }
    )


def test_every_type_at_any_depth_with_nulls_and_empty_lists(project):
    source = every_type(2500)
    [path] = load(project, source)
    expected = source.to_pylist()
    assert pq.read_table(path, columns=source.column_names).sort_by("id").to_pylist() == expected
    assert_read_back(project, source.select(source.column_names[:-1]))


@pytest.mark.parametrize("make", [many_shapes, every_type])
def test_spark_reads_the_same(project, spark, make):
    source = make(20_000 if make is many_shapes else 1000)
    load(project, source)
    ours = spark.read.format("delta").load(str(project.table_path("copy")))
    theirs = spark.read.parquet(str(project.path / "landing/source.parquet"))

    def as_text(rows):
        return sorted(rows.selectExpr(f"to_json(struct({', '.join(theirs.columns)}))").collect())

    assert as_text(ours) == as_text(theirs)


def test_large_values_make_small_row_groups(project):
    source = pa.table({"id": range(400), "text": [f"{i}" + "x" * 200_000 for i in range(400)]})
    [path] = load(project, source, "threads: 1\nmemory_limit: 512MB\n")
    assert pq.ParquetFile(path).num_row_groups > 1
    assert_read_back(project, source)
