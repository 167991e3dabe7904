"""What the user's code asks of weir about a DataFrame."""

from typing import Any

import pyarrow as pa
from pyspark.errors.exceptions import connect as errors
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.types import StructType

from weir._host import columns, places, plans, types
from weir._host.configuration import configuration
from weir._host.wire import Message, Rejected, link

# weir's codes that Spark knows by another name.
_CONDITIONS = {
    "AMBIGUOUS_NAME": "AMBIGUOUS_REFERENCE",
    "SYNTAX": "PARSE_SYNTAX_ERROR",
    "UNKNOWN_COLUMN": "UNRESOLVED_COLUMN",
    "UNKNOWN_FUNCTION": "UNRESOLVED_ROUTINE",
    "UNKNOWN_TABLE": "TABLE_OR_VIEW_NOT_FOUND",
}
_EXCEPTIONS = {"PYTHON_ERROR": errors.PythonException, "SYNTAX": errors.ParseException}

functions: dict[str, Message] = {}  # Those of spark.udf.register, by their names in lower case.


def ask(name: str, **arguments: Any) -> Any:
    """Raises weir's errors as PySpark's, which code may catch."""
    try:
        return link.call(name, at=places.here(), **arguments)
    except Rejected as rejected:
        error = rejected.error
    condition = _CONDITIONS.get(error["code"], error["code"])
    kind = _EXCEPTIONS.get(error["code"], errors.AnalysisException)
    exception = kind(message=f"[{condition}] {error['cause']}", errorClass=condition)
    exception.weir_error = error  # type: ignore[attr-defined]
    raise exception


def frame(step: plans.Step) -> Message:
    """The query of a DataFrame, with what it needs of the session."""
    steps = plans.encode_steps([step], SparkSession.active().client)
    called = plans.words_in(steps) & functions.keys() if functions else set()
    return {
        "steps": steps,
        "settings": configuration.changed,
        "functions": [functions[name] for name in sorted(called)],
    }


def describe(step: plans.Step) -> tuple[StructType, bool]:
    """Its columns, and whether it streams."""
    answer = ask("describe", frame=frame(step))
    return types.from_json(answer["schema"]), answer["streams"]


def collect(step: plans.Step) -> tuple[StructType, pa.RecordBatch]:
    answer = ask("collect", frame=frame(step))
    schema = types.from_json(answer["schema"])
    arrays = columns.decode(answer["data"], [columns.arrow_type(f.dataType) for f in schema])
    if not arrays:
        return schema, pa.RecordBatch.from_pydict({"": pa.nulls(answer["rows"])}).select([])
    return schema, pa.RecordBatch.from_arrays(arrays, schema.names)
