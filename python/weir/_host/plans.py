"""PySpark's plans as JSON for src/python/lowering.h.

A DataFrame becomes a list of steps, inputs first. Each is Spark Connect's message for one relation,
with ids in place of its inputs, so a long or branching plan is encoded in linear time.
"""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from google._upb import _message
from pyspark.sql.connect import expressions, plan, proto
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.connect.types import (
    proto_schema_to_pyspark_data_type,
    pyspark_types_to_proto_types,
)
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from weir._host import columns, pickling, places, sources, types
from weir._host.wire import Message

Step = Any  # A plan.LogicalPlan, with the attributes that `install` adds.

_steps: WeakValueDictionary[int, Step] = WeakValueDictionary()
views: dict[str, Step] = {}  # The session's temporary views, by their names in lower case.
# Steps that are made of others, by the name of their message.
rewrites: dict[str, Callable[[Step, Message], Step]] = {}


@dataclass
class _Encoded:
    message: Message
    inputs: list[Step]


def _subclasses(kind: type) -> Iterator[type]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _after_init(kind: Any, more: Callable[[Any], None]) -> None:
    first = kind.__init__

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        first(self, *args, **kwargs)
        more(self)

    kind.__init__ = init


def _by_id(step: Step, _client: Any) -> proto.Relation:
    _steps[step._plan_id] = step
    return proto.Relation(common=proto.RelationCommon(plan_id=step._plan_id))


def _placed(expression: Any) -> proto.Expression:
    message = proto.Expression()
    message.common.origin.python_origin.call_site = getattr(expression, "_at", "")
    return message


def _pickled_udf(udf: Any, client: Any) -> proto.PythonUDF:
    result = udf._output_type
    if hasattr(result, "data_type_string"):
        result = client._analyze(method="ddl_parse", ddl_string=result.data_type_string).parsed
    return proto.PythonUDF(
        output_type=pyspark_types_to_proto_types(result),
        eval_type=udf._eval_type,
        command=udf._command,
    )


def install() -> None:
    _message.SetAllowOversizeProtos(True)
    for kind in list(_subclasses(plan.LogicalPlan)):
        if "plan" in vars(kind):
            kind._whole_plan, kind.plan = kind.plan, _by_id  # type: ignore[attr-defined]
        kind.observations = {}  # type: ignore[attr-defined]
    _after_init(plan.LogicalPlan, lambda step: setattr(step, "_at", places.here()))
    _after_init(plan.Read, lambda step: setattr(step, "_view", views.get(step.table_name.lower())))
    expression: Any = expressions.Expression
    expression.__init__ = lambda self: self.__dict__.update(origin=None, _at=places.here())
    expression._create_proto_expression = _placed
    # At once, as in classic PySpark, so that a function made in a loop keeps that turn's values.
    udf: Any = expressions.PythonUDF
    _after_init(udf, lambda self: setattr(self, "_command", pickling.pack(self._func)))
    udf.to_plan = _pickled_udf


def step_of(relation: proto.Relation) -> Step:
    return _steps[relation.common.plan_id]


def views_named_in(query: str) -> dict[str, Step]:
    return {name: step for name, step in views.items() if name in query.lower()}


class Encoder:
    """Makes JSON of messages, and notes the steps that they read."""

    def __init__(self) -> None:
        self.inputs: list[Step] = []

    def input(self, step: Step) -> int:
        self.inputs.append(step)
        return int(step._plan_id)

    def message(self, message: Any) -> Any:
        kind = message.DESCRIPTOR.name
        if kind == "Relation":
            return self.input(step_of(message))
        if kind == "DataType":
            return types.ddl(proto_schema_to_pyspark_data_type(message))
        if kind == "UnresolvedFunction" and message.function_name in ("and", "or"):
            return self._chain(message)
        encoded = {field.name: self._field(field, value) for field, value in message.ListFields()}
        if kind == "Expression" and encoded.pop("common", None) is not None:
            encoded["at"] = message.common.origin.python_origin.call_site
        if kind == "PythonUDF":
            encoded["identity"] = pickling.identity(message.command)
        return encoded

    def _chain(self, call: Any) -> Message:
        """`a | b | c` as one call, however long it is."""
        first, *later = call.arguments
        while first.unresolved_function.function_name == call.function_name:
            first, second = first.unresolved_function.arguments
            later.append(second)
        operands = [self.message(each) for each in (first, *reversed(later))]
        return {"function_name": call.function_name, "arguments": operands}

    def _field(self, field: Any, value: Any) -> Any:
        if not field.is_repeated:
            return self._value(field, value)
        if field.message_type is None or not field.message_type.GetOptions().map_entry:
            return [self._value(field, each) for each in value]
        entry = field.message_type.fields_by_name["value"]
        return {key: self._value(entry, value[key]) for key in sorted(value)}

    def _value(self, field: Any, value: Any) -> Any:
        if field.message_type is not None:
            return self.message(value)
        if field.enum_type is not None:
            return field.enum_type.values_by_number[value].name
        return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def _local_rows(step: Step) -> Message:
    table = step._table
    declared = None if step._schema is None else types.from_json(step._schema)
    if table is None:
        schema = types.ddl(declared or StructType())
        return {"schema": schema, "held": schema, "rows": 0}
    held = StructType([StructField(f.name, from_arrow_type(f.type, True)) for f in table.schema])
    arrays = []
    for column, field in zip(table.columns, held, strict=True):
        wanted = columns.arrow_type(field.dataType)
        arrays.append(column if column.type == wanted else column.cast(wanted))
    return {
        "schema": types.ddl(held if declared is None else declared),
        "held": types.ddl(held),
        "rows": table.num_rows,
        "data": columns.encode(arrays),
    }


def _encode(step: Step, client: Any) -> _Encoded:
    encoder = Encoder()
    body: Message
    if isinstance(step, plan.LocalRelation):
        kind, body = "local_relation", _local_rows(step)
    elif getattr(step, "_view", None) is not None:
        name = step.table_name.rpartition(".")[2]
        kind, body = "subquery_alias", {"input": encoder.input(step._view), "alias": name}
    else:
        relation = step._whole_plan(client)
        if relation.HasField("with_relations"):
            for reference in relation.with_relations.references:
                encoder.message(reference)
            relation = relation.with_relations.root
        kind = relation.WhichOneof("rel_type")
        body = encoder.message(getattr(relation, kind))
    if kind == "sql":
        named = {view._alias: view for view in step._views or []} | step._session_views
        body["views"] = {name: encoder.input(view) for name, view in named.items()}
    if (schema := body.get("data_source", {}).get("schema", "")).startswith("{"):
        body["data_source"]["schema"] = types.ddl(types.from_json(schema))
    if (read := body.get("data_source", {})).get("format", "").lower() in sources.registered:
        is_stream = body.get("is_streaming", False)
        made = sources.as_frame(SparkSession.active(), read, is_stream)._plan
        if is_stream:
            function = _encode(made, client).message["body"]["func"]
            kind, body = "python_stream", {"format": read["format"].lower(), "func": function}
        else:
            kind, body = "hint", {"input": encoder.input(made)}
    elif kind in rewrites and (other := rewrites[kind](step, body)) is not None:
        encoder = Encoder()
        kind, body = "hint", {"input": encoder.input(other)}
    message = {"id": step._plan_id, "at": step._at, "kind": kind, "body": body}
    return _Encoded(message, encoder.inputs)


def encode_steps(roots: list[Step], client: Any) -> list[Message]:
    done: dict[int, Message] = {}
    pending = roots[::-1]
    while pending:
        step = pending[-1]
        if not hasattr(step, "_encoded"):
            step._encoded = _encode(step, client)
        missing = [each for each in step._encoded.inputs if each._plan_id not in done]
        if missing:
            pending += missing[::-1]
        else:
            done[pending.pop()._plan_id] = step._encoded.message
    return list(done.values())


def words_in(steps: list[Message]) -> set[str]:
    return set(re.findall(r"\w+", json.dumps(steps, default=len, ensure_ascii=False).lower()))
