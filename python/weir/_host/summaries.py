"""The steps of a DataFrame that are made of others, once its columns or its rows are known."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame
from pyspark.sql.connect.session import SparkSession

from weir._host import plans, process
from weir._host.failures import Refusal
from weir._host.types import quote_name
from weir._host.wire import Message

_MOST_PIVOT_VALUES = 10_000
_MOST_TRANSPOSED_ROWS = 500


def _column(name: str) -> Column:
    return F.col(quote_name(name))


def _values(rows: DataFrame, column: Column, most: int, what: str) -> list[Any]:
    values = rows.select(column.alias("value")).distinct().sort("value").take(most + 1)
    if len(values) > most:
        raise Refusal(f"{what} has over {most:,} values", "keep them as rows", "LIMIT_EXCEEDED")
    return [row.value for row in values]


def _pivot(rows: DataFrame, step: Any, body: Message) -> DataFrame | None:
    if "pivot" not in body or "values" in body["pivot"]:
        return None
    values = _values(rows, step._pivot_col, _MOST_PIVOT_VALUES, "the column of pivot()")
    encoder, client = plans.Encoder(), SparkSession.active().client
    literals: list[Any] = [F.lit(value) for value in values]
    body["pivot"]["values"] = [encoder.message(each.to_plan(client).literal) for each in literals]
    return None


def _statistic(name: str, field: T.StructField) -> Column:
    column = _column(field.name)
    number = column.try_cast("double") if isinstance(field.dataType, T.StringType) else column
    if name.endswith("%"):
        return F.percentile_approx(number, float(name[:-1]) / 100)
    functions: dict[str, Callable[[], Column]] = {
        "count": lambda: F.count(column),
        "count_distinct": lambda: F.count_distinct(column),
        "approx_count_distinct": lambda: F.approx_count_distinct(column),
        "mean": lambda: F.avg(number),
        "stddev": lambda: F.stddev(number),
        "min": lambda: F.min(column),
        "max": lambda: F.max(column),
    }
    if name.lower() not in functions:
        remedy = f"use a percentage, or one of: {', '.join(functions)}"
        raise Refusal(f"there is no statistic '{name}'", remedy, "INVALID_QUERY")
    return functions[name.lower()]()


def _summarised(rows: DataFrame, names: Sequence[str]) -> DataFrame:
    fields = [f for f in rows.schema if isinstance(f.dataType, T.NumericType | T.StringType)]

    def line(name: str) -> Column:
        cells = (_statistic(name, field).cast("string").alias(field.name) for field in fields)
        return F.struct(F.lit(name).alias("summary"), *cells)

    lines = rows.agg(F.array(*map(line, names)).alias("lines"), F.count("*"))
    return lines.select(F.inline("lines"))


def _summary(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    usual = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]
    return _summarised(rows, body.get("statistics", usual))


def _describe(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    chosen = rows.select(*body.get("cols", ["*"]))
    return _summarised(chosen, ["count", "mean", "stddev", "min", "max"])


def _crosstab(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    first, second = (
        F.coalesce(F.col(body[key]).cast("string"), F.lit("null")) for key in ("col1", "col2")
    )
    name = f"{body['col1']}_{body['col2']}"
    pairs = rows.select(first.alias(name), F.replace(second, F.lit("`")).alias("_value"))
    return pairs.groupBy(_column(name)).pivot("_value").count().fillna(0)


def _pair(body: Message) -> list[Column]:
    return [F.coalesce(F.col(body[key]).cast("double"), F.lit(0.0)) for key in ("col1", "col2")]


def _covariance(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    return rows.agg(F.coalesce(F.covar_samp(*_pair(body)), F.lit(0.0)))


def _correlation(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    return rows.agg(F.coalesce(F.corr(*_pair(body)), F.lit(float("nan"))))


def _quantiles(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    def of(name: str) -> Column:
        number = F.nanvl(F.col(name).cast("double"), F.lit(None))
        return F.coalesce(F.percentile_approx(number, body["probabilities"]), F.array())

    return rows.agg(F.array(*map(of, body["cols"])))


def _frequent_items(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    """Spark may name more than these."""
    least = rows.count() * body.get("support", 0.01)

    def of(name: str) -> DataFrame:
        counts = rows.groupBy(F.col(name).alias("item")).count().where(F.col("count") >= least)
        return counts.agg(F.collect_list("item").alias(f"{name}_freqItems"))

    return reduce(lambda one, other: one.crossJoin(other), map(of, body["cols"]))


def _sample_by(rows: DataFrame, step: Any, body: Message) -> DataFrame:
    column = F.col(step._col) if isinstance(step._col, str) else step._col
    chances = (F.when(column.eqNullSafe(key), chance) for key, chance in step._fractions)
    return rows.where(F.rand(body.get("seed")) < F.coalesce(*chances, F.lit(0.0)))


def _transpose(rows: DataFrame, step: Any, _body: Message) -> DataFrame:
    index = step.index_columns[0] if step.index_columns else _column(rows.columns[0])
    others = rows.drop(index).columns
    keyed = rows.select(index.alias("_index"), *map(_column, others)).where("_index IS NOT NULL")
    labels = keyed.sort("_index").select(F.col("_index").cast("string"))
    names = [row[0] for row in labels.take(_MOST_TRANSPOSED_ROWS + 1)]
    if len(names) > _MOST_TRANSPOSED_ROWS or len(set(names)) < len(names):
        raise Refusal(
            f"transpose() takes up to {_MOST_TRANSPOSED_ROWS} rows, each with an index of its own",
            "aggregate the rows first",
            "LIMIT_EXCEEDED",
        )
    cells = keyed.withColumn("_index", F.col("_index").cast("string"))
    cells = cells.unpivot("_index", None, "key", "_value")
    table = cells.groupBy("key").pivot("_index", names).agg(F.first("_value"))
    return table.sort(F.array_position(F.lit(others), F.col("key")))


def _tail(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    return rows.offset(max(rows.count() - body.get("limit", 0), 0))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _show(rows: DataFrame, _step: Any, body: Message) -> DataFrame:
    count, most = body.get("num_rows", 0), body.get("truncate", 0)
    numbered = rows.toDF(*(f"c{i}" for i in range(len(rows.columns))))
    found = numbered.select(*(F.col(c).cast("string") for c in numbered.columns)).take(count + 1)

    def cell(text: str | None) -> str:
        text = (
            "NULL"
            if text is None
            else process.redact(text).replace("\n", "\\n").replace("\t", "\\t")
        )
        if 0 < most < len(text):
            return text[:most] if most < 4 else text[: most - 3] + "..."
        return text

    table = [rows.columns, *([cell(text) for text in row] for row in found[:count])]
    widths = [max(3, *map(_width, column)) for column in zip(*table, strict=True)]

    def line(texts: list[str]) -> str:
        pads = (" " * (width - _width(text)) for text, width in zip(texts, widths, strict=True))
        cells = (pad + text if most > 0 else text + pad for text, pad in zip(texts, pads))  # noqa: B905
        return "|" + "|".join(cells) + "|"

    rule = "+" + "+".join("-" * width for width in widths) + "+"
    text = "\n".join([rule, line(table[0]), rule, *map(line, table[1:]), rule, ""])
    if len(found) > count:
        text += f"only showing top {count} {'row' if count == 1 else 'rows'}"
    return rows.sparkSession.range(1).select(F.lit(text))


def _observe(rows: DataFrame, step: Any, _body: Message) -> DataFrame:
    if isinstance(step._observation, str):
        return rows
    raise Refusal("weir does not support Observation", "count rows with an expectation")


def install() -> None:
    def over_input(make: Callable[[DataFrame, Any, Message], DataFrame | None]) -> Any:
        def rewrite(step: Any, body: Message) -> Any:
            made: Any = make(ConnectFrame(step._child, SparkSession.active()), step, body)
            return None if made is None else made._plan

        return rewrite

    for kind, make in {
        "aggregate": _pivot,
        "approx_quantile": _quantiles,
        "collect_metrics": _observe,
        "corr": _correlation,
        "cov": _covariance,
        "crosstab": _crosstab,
        "describe": _describe,
        "freq_items": _frequent_items,
        "sample_by": _sample_by,
        "show_string": _show,
        "summary": _summary,
        "tail": _tail,
        "transpose": _transpose,
    }.items():
        plans.rewrites[kind] = over_input(make)
