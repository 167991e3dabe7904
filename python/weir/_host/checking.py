"""`weir check` of one file: it runs as far as it can without its project.

A failure that a guess may have caused is only a doubt. The code behind it is not reached, so the
file is then searched for the names of what weir lacks.
"""

import __future__

import ast
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from weir import pipelines
from weir._host import failures, host, places, plans, questions, registry, sources, unknowns
from weir._host.configuration import configuration
from weir._host.unknowns import guesses
from weir._host.wire import Handler, Message

_NO_JVM = "use DataFrames, since weir has no JVM"
_UNSUPPORTED = {
    "DeltaTable": "merge with create_auto_cdc_flow, and read with spark.read",
    "applyInPandasWithState": "aggregate by a window of the event time",
    "mergeInto": "merge with create_auto_cdc_flow",
    "rdd": _NO_JVM,
    "sparkContext": _NO_JVM,
    "transformWithState": "aggregate by a window of the event time",
    "transformWithStateInPandas": "aggregate by a window of the event time",
    "writeStream": "return the DataFrame from a @dp.table",
    "writeTo": "return the DataFrame from a @dp.table",
}
_MISUSE = re.compile(
    rf"TypeError: ({'|'.join(pipelines.__all__)})\(\) |AttributeError: module 'dlt'"
)


class _Trial:
    def __init__(self, path: str, text: bytes) -> None:
        self.path = path
        self.tree = ast.parse(text, path)
        self.errors: list[Message] = []
        self.doubts: list[Message] = []
        # What other notebooks define, and the environment, are not known either.
        guesses.made = re.search(rb"MAGIC +%run|environ", text) is not None

    def attempt(self, work: Callable[..., Any], *args: Any) -> Any:
        """None after a failure."""
        try:
            return work(*args)
        except BaseException as exception:  # noqa: BLE001  Even sys.exit() is only a failure.
            error = failures.describe(exception)
            guesses.made |= isinstance(exception, OSError)
            is_fallback = unknowns.is_for_lack_of_data(exception.__context__)
        is_refused = error["code"] in ("UNSUPPORTED", "UNKNOWN_FUNCTION") and not is_fallback
        is_sure = is_refused or _MISUSE.match(error["cause"])
        (self.errors if is_sure or not guesses.made else self.doubts).append(error)
        return None

    def run(self, scope: dict[str, Any]) -> None:
        flags = 0
        for statement in self.tree.body:
            code = compile(ast.Module([statement], []), self.path, "exec", flags, dont_inherit=True)
            flags |= code.co_flags & __future__.annotations.compiler_flag
            self.attempt(exec, code, scope)

    def _unsupported_names(self) -> Iterator[tuple[int, str, str]]:
        nodes = list(ast.walk(self.tree))
        harmless = {
            node.value
            for node in nodes
            if isinstance(node, ast.Attribute) and node.attr == "setLogLevel"
        }
        for node in nodes:
            name = getattr(node, "attr", None) or getattr(node, "id", None)
            if name in _UNSUPPORTED and isinstance(node, ast.expr) and node not in harmless:
                yield node.end_lineno or 0, name, _UNSUPPORTED[name]
            match node:
                case ast.Call(ast.Attribute(reader, "format"), [ast.Constant(str(kind))]) if (
                    kind.lower() not in unknowns.FORMATS
                    and not sources.registered
                    and re.search(r"\.(read|write)", ast.unparse(reader))
                ):
                    remedy = "use CSV, JSON, Parquet or Delta"
                    yield node.end_lineno or 0, f"the format '{kind}'", remedy
                case ast.Call(ast.Attribute(_, "sql"), [query, *_]) if re.match(
                    r"\W*f?\W*(\\n\s*)*(MERGE INTO|DELETE FROM|INSERT )", ast.unparse(query), re.I
                ):
                    yield (
                        node.lineno,
                        "writing in spark.sql",
                        "use create_auto_cdc_flow, or df.write",
                    )

    def end(self, _request: Message) -> Message:
        has_sinks = any(each["kind"] in ("sink", "hook") for each in registry.declarations)
        if not self.errors and (self.doubts or has_sinks):
            for line, what, remedy in self._unsupported_names():
                refusal = failures.Refusal(f"weir does not support {what}", remedy)
                self.errors.append({**refusal.error, "at": f"{self.path}:{line}"})
        return {"errors": self.errors, "doubts": self.doubts[:1]}


_path = list(sys.path)


def _forget_last_file(path: str) -> None:
    for collected in (registry.declarations, registry.functions, plans.views, questions.functions):
        collected.clear()
    sources.registered.clear()
    registry.is_open = True
    configuration.changed = {}
    for name, module in list(sys.modules.items()):
        if places.is_own(vars(module).get("__file__") or ""):
            del sys.modules[name]
    # Any folder above the file may be the root_path.
    sys.path[:] = _path
    while (path := os.path.dirname(path)).startswith(places.folder + os.sep):
        sys.path.append(path)


def begin(request: Message, handlers: dict[str, Handler]) -> Message:
    """Makes `handlers` serve the rest of the check."""
    if not guesses.name:
        unknowns.install(request["stand_in"])
    path, text = request["path"], request["text"]
    _forget_last_file(path)
    scope = host.prepare_file(path, text)
    trial = _Trial(path, text)
    scope["__builtins__"] = unknowns.builtins_for_file()
    trial.run(scope)

    def define(call: Message) -> Any:
        unknown = pipelines.read(guesses.name)._plan
        return trial.attempt(host.define, call) or questions.frame(unknown)

    handlers.update(
        define=define,
        next_snapshot=lambda call: trial.attempt(host.next_snapshot, call),
        end_check=trial.end,
    )
    return host.declared()
