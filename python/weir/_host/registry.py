"""What the pipeline's files have declared, as JSON for src/python/declarations.h."""

import functools
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from weir._host import places
from weir._host.failures import invalid
from weir._host.wire import Message

declarations: list[Message] = []
functions: list[tuple[Callable[..., Any], Message]] = []  # weir calls them by position.
files: set[str] = set()  # The pipeline's.
is_open = True  # While the files are being run.


def _is_imported() -> bool:
    """Whether one of the pipeline's files is running as a module. It also runs by itself."""
    return any(
        frame.f_code.co_name == "<module>"
        and frame.f_globals.get("__name__") != "__main__"
        and frame.f_code.co_filename in files
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


def declare(kind: str, function: Callable[..., Any] | None = None, **fields: Any) -> Message:
    if not is_open:
        raise invalid(
            "a dataset's function cannot define a dataset, a flow or a sink",
            "define it at the top level of a file, or in a function that is called there",
        )
    declaration: Message = {"kind": kind, "at": places.here()}
    declaration |= {key: value for key, value in fields.items() if value is not None}
    if _is_imported():
        return declaration
    if function is not None:
        declaration["function"] = len(functions)
        functions.append((function, declaration))
    declarations.append(declaration)
    return declaration


def marked(function: Any, **marks: Any) -> Any:
    """A copy of `function`, since one function may serve several datasets."""
    if not callable(function):
        raise invalid(
            f"this decorator needs a function, not a {type(function).__name__}",
            "put it directly above a `def` that returns a DataFrame",
        )

    @functools.wraps(function)
    def copy(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    vars(copy).update(marks)
    return copy


def _wrong(argument: str, value: object, wanted: str) -> Exception:
    return invalid(f"`{argument}` cannot be a {type(value).__name__}", f"give {wanted}")


def text(argument: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise _wrong(argument, value, "its name, as text" if argument == "source" else "text")


def pairs(argument: str, value: object) -> dict[str, str] | None:
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise _wrong(argument, value, "a dict")
    return {
        str(key): str(each).lower() if isinstance(each, bool) else str(each)
        for key, each in value.items()
    }


def names(argument: str, value: object) -> list[str] | None:
    """Of columns, each given as text or as col(...)."""
    if value is None:
        return None
    is_many = isinstance(value, Iterable) and not isinstance(value, str) and not _is_column(value)
    found = []
    for each in value if is_many else [value]:  # type: ignore[attr-defined]
        name = getattr(each._expr, "_unparsed_identifier", None) if _is_column(each) else each
        if not isinstance(name, str):
            raise _wrong(argument, each, "a list of the names of columns")
        found.append(name)
    return found


def _is_column(value: object) -> bool:
    from pyspark.sql import Column

    return isinstance(value, Column)


def expression(argument: str, value: Any) -> Message | None:
    """SQL text, or a Column."""
    from pyspark.sql.connect.session import SparkSession

    from weir._host.plans import Encoder

    if value is None:
        return None
    if isinstance(value, str):
        return {"text": value}
    if not _is_column(value):
        raise _wrong(argument, value, "SQL text or a Column")
    encoded = Encoder().message(value.to_plan(SparkSession.active().client))
    return {"column": encoded, "text": repr(value._expr)}


def rules(action: str, conditions: object) -> list[Message]:
    if conditions is None:
        return []
    if not isinstance(conditions, Mapping):
        raise _wrong("expectations", conditions, "a dict of names and conditions")
    at = places.here()
    return [
        {"name": str(name), "action": action, "at": at, **_condition(condition)}
        for name, condition in conditions.items()
    ]


def _condition(value: object) -> Message:
    condition = expression("the condition", value)
    if condition is None:
        raise _wrong("the condition", value, "SQL text or a Column")
    return condition


def columns(schema: object) -> str | None:
    from pyspark.sql.types import StructType

    from weir._host.types import column_list

    if isinstance(schema, StructType):
        return column_list(schema)
    if schema is None or isinstance(schema, str):
        return schema
    raise _wrong("schema", schema, "a StructType, or text such as 'id INT, name STRING'")
