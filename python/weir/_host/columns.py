"""Arrow arrays to and from the bytes that src/python/columns.h describes."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

_SIZE = struct.Struct("<Q")


def arrow_type(kind: T.DataType) -> pa.DataType:
    return to_arrow_type(kind)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = pa.py_buffer(data)
        self._at = 0

    def _size(self) -> int:
        (size,) = _SIZE.unpack_from(self._data, self._at)
        self._at += _SIZE.size
        return int(size)

    def _buffer(self) -> pa.Buffer:
        size = self._size()
        buffer = self._data.slice(self._at, size)
        self._at += size + -size % 8
        return buffer

    def array(self, kind: pa.DataType) -> pa.Array:
        length = self._size()
        if pa.types.is_null(kind):
            return pa.nulls(length)
        buffers = [self._buffer() for _ in range(kind.num_buffers)]
        if buffers[0].size == 0:
            buffers[0] = None
        children = [self.array(kind.field(i).type) for i in range(kind.num_fields)]
        return pa.Array.from_buffers(kind, length, buffers, children=children or None)


def decode(data: bytes, kinds: Iterable[pa.DataType]) -> list[pa.Array]:
    reader = _Reader(data)
    return [reader.array(kind) for kind in kinds]


def _parts(array: pa.Array) -> Iterator[Any]:
    if array.offset:
        array = pa.concat_arrays([array])
    yield _SIZE.pack(len(array))
    kind = array.type
    if pa.types.is_null(kind):
        return
    for buffer in array.buffers()[: kind.num_buffers]:
        size = 0 if buffer is None else buffer.size
        yield from (_SIZE.pack(size), buffer if size else b"", bytes(-size % 8))
    if pa.types.is_struct(kind):
        for i in range(kind.num_fields):
            yield from _parts(array.field(i))
    elif kind.num_fields:
        yield from _parts(array.values)


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def encode(arrays: Iterable[pa.Array | pa.ChunkedArray]) -> bytes:
    """Each must be of an arrow_type."""
    return b"".join(part for array in arrays for part in _parts(whole(array)))
