"""What a session does at once: SQL statements, views, functions, writes and the catalog's calls."""

import re
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.connect import plan

from weir._host import places, plans, questions
from weir._host.configuration import configuration
from weir._host.failures import Refusal
from weir._host.wire import Message

_COMMENTS = r"(?:\s|--[^\n]*|/\*.*?\*/)*"
_NAME = r"(`[^`]+`|\w+)"


def _statement(pattern: str, text: str) -> re.Match[str] | None:
    spaced = pattern.replace(" ", r"\s+")
    return re.fullmatch(_COMMENTS + spaced, text, re.IGNORECASE | re.DOTALL)


def change_setting(key: str, value: str) -> None:
    questions.ask("check_setting", key=key, value=value)
    configuration.changed[key] = value


def _add_view(name: str, step: plans.Step, replace: bool) -> None:
    if not replace and name.lower() in plans.views:
        raise Refusal(
            f"there is already a temporary view '{name}'",
            "use createOrReplaceTempView, or another name",
            "DUPLICATE_NAME",
        )
    plans.views[name.lower()] = step


def _bind(step: plans.Step, query: str) -> None:
    """A query reads the views that there are when it is made."""
    step._query = query
    step._session_views = plans.views_named_in(query)


def _run_sql(step: plans.Step) -> None:
    text = configuration.fill_in(step._query).strip().rstrip(";")
    if match := _statement(r"SET ([\w.\-]+)\s*=\s*(.*)", text):
        change_setting(match[1], match[2])
    elif match := _statement(r"SET TIME ZONE '([^']*)'", text):
        change_setting("spark.sql.session.timeZone", match[1])
    elif match := _statement(rf"CREATE (OR REPLACE )?TEMP(?:ORARY)? VIEW {_NAME} AS\b(.*)", text):
        view = plan.SQL(match[3], step._args, step._named_args, step._views)
        _bind(view, match[3])
        questions.ask("check_query", frame=questions.frame(view))
        _add_view(match[2].strip("`"), view, bool(match[1]))
    elif (match := _statement(rf"DROP VIEW (?:IF EXISTS )?{_NAME}", text)) and (
        match[1].strip("`").lower() in plans.views
    ):
        del plans.views[match[1].strip("`").lower()]
    # A schema is there as soon as it has a table.
    elif not _statement(r"CREATE (CATALOG|SCHEMA|DATABASE) (IF NOT EXISTS )?[\w.`\-]+", text):
        _bind(step, text)
        questions.ask("check_query", frame=questions.frame(step))
        return
    _bind(step, "SELECT NULL AS result WHERE false")


def _write(operation: Any) -> None:
    settings = {key.lower(): value.lower() for key, value in configuration.all().items()}
    is_dynamic = settings.get("spark.sql.sources.partitionoverwritemode") == "dynamic"
    if is_dynamic and operation.mode == operation.SAVE_MODE_OVERWRITE:
        raise Refusal(
            "weir does not support overwriting with partitionOverwriteMode = dynamic",
            "append, or keep the rows in a table of the pipeline with a replace_flow",
        )
    encoder = plans.Encoder()
    target = encoder.message(operation)
    questions.ask("write", frame=questions.frame(encoder.inputs[0]), target=target)


def run(command: Any) -> None:
    kind = command.WhichOneof("command_type")
    body = getattr(command, kind)
    if kind == "sql_command":
        _run_sql(plans.step_of(body.input))
    elif kind == "create_dataframe_view":
        name = f"global_temp.{body.name}" if body.is_global else body.name
        _add_view(name, plans.step_of(body.input), body.replace)
    elif kind == "register_function":
        encoded = plans.Encoder().message(body)
        questions.functions[body.function_name.lower()] = {**encoded, "at": places.here()}
    elif kind == "write_operation":
        _write(body)
    elif kind.startswith(("write", "merge")):
        raise Refusal(
            "weir does not support writeStream, writeTo or mergeInto",
            "return the DataFrame from a @dp.table, or send it to a sink with @dp.append_flow; "
            "to merge, use create_auto_cdc_flow",
        )
    elif kind != "ml_command":
        raise Refusal(f"weir does not support {kind.replace('_', ' ')}", "remove the call")


def _table_exists(name: str) -> bool:
    try:
        questions.describe(plan.Read(name))
    except AnalysisException as error:
        if getattr(error, "weir_error", {}).get("code") != "UNKNOWN_TABLE":
            raise
        return False
    return True


def ask_catalog(body: Message) -> object:
    ((call, arguments),) = body.items()
    if call in ("current_catalog", "current_database"):
        return configuration.get("pipelines.catalog" if "catalog" in call else "pipelines.schema")
    if call == "table_exists":
        parts = (arguments.get("db_name"), arguments["table_name"])
        return _table_exists(".".join(filter(None, parts)))
    if call in ("drop_temp_view", "drop_global_temp_view"):
        prefix = "global_temp." if "global" in call else ""
        return plans.views.pop(prefix + arguments["view_name"].lower(), None) is not None
    if "cache" in call or call.startswith("refresh"):
        return False
    raise Refusal(
        f"weir does not support spark.catalog's {call.replace('_', ' ')}",
        "name the tables in `configuration`, or ask for one with spark.catalog.tableExists",
    )
