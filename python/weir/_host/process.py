"""What the host and the workers both set up before any of the user's code runs."""

import atexit
import gc
import io
import linecache
import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress

from weir._host import mounts, places
from weir._host.wire import Message

_secrets: list[str] = []


class _Redacting(io.TextIOWrapper):
    def write(self, text: str) -> int:
        shown = text
        for secret in _secrets:
            shown = shown.replace(secret, "[REDACTED]")
        super().write(shown)
        return len(text)


def hide(secrets: Iterable[str]) -> None:
    _secrets[:] = secrets


def remember_source(path: str, text: bytes) -> None:
    """For tracebacks, since the code of a notebook is not the text of its file."""
    lines = [line.decode(errors="replace") for line in text.splitlines(keepends=True)]
    linecache.cache[path] = (len(text), None, lines, path)


def stop(_request: Message) -> None:
    """What ending the interpreter would do for the user's code, in a fraction of its time."""
    atexit._run_exitfuncs()
    for each in gc.get_objects():
        if issubclass(type(each), io.IOBase):
            with suppress(OSError, ValueError):
                each.flush()


def start(request: Message) -> None:
    places.folder = request["folder"]
    os.chdir(places.folder)
    mounts.install(request["mounts"])
    # Standard output is for weir's results.
    sys.stdout = sys.stderr = _Redacting(
        io.BufferedWriter(io.FileIO(2, "w", closefd=False)),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )
    warnings.filterwarnings("ignore", module=r"pyspark\.")

    import pyspark

    from weir import pipelines

    sys.modules["dlt"] = sys.modules["pyspark.pipelines"] = pipelines
    pyspark.pipelines = pipelines  # type: ignore[attr-defined]
