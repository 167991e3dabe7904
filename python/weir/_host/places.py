"""Tells the user's code from PySpark's and ours."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from types import FrameType

_pyspark = find_spec("pyspark")
_MACHINERY = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(_pyspark.origin) + os.sep if _pyspark and _pyspark.origin else "<frozen ",
    "<frozen ",
)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

folder = os.getcwd()  # The project's.


def is_machinery(path: str) -> bool:
    return path.startswith(_MACHINERY)


def is_standard(path: str) -> bool:
    return (path + os.sep).startswith(_STANDARD_LIBRARY) and "-packages" not in path


@cache
def is_own(path: str) -> bool:
    """Whether the user wrote the file, and it is no library's."""
    is_library = path.startswith(_STANDARD_LIBRARY) or "-packages" + os.sep in path
    return os.path.isabs(path) and not is_library and not is_machinery(path)


def here() -> str:
    """The innermost line of the user's that is running, as "path:line"."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_own(frame.f_code.co_filename):
        frame = frame.f_back
    return "" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


def shown(path: str) -> str:
    return path.removeprefix(folder + os.sep)
