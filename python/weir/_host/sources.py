"""PySpark's Python data sources, each as a function for mapInArrow."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkNotImplementedError
from pyspark.sql import types as T
from pyspark.sql.conversion import LocalDataToArrowConversion
from pyspark.sql.datasource import CaseInsensitiveDict

from weir._host import columns, values

_BATCH_ROWS = 10_000

registered: dict[str, Any] = {}  # Classes, by their formats' names in lower case.


def _as_structs(rows: Iterable[Any], schema: T.StructType) -> Iterator[pa.StructArray]:
    """`rows` are tuples, or batches of Arrow."""
    for is_arrow, run in itertools.groupby(rows, lambda row: isinstance(row, pa.RecordBatch)):
        while batch := list(itertools.islice(run, 1 if is_arrow else _BATCH_ROWS)):
            table = (
                batch[0] if is_arrow else LocalDataToArrowConversion.convert(batch, schema, False)
            )
            if arrays := values.Arrow().from_table(table, schema):
                yield pa.StructArray.from_arrays(arrays, type=columns.arrow_type(schema))


def _read_all(source: Any, schema: T.StructType, _input: Any) -> Iterator[pa.RecordBatch]:
    reader = source.reader(schema)
    try:
        partitions = reader.partitions()
    except PySparkNotImplementedError:
        partitions = None
    for partition in partitions or [None]:
        yield from map(
            pa.RecordBatch.from_struct_array, _as_structs(reader.read(partition), schema)
        )


def _read_after(source: Any, schema: T.StructType, last: str | None) -> tuple[Iterable[Any], Any]:
    """The new rows, and the offset that they end at."""
    try:
        reader, is_simple = source.streamReader(schema), False
    except PySparkNotImplementedError:
        reader, is_simple = source.simpleStreamReader(schema), True
    start = reader.initialOffset() if last is None else json.loads(last)
    if last is not None:
        reader.commit(start)
    if is_simple:
        rows, end = reader.read(start)
        return rows, end
    end = reader.latestOffset()
    partitions = [] if end == start else reader.partitions(start, end)
    return itertools.chain.from_iterable(map(reader.read, partitions)), end


def _read_new(source: Any, schema: T.StructType, offsets: Any) -> Iterator[pa.RecordBatch]:
    """Takes one row, of the last offset. Gives (row, NULL) for each row, and then (NULL, offset)."""
    rows, end = _read_after(source, schema, next(offsets)[0][0].as_py())
    for structs in _as_structs(rows, schema):
        yield pa.record_batch({"row": structs, "offset": pa.nulls(len(structs), pa.string())})
    nothing = pa.nulls(1, columns.arrow_type(schema))
    yield pa.record_batch({"row": nothing, "offset": [json.dumps(end, sort_keys=True)]})


def as_frame(spark: Any, read: dict[str, Any], is_stream: bool) -> Any:
    """`read` is a DataSource message."""
    options = CaseInsensitiveDict(read.get("options", {}))
    if paths := read.get("paths"):
        options.update({"path": paths[0]} if len(paths) == 1 else {"paths": json.dumps(paths)})
    source = registered[read["format"].lower()](options)
    schema = read.get("schema") or source.schema()
    if isinstance(schema, str):
        schema = T.StructType.fromDDL(schema)
    if is_stream:
        result = T.StructType().add("row", schema).add("offset", "string")
        return spark.range(0).mapInArrow(functools.partial(_read_new, source, schema), result)
    # The random number makes a view read it in every update.
    once = spark.range(1).selectExpr("rand() AS draw")
    return once.mapInArrow(functools.partial(_read_all, source, schema), schema)
