"""The API of pipelines, as `from pyspark import pipelines as dp` and `import dlt` give it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from weir._host import registry as _registry
from weir._host.failures import Refusal as _Refusal
from weir._host.failures import invalid as _invalid

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType

    Names = Sequence[str | Column]
    Conditions = Mapping[str, str | Column]
    Settings = Mapping[str, object]
    NextSnapshot = Callable[[Any], tuple[DataFrame, Any] | None]

_F = TypeVar("_F", bound=Callable[..., Any])

__all__ = [
    "append_flow",
    "apply_changes",
    "apply_changes_from_snapshot",
    "create_auto_cdc_flow",
    "create_auto_cdc_from_snapshot_flow",
    "create_sink",
    "create_streaming_live_table",
    "create_streaming_table",
    "create_table",
    "create_target_table",
    "create_view",
    "expect",
    "expect_all",
    "expect_all_or_drop",
    "expect_all_or_fail",
    "expect_or_drop",
    "expect_or_fail",
    "foreach_batch_sink",
    "materialized_view",
    "on_event_hook",
    "read",
    "readStream",
    "read_stream",
    "replace_flow",
    "table",
    "temporary_view",
    "update_flow",
    "view",
]


def _decorator(first: Any, name: str | None, declare: Callable[[Any, str], Any]) -> Any:
    """For `@table`, `@table("name")` and `@table(name=...)` alike."""
    if isinstance(first, str):
        first, name = None, first

    def decorate(function: Any) -> Any:
        copy = _registry.marked(function)
        return declare(copy, _registry.text("name", name) or str(getattr(function, "__name__", "")))

    return decorate if first is None else decorate(first)


def _dataset(kind: str, first: Any, name: str | None, **fields: Any) -> Any:
    def declare(function: Any, chosen: str) -> Any:
        rules = list(getattr(function, "_weir_rules", []))
        declared = _registry.declare(kind, function, name=chosen, expectations=rules, **fields)
        return _registry.marked(function, _weir_rules=[], _weir_declared=declared)

    return _decorator(first, name, declare)


def _storage(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that all kinds of table share."""
    return {
        "comment": _registry.text("comment", given["comment"]),
        "settings": _registry.pairs("spark_conf", given["spark_conf"]),
        "properties": _registry.pairs("table_properties", given["table_properties"]),
        "partition_by": _registry.names("partition_cols", given["partition_cols"]),
        "cluster_by": _registry.names("cluster_by", given["cluster_by"]),
        "path": _registry.text("path", given["path"]),
        "columns": _registry.columns(given["schema"]),
        "row_filter": _registry.text("row_filter", given["row_filter"]),
        "format": _registry.text("format", given["format"]),
        "private": bool(given["private"] or given["temporary"]),
    }


def _replacing(where: Any, using: Names | None, sequence_by: Any) -> dict[str, Any]:
    return {
        "replace_where": _registry.expression("replace_where", where),
        "replace_using": _registry.names("replace_using", using),
        "sequence_by": _registry.expression("sequence_by", sequence_by),
    }


# Datasets.


@overload
def table(query_function: _F, /) -> _F: ...
@overload
def table(
    query_function: str | None = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    table_properties: Settings | None = None,
    partition_cols: Names | None = None,
    path: str | None = None,
    schema: StructType | str | None = None,
    temporary: bool = False,
    cluster_by: Names | None = None,
    *,
    cluster_by_auto: bool = False,
    row_filter: str | None = None,
    private: bool = False,
    format: str | None = None,
    refresh_policy: str | None = None,
    replace_where: str | Column | None = None,
    replace_using: Names | None = None,
    sequence_by: str | Column | None = None,
) -> Callable[[_F], _F]: ...
def table(
    query_function: Any = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    table_properties: Settings | None = None,
    partition_cols: Names | None = None,
    path: str | None = None,
    schema: StructType | str | None = None,
    temporary: bool = False,
    cluster_by: Names | None = None,
    *,
    cluster_by_auto: bool = False,
    row_filter: str | None = None,
    private: bool = False,
    format: str | None = None,
    refresh_policy: str | None = None,
    replace_where: str | Column | None = None,
    replace_using: Names | None = None,
    sequence_by: str | Column | None = None,
) -> Any:
    """A streaming table if the function returns a stream, and otherwise a materialized view."""
    fields = _storage(locals()) | _replacing(replace_where, replace_using, sequence_by)
    policy = _registry.text("refresh_policy", refresh_policy)
    return _dataset("table", query_function, name, refresh_policy=policy, **fields)


@overload
def materialized_view(query_function: _F, /) -> _F: ...
@overload
def materialized_view(
    query_function: str | None = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    table_properties: Settings | None = None,
    partition_cols: Names | None = None,
    path: str | None = None,
    schema: StructType | str | None = None,
    temporary: bool = False,
    cluster_by: Names | None = None,
    *,
    cluster_by_auto: bool = False,
    row_filter: str | None = None,
    private: bool = False,
    format: str | None = None,
    refresh_policy: str | None = None,
) -> Callable[[_F], _F]: ...
def materialized_view(
    query_function: Any = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    table_properties: Settings | None = None,
    partition_cols: Names | None = None,
    path: str | None = None,
    schema: StructType | str | None = None,
    temporary: bool = False,
    cluster_by: Names | None = None,
    *,
    cluster_by_auto: bool = False,
    row_filter: str | None = None,
    private: bool = False,
    format: str | None = None,
    refresh_policy: str | None = None,
) -> Any:
    """A table that always holds the result of a batch query."""
    fields = _storage(locals())
    policy = _registry.text("refresh_policy", refresh_policy)
    return _dataset("materialized_view", query_function, name, refresh_policy=policy, **fields)


@overload
def temporary_view(query_function: _F, /) -> _F: ...
@overload
def temporary_view(
    query_function: str | None = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
) -> Callable[[_F], _F]: ...
def temporary_view(
    query_function: Any = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
) -> Any:
    """A query that the pipeline's other datasets read by name. It stores nothing."""
    comment = _registry.text("comment", comment)
    settings = _registry.pairs("spark_conf", spark_conf)
    return _dataset("view", query_function, name, comment=comment, settings=settings)


def create_streaming_table(
    name: str,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    table_properties: Settings | None = None,
    partition_cols: Names | None = None,
    path: str | None = None,
    schema: StructType | str | None = None,
    expect_all: Conditions | None = None,
    expect_all_or_drop: Conditions | None = None,
    expect_all_or_fail: Conditions | None = None,
    cluster_by: Names | None = None,
    *,
    cluster_by_auto: bool = False,
    row_filter: str | None = None,
    private: bool = False,
    temporary: bool = False,
    format: str | None = None,
) -> None:
    """A streaming table that flows write to."""
    fields = _storage(locals())
    rules = [
        *_registry.rules("warn", expect_all),
        *_registry.rules("drop", expect_all_or_drop),
        *_registry.rules("fail", expect_all_or_fail),
    ]
    name = _registry.text("name", name) or ""
    _registry.declare("streaming_table", name=name, expectations=rules, **fields)


def read(name: str) -> DataFrame:
    """As spark.read.table."""
    from pyspark.sql import SparkSession

    return SparkSession.active().read.table(name)


def read_stream(name: str) -> DataFrame:
    """As spark.readStream.table."""
    from pyspark.sql import SparkSession

    return SparkSession.active().readStream.table(name)


# Expectations.


def _expecting(action: str, conditions: Conditions) -> Callable[[_F], _F]:
    rules = _registry.rules(action, conditions)

    def decorate(function: Any) -> Any:
        declared = getattr(function, "_weir_declared", None)
        if declared is None:
            earlier = getattr(function, "_weir_rules", [])
            return _registry.marked(function, _weir_rules=rules + earlier)
        if "expectations" not in declared:
            raise _misplaced_expectation()
        declared["expectations"][:0] = rules
        return function

    return decorate


def _misplaced_expectation() -> Exception:
    return _invalid(
        "a flow cannot have expectations",
        "give them to its target, as in create_streaming_table(expect_all_or_drop={...})",
    )


def expect(name: str, inv: str | Column) -> Callable[[_F], _F]:
    """Counts the rows for which `inv` does not hold, and keeps them."""
    return _expecting("warn", {name: inv})


def expect_or_drop(name: str, inv: str | Column) -> Callable[[_F], _F]:
    """Moves the rows for which `inv` does not hold to the table's quarantine."""
    return _expecting("drop", {name: inv})


def expect_or_fail(name: str, inv: str | Column) -> Callable[[_F], _F]:
    """Fails the update if `inv` does not hold for a row."""
    return _expecting("fail", {name: inv})


def expect_all(expectations: Conditions) -> Callable[[_F], _F]:
    """As `expect`, for each name and condition."""
    return _expecting("warn", expectations)


def expect_all_or_drop(expectations: Conditions) -> Callable[[_F], _F]:
    """As `expect_or_drop`, for each name and condition."""
    return _expecting("drop", expectations)


def expect_all_or_fail(expectations: Conditions) -> Callable[[_F], _F]:
    """As `expect_or_fail`, for each name and condition."""
    return _expecting("fail", expectations)


# Flows.


def _flow(
    kind: str, target: str, name: str | None, spark_conf: Any, comment: Any, **fields: Any
) -> Any:
    def declare(function: Any, chosen: str) -> Any:
        if getattr(function, "_weir_rules", None):
            raise _misplaced_expectation()
        declared = _registry.declare(
            kind,
            function,
            name=chosen,
            target=_registry.text("target", target) or "",
            settings=_registry.pairs("spark_conf", spark_conf),
            comment=_registry.text("comment", comment),
            **fields,
        )
        return _registry.marked(function, _weir_declared=declared)

    return _decorator(None, name, declare)


def append_flow(
    target: str,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
    once: bool = False,
) -> Callable[[_F], _F]:
    """Appends the function's rows to a streaming table or a sink."""
    decorate: Callable[[_F], _F] = _flow(
        "append_flow", target, name, spark_conf, comment, once=bool(once)
    )
    return decorate


def replace_flow(
    target: str,
    replace_using: Names,
    sequence_by: str | Column,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
) -> Callable[[_F], _F]:
    """Replaces the target's rows that have the same keys as the function's."""
    fields = _replacing(None, replace_using, sequence_by)
    decorate: Callable[[_F], _F] = _flow("append_flow", target, name, spark_conf, comment, **fields)
    return decorate


def update_flow(
    target: str,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: Settings | None = None,
) -> Callable[[_F], _F]:
    """Sends a sink the rows of the function's result that are new or changed."""
    decorate: Callable[[_F], _F] = _flow("update_flow", target, name, spark_conf, comment)
    return decorate


def _selection(stem: str, only: Names | None, all_but: Names | None) -> dict[str, Any] | None:
    listed = _registry.names(f"{stem}column_list", only)
    left_out = _registry.names(f"{stem}except_column_list", all_but)
    if listed and left_out:
        raise _invalid(
            f"`{stem}column_list` and `{stem}except_column_list` are both given", "keep one"
        )
    if not listed and not left_out:
        return None
    return {"except": not listed, "names": listed or left_out}


def _history(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that both kinds of AUTO CDC flow share."""
    kind = str(given["stored_as_scd_type"] or 1).strip()
    if kind not in ("1", "2"):
        raise _invalid(f"`stored_as_scd_type` cannot be {kind}", "give 1 or 2")
    keys = _registry.names("keys", given["keys"])
    if not keys:
        raise _invalid("an AUTO CDC flow needs `keys`", "list the columns that tell rows apart")
    return {
        "target": _registry.text("target", given["target"]) or "",
        "name": _registry.text("name", given["name"] or given["flow_name"]),
        "settings": _registry.pairs("spark_conf", given["spark_conf"]),
        "keys": keys,
        "scd_type": int(kind),
        "once": bool(given["once"]),
        "track_history": _selection(
            "track_history_",
            given["track_history_column_list"],
            given["track_history_except_column_list"],
        ),
    }


def create_auto_cdc_flow(
    target: str,
    source: str,
    keys: Names,
    sequence_by: str | Column,
    where: str | Column | None = None,
    ignore_null_updates: bool | None = False,
    apply_as_deletes: str | Column | None = None,
    apply_as_truncates: str | Column | None = None,
    column_list: Names | None = None,
    except_column_list: Names | None = None,
    stored_as_scd_type: int | str = 1,
    track_history_column_list: Names | None = None,
    track_history_except_column_list: Names | None = None,
    flow_name: str | None = None,
    once: bool = False,
    ignore_null_updates_column_list: Names | None = None,
    ignore_null_updates_except_column_list: Names | None = None,
    *,
    name: str | None = None,
    spark_conf: Settings | None = None,
    columns_to_update: str | Column | None = None,
    system_sequence_by: str | Column | None = None,
) -> None:
    """Applies a stream of change events to a streaming table. `where` is only a hint."""
    fields = _history(locals())
    if columns_to_update is not None or system_sequence_by is not None:
        raise _Refusal(
            "weir does not support `columns_to_update` or `system_sequence_by`",
            "for partial updates, give NULL for the other columns and set ignore_null_updates",
        )
    if sequence_by is None:
        raise _invalid("an AUTO CDC flow needs `sequence_by`", "name the column that orders events")
    ignored = _selection(
        "ignore_null_updates_",
        ignore_null_updates_column_list,
        ignore_null_updates_except_column_list,
    )
    _registry.declare(
        "change_flow",
        source=_registry.text("source", source) or "",
        sequence_by=_registry.expression("sequence_by", sequence_by),
        delete_when=_registry.expression("apply_as_deletes", apply_as_deletes),
        truncate_when=_registry.expression("apply_as_truncates", apply_as_truncates),
        selection=_selection("", column_list, except_column_list),
        ignore_null_updates=ignored or ({"except": True} if ignore_null_updates else None),
        **fields,
    )


def create_auto_cdc_from_snapshot_flow(
    target: str,
    source: str | NextSnapshot | None = None,
    keys: Names | None = None,
    stored_as_scd_type: int | str = 1,
    track_history_column_list: Names | None = None,
    track_history_except_column_list: Names | None = None,
    *,
    snapshot_and_version: NextSnapshot | tuple[DataFrame, Any] | None = None,
    name: str | None = None,
    flow_name: str | None = None,
    once: bool = False,
    spark_conf: Settings | None = None,
) -> None:
    """Keeps a streaming table in step with whole copies of its source.

    `source` is a name, or a function that takes the last version (None at first) and returns the
    next snapshot with its version, or None if there is none.
    """
    fields = _history(locals())
    chosen = snapshot_and_version if source is None else source
    if isinstance(chosen, tuple) and len(chosen) == 2:
        pair, chosen = chosen, lambda last: pair if last is None or last < pair[1] else None
    if callable(chosen):
        _registry.declare("snapshot_flow", chosen, **fields)
    else:
        _registry.declare("snapshot_flow", source=_registry.text("source", chosen) or "", **fields)


# Sinks and hooks.


def create_sink(name: str, format: str, options: Settings | None = None) -> None:
    """A Delta table outside the pipeline, by the option `tableName` or `path`, or Kafka."""
    _registry.declare(
        "sink",
        name=_registry.text("name", name) or "",
        format=_registry.text("format", format) or "",
        options=_registry.pairs("options", options),
    )


@overload
def foreach_batch_sink(batch_handler: _F, /) -> _F: ...
@overload
def foreach_batch_sink(
    batch_handler: str | None = None, name: str | None = None
) -> Callable[[_F], _F]: ...
def foreach_batch_sink(batch_handler: Any = None, name: str | None = None) -> Any:
    """A sink that calls the function with each batch of rows and the batch's number."""

    def declare(function: Any, chosen: str) -> Any:
        _registry.declare("sink", function, name=chosen)
        return function

    return _decorator(batch_handler, name, declare)


@overload
def on_event_hook(hook: _F, /) -> _F: ...
@overload
def on_event_hook(
    hook: None = None, max_allowable_consecutive_failures: int | None = None
) -> Callable[[_F], _F]: ...
def on_event_hook(hook: Any = None, max_allowable_consecutive_failures: int | None = None) -> Any:
    """Calls the function with each event of an update, as a dict."""
    most = max_allowable_consecutive_failures
    if most is not None and (not isinstance(most, int) or most < 0):
        raise _invalid("`max_allowable_consecutive_failures` is not a count", "give 0 or more")

    def declare(function: Any, chosen: str) -> Any:
        _registry.declare("hook", function, name=chosen, most_failures=most)
        return function

    return _decorator(hook, None, declare)


# Older names.
apply_changes = create_auto_cdc_flow
apply_changes_from_snapshot = create_auto_cdc_from_snapshot_flow
create_streaming_live_table = create_target_table = create_streaming_table
create_table = table
create_view = view = temporary_view
readStream = read_stream
