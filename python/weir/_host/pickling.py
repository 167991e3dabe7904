"""A user's function as bytes for the workers, and as a hash that changes when it may have."""

import ast
import hashlib
import pickle
import pickletools
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pyspark import cloudpickle

from weir._host import places


def pack(function: Any) -> bytes:
    return pickle.dumps((sys.path, cloudpickle.dumps(function)))  # type: ignore[no-untyped-call]


def unpack(command: bytes) -> Any:
    path, pickled = pickle.loads(command)
    sys.path[:] = [*path, *(folder for folder in sys.path if folder not in path)]
    return pickle.loads(pickled)


@cache
def _own_files(folder: str, module: str) -> list[Path]:
    package = Path(folder, module)
    single = package.with_suffix(".py")
    return [single] if single.is_file() else sorted(package.rglob("*.py"))


@cache
def _named_in(path: Path) -> tuple[bytes, frozenset[str]]:
    """The file's text, and every name that it imports."""
    text = path.read_bytes()
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        nodes = []
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    return text, frozenset(names)


def _own_sources(path: list[str], names: set[str]) -> Iterator[bytes]:
    """Of the project's modules among `names`, and of those that they import."""
    folders = [folder for folder in path if places.is_own(str(Path(folder, "x").absolute()))]
    pending = sorted({name.partition(".")[0] for name in names})
    seen = set(pending)
    for module in pending:
        if not module.isidentifier() or len(module) > 200:
            continue
        for file in (file for folder in folders for file in _own_files(folder, module)):
            text, imported = _named_in(file)
            yield text
            new = {name.partition(".")[0] for name in imported} - seen
            seen |= new
            pending += sorted(new)  # It is a queue.


def identity(command: bytes) -> str:
    """A pickle holds a module's functions by name alone, so the module's text counts too."""
    path, pickled = pickle.loads(command)
    names = {value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str)}
    digest = hashlib.sha256(pickled)
    for text in _own_sources(path, names):
        digest.update(hashlib.sha256(text).digest())
    return digest.hexdigest()
