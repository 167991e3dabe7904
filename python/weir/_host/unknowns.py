"""What `weir check` puts in the place of all that a file would get from its project."""

import builtins
import os
import sys
from collections.abc import Iterator
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import types as T
from pyspark.sql.connect import plan
from pyspark.sql.connect.dataframe import DataFrame

from weir._host import plans, questions, sources
from weir._host.configuration import configuration
from weir._host.wire import Message

FORMATS = {
    "avro",
    "binaryfile",
    "cloudfiles",
    "csv",
    "delta",
    "excel",
    "json",
    "kafka",
    "parquet",
    "text",
    "xml",
}

# Python's audit events, or how they start.
_EFFECTS = tuple(
    "os.chmod os.chown os.exec os.fork os.kill os.link os.mkdir os.posix_spawn os.remove os.rename "  # noqa: SIM905
    "os.rmdir os.spawn os.symlink os.system os.truncate os.utime shutil. socket.bind socket.connect "
    "socket.get socket.send sqlite3.connect subprocess.".split()
)


class Guesses:
    name = ""  # What weir knows for a made-up value.
    made = False  # For the current file.


guesses = Guesses()


class _Anything:
    """A module that is not installed, and whatever comes of it."""

    __all__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **_kwargs: Any) -> Any:
        is_decorator = len(args) == 1 and hasattr(args[0], "__code__")
        return args[0] if is_decorator else self

    def __getitem__(self, _key: object) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        yield self

    def __mro_entries__(self, _bases: object) -> tuple[()]:
        return ()

    def __str__(self) -> str:
        return guesses.name

    def lower(self) -> str:
        """Of a data source's name."""
        return guesses.name


def _import(name: str, *args: Any, **kwargs: Any) -> Any:
    try:
        return builtins.__import__(name, *args, **kwargs)
    except ImportError:
        guesses.made = True
        return _Anything()


def builtins_for_file() -> dict[str, Any]:
    return {**vars(builtins), "__import__": _import}


def _refuse_effects(event: str, args: tuple[Any, ...]) -> None:
    """It keeps ordinary code from doing harm, and is no defence against hostile code."""
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and args[0] != os.devnull
    if writes or event.startswith(_EFFECTS):
        guesses.made = True
        raise PermissionError("`weir check` lets no code write, connect or start a program")


def is_for_lack_of_data(error: BaseException | None) -> bool:
    return isinstance(error, AnalysisException) and error.getCondition() == "NO_SCHEMA"


def install(name: str) -> None:
    guesses.name = name
    describe, ask = questions.describe, questions.ask

    def missing(_key: str) -> str:
        guesses.made = True
        return name

    def read_any_source(step: plans.Step, body: Message) -> plans.Step:
        """A source that is not installed may have any name."""
        kind = body.get("data_source", {}).get("format", "delta").lower()
        if name not in sources.registered or kind in FORMATS:
            return None
        return plan.Read(name, is_streaming=step._is_streaming)

    def ask_and_note(call: str, **arguments: Any) -> Any:
        guesses.made |= call.startswith("secret")
        try:
            return ask(call, **arguments)
        except AnalysisException as error:
            guesses.made |= is_for_lack_of_data(error)
            raise

    def describe_or_guess(step: plans.Step) -> tuple[T.StructType, bool]:
        try:
            return describe(step)
        except AnalysisException as error:
            if not is_for_lack_of_data(error):
                raise
            return T.StructType([T.StructField(name, T.StringType())]), False

    def any_column(frame: DataFrame, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return frame[attribute]

    plans.rewrites["read"] = read_any_source
    vars(configuration).update(missing=missing)
    vars(questions).update(ask=ask_and_note, describe=describe_or_guess)
    DataFrame.__getattr__ = any_column  # type: ignore[method-assign]
    sys.addaudithook(_refuse_effects)
