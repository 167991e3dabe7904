"""What Spark makes of the values that a plain UDF returns.

A value of another type than the declared one becomes NULL, except that anything can be a string.
"""

import array
import decimal
import math
from collections.abc import Callable
from typing import Any

from pyspark.sql import types as T

Convert = Callable[[Any], Any]

_BITS: dict[type, int] = {T.ByteType: 8, T.ShortType: 16, T.IntegerType: 32, T.LongType: 64}


def _java_double(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    digits, exponent = f"{decimal.Decimal(repr(value)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _java_text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, float):
        return _java_double(value)
    if isinstance(value, list | tuple | set):
        return f"[{', '.join(map(_java_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_java_text(k)}={_java_text(v)}" for k, v in value.items()) + "}"
    return str(value)


def _integer(bits: int) -> Convert:
    half = 1 << (bits - 1)

    def convert(value: Any) -> int | None:
        if type(value) is not int:
            return None
        if -half <= value < half:
            return value
        return (value + half) % (2 * half) - half if value.bit_length() < 64 else None

    return convert


def _decimal(kind: T.DecimalType) -> Convert:
    unit = decimal.Decimal(1).scaleb(-kind.scale)
    context = decimal.Context(kind.precision, decimal.ROUND_HALF_UP)

    def convert(value: Any) -> decimal.Decimal | None:
        if not isinstance(value, decimal.Decimal) or not value.is_finite():
            return None
        try:
            return value.quantize(unit, context=context)
        except decimal.InvalidOperation:
            raise ValueError(f"{value} does not fit {kind.simpleString()}") from None

    return convert


def _struct(kind: T.StructType) -> Convert:
    fields = [converter(field.dataType) for field in kind]

    def convert(value: Any) -> Any:
        if value is None:
            return None
        if not isinstance(value, tuple | list):
            named = value if isinstance(value, dict) else getattr(value, "__dict__", None)
            if named is None:
                raise ValueError(f"a {type(value).__name__} cannot be a {kind.simpleString()}")
            value = [named.get(name) for name in kind.names]
        if len(value) != len(fields):
            raise ValueError(f"{len(value)} values cannot be a {kind.simpleString()}")
        return tuple(field(each) for field, each in zip(fields, value, strict=True))

    return convert


def _only(kinds: Any, convert: Convert = lambda value: value) -> Convert:
    return lambda value: convert(value) if isinstance(value, kinds) else None


def converter(kind: T.DataType) -> Convert:
    """To what pyarrow takes for the type."""
    if isinstance(kind, T.StringType):
        return lambda value: value if type(value) is str or value is None else _java_text(value)
    if type(kind) in _BITS:
        return _integer(_BITS[type(kind)])
    if isinstance(kind, T.FloatType | T.DoubleType):
        return _only(float)
    if isinstance(kind, T.BooleanType):
        return _only(bool)
    if isinstance(kind, T.DecimalType):
        return _decimal(kind)
    if isinstance(kind, T.BinaryType):
        return _only(bytes | bytearray | str, lambda v: v.encode() if isinstance(v, str) else v)
    if isinstance(kind, T.ArrayType):
        element = converter(kind.elementType)
        return _only(list | tuple | array.array, lambda values: list(map(element, values)))
    if isinstance(kind, T.MapType):
        key, item = converter(kind.keyType), converter(kind.valueType)
        return _only(dict, lambda entries: [(key(k), item(v)) for k, v in entries.items()])
    if isinstance(kind, T.StructType):
        return _struct(kind)
    if isinstance(kind, T.NullType):
        return lambda _value: None
    return kind.toInternal
