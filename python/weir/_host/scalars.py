"""Functions that give one value for each row, or for each group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.conversion import LocalDataToArrowConversion
from pyspark.util import PythonEvalType as Eval

from weir._host import coercion, columns, values

Batches = Callable[[list[pa.Array], int], pa.Array]


@dataclass
class Signature:
    parameters: list[T.DataType]
    keywords: list[str]  # The names of the last arguments.
    result: T.DataType


def _with_keywords(function: Callable[..., Any], keywords: list[str]) -> Callable[..., Any]:
    count = len(keywords)
    if count == 0:
        return function
    return lambda *args: function(*args[:-count], **dict(zip(keywords, args[-count:], strict=True)))


def _by_row(function: Callable[..., Any], signature: Signature, convert: Any) -> Batches:
    result = columns.arrow_type(signature.result)

    def run(arrays: list[pa.Array], rows: int) -> pa.Array:
        arguments = list(map(values.to_objects, arrays, signature.parameters))
        if not arguments:
            return pa.array([convert(function()) for _ in range(rows)], result)
        # Not map(), which would take a StopIteration from the function for the end.
        return pa.array([convert(function(*row)) for row in zip(*arguments, strict=True)], result)

    return run


def _by_column(function: Callable[..., Any], signature: Signature, form: values.Arrow) -> Batches:
    def run(arrays: list[pa.Array], _rows: int) -> pa.Array:
        arguments = map(form.column, arrays, signature.parameters)
        return form.from_column(function(*arguments), signature.result)

    return run


def _by_group(function: Callable[..., Any], signature: Signature, form: values.Arrow) -> Batches:
    """Its one argument is a list of the rows of each group."""
    rows_type: Any = signature.parameters[0]
    kinds = [field.dataType for field in rows_type.elementType]

    def run(arrays: list[pa.Array], _rows: int) -> pa.Array:
        groups = (map(form.column, group.values.flatten(), kinds) for group in arrays[0])
        return form.from_scalars([function(*group) for group in groups], signature.result)

    return run


class _Iterating:
    """Keeps the function going from batch to batch, so that it sets itself up once."""

    def __init__(self, function: Callable[..., Any], signature: Signature, form: values.Arrow):
        self._function, self._signature, self._form = function, signature, form
        self._waiting: list[Any] = []
        self._paused: Iterator[Any] | None = None
        self._has_run_out = False

    def _input(self) -> Iterator[Any]:
        """It ends if the function reads ahead, which then starts anew for the next batch."""
        while self._waiting:
            yield self._waiting.pop()
        self._has_run_out = True

    def __call__(self, arrays: list[pa.Array], rows: int) -> pa.Array:
        arguments = tuple(map(self._form.column, arrays, self._signature.parameters))
        self._waiting = [arguments[0] if len(arguments) == 1 else arguments]
        self._has_run_out = False
        results, self._paused = self._paused, None
        if results is None:
            results = iter(self._function(self._input()))
        parts = [pa.array([], columns.arrow_type(self._signature.result))]
        for part in results:
            parts.append(self._form.from_column(part, self._signature.result))
            if not self._has_run_out and sum(map(len, parts)) >= rows:
                self._paused = results
                break
        return pa.concat_arrays(parts)


def prepare(function: Any, kind: int, signature: Signature, time_zone: str) -> Batches:
    function = _with_keywords(function, signature.keywords)
    if kind == Eval.SQL_BATCHED_UDF:
        return _by_row(function, signature, coercion.converter(signature.result))
    if kind == Eval.SQL_ARROW_BATCHED_UDF:
        convert = LocalDataToArrowConversion._create_converter(signature.result)
        return _by_row(function, signature, convert)
    form = values.Arrow() if kind >= Eval.SQL_SCALAR_ARROW_UDF else values.Pandas(time_zone)
    if kind in (Eval.SQL_SCALAR_PANDAS_ITER_UDF, Eval.SQL_SCALAR_ARROW_ITER_UDF):
        return _Iterating(function, signature, form)
    if kind in (Eval.SQL_SCALAR_PANDAS_UDF, Eval.SQL_SCALAR_ARROW_UDF):
        return _by_column(function, signature, form)
    return _by_group(function, signature, form)
