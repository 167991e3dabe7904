"""Between Arrow arrays and what a function takes and returns: rows, pandas or Arrow."""

from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.pandas.serializers import ArrowStreamPandasUDFSerializer

from weir._host import columns


def to_objects(array: pa.Array, kind: T.DataType) -> list[Any]:
    is_number = isinstance(kind, T.IntegralType | T.DoubleType | T.BooleanType)
    values: list[Any]
    if isinstance(kind, T.StringType) or (is_number and array.null_count == 0):
        values = array.to_numpy(zero_copy_only=False).tolist()  # Ten times as fast.
        return values
    values = array.to_pylist()
    convert = ArrowTableToRowsConversion._create_converter(kind, none_on_identity=True)
    return values if convert is None else list(map(convert, values))


def _require(value: Any, kinds: Any, wanted: str) -> None:
    if not isinstance(value, kinds):
        raise TypeError(f"the function must give {wanted}, not a {type(value).__name__}")


def _match_columns(given: list[Any], kind: T.StructType) -> list[Any]:
    """Which of `given` each field is: by name, unless they are numbered."""
    is_named = any(isinstance(name, str) for name in given)
    if len(given) != len(kind) or (is_named and set(given) != set(kind.names)):
        raise ValueError(f"the function gives the columns {given}, but its schema has {kind.names}")
    return kind.names if is_named else given


class Arrow:
    def column(self, array: pa.Array, kind: T.DataType) -> Any:
        return array

    def from_column(self, values: Any, kind: T.DataType) -> pa.Array:
        _require(values, pa.Array | pa.ChunkedArray, "a pyarrow.Array")
        wanted = columns.arrow_type(kind)
        return columns.whole(values if values.type == wanted else values.cast(wanted))

    def from_scalars(self, values: list[Any], kind: T.DataType) -> pa.Array:
        plain = [value.as_py() if isinstance(value, pa.Scalar) else value for value in values]
        return pa.array(plain, columns.arrow_type(kind))

    def key(self, array: pa.Array, kind: T.DataType) -> Any:
        return array[0]

    def batch(self, rows: pa.StructArray, kind: T.StructType) -> Any:
        return pa.RecordBatch.from_struct_array(rows)

    def table(self, rows: pa.StructArray, kind: T.StructType) -> Any:
        return pa.Table.from_struct_array(rows)

    def first_columns(self, table: Any, count: int) -> Any:
        is_wider = getattr(table, "num_columns", 0) > count
        return table.select(range(count)) if is_wider else table

    def from_table(self, table: Any, kind: T.StructType) -> list[pa.Array] | None:
        """None if it has no rows."""
        _require(table, pa.Table | pa.RecordBatch, "a pyarrow.Table or a RecordBatch")
        if table.num_rows == 0:
            return None
        by_name = set(table.column_names) == set(kind.names)
        chosen = _match_columns(
            table.column_names if by_name else [*range(table.num_columns)], kind
        )
        return [self.from_column(table[c], f.dataType) for c, f in zip(chosen, kind, strict=True)]


class Pandas(Arrow):
    """By PySpark's own conversions."""

    def __init__(self, time_zone: str) -> None:
        self._serializer: Any = ArrowStreamPandasUDFSerializer(  # type: ignore[no-untyped-call]
            time_zone, safecheck=True, assign_cols_by_name=True
        )

    def _series(self, array: pa.Array) -> Any:
        return self._serializer.arrow_to_pandas(array, 0)

    def _array(self, series: Any, kind: T.DataType) -> pa.Array:
        array = self._serializer._create_array(series, columns.arrow_type(kind), kind, True)
        return columns.whole(array)

    def column(self, array: pa.Array, kind: T.DataType) -> Any:
        return self.table(array, kind) if isinstance(kind, T.StructType) else self._series(array)

    def from_column(self, values: Any, kind: T.DataType) -> pa.Array:
        import pandas as pd

        if not isinstance(kind, T.StructType):
            _require(values, pd.Series, "a pandas.Series")
            return self._array(values, kind)
        fields = self.from_table(values, kind)
        struct = columns.arrow_type(kind)
        return pa.StructArray.from_arrays(fields, type=struct) if fields else pa.array([], struct)

    def from_scalars(self, values: list[Any], kind: T.DataType) -> pa.Array:
        import pandas as pd

        # One by one, since a NULL would make floats of the other integers.
        return pa.concat_arrays([self._array(pd.Series([value]), kind) for value in values])

    def key(self, array: pa.Array, kind: T.DataType) -> Any:
        return self._series(array)[0]

    def table(self, rows: pa.StructArray, kind: T.StructType) -> Any:
        import pandas as pd

        table = pd.DataFrame(dict(enumerate(map(self._series, rows.flatten()))), copy=True)
        table.columns = kind.names
        return table

    batch = table

    def first_columns(self, table: Any, count: int) -> Any:
        return table.iloc[:, :count] if hasattr(table, "columns") else table

    def from_table(self, table: Any, kind: T.StructType) -> list[pa.Array] | None:
        import pandas as pd

        _require(table, pd.DataFrame, "a pandas.DataFrame")
        if len(table) == 0:
            return None
        chosen = _match_columns(list(table.columns), kind)
        return [self._array(table[c], f.dataType) for c, f in zip(chosen, kind, strict=True)]
