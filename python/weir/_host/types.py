"""Spark's types as the text that weir's parser reads."""

import json
from typing import Any

from pyspark.sql import types as T

from weir._host.failures import Refusal


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def from_json(value: Any) -> Any:
    """`value` is JSON text, or what that parses to."""
    is_text = isinstance(value, str) and value.lstrip().startswith(("{", '"'))
    return T._parse_datatype_json_value(json.loads(value) if is_text else value)


def ddl(kind: T.DataType) -> str:
    if isinstance(kind, T.StructType):
        return f"struct<{', '.join(f'{quote_name(f.name)}: {ddl(f.dataType)}' for f in kind)}>"
    if isinstance(kind, T.ArrayType):
        return f"array<{ddl(kind.elementType)}>"
    if isinstance(kind, T.MapType):
        return f"map<{ddl(kind.keyType)}, {ddl(kind.valueType)}>"
    if isinstance(kind, T.UserDefinedType):
        raise Refusal("weir does not support user-defined types", "use an array or a struct")
    return kind.simpleString()


def column_list(schema: T.StructType) -> str:
    """As in CREATE STREAMING TABLE t (...)."""

    def column(field: T.StructField) -> str:
        text = f"{quote_name(field.name)} {ddl(field.dataType)}"
        if not field.nullable:
            text += " NOT NULL"
        if generated := field.metadata.get("delta.generationExpression"):
            text += f" GENERATED ALWAYS AS ({generated})"
        if comment := field.metadata.get("comment"):
            text += f" COMMENT {quote_text(str(comment))}"
        return text

    return ", ".join(map(column, schema))
