"""PySpark's Connect session, with weir in the place of its server."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyspark
import pyspark.sql
from pyspark.sql.connect.client import ChannelBuilder, SparkConnectClient
from pyspark.sql.connect.client.core import ConfigResult
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.functions import builtin
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.connect.udtf import UserDefinedTableFunction

from weir._host import commands, plans, process, questions, sources, summaries, types
from weir._host.configuration import configuration
from weir._host.failures import Refusal
from weir._host.wire import Message

_NO_SEED = 2**63 - 1  # As in src/python/lower_expressions.cpp.


class _NoChannel(ChannelBuilder):
    """Whatever _Client does not answer itself ends here."""

    host = "weir"

    def toChannel(self) -> Any:
        def method(path: str, *_args: Any, **_kwargs: Any) -> Any:
            def refuse(*_args: Any, **_kwargs: Any) -> None:
                name = path.rpartition("/")[2]
                raise Refusal(f"weir does not support Spark Connect's {name}", "remove the call")

            return refuse

        return SimpleNamespace(
            unary_unary=method, unary_stream=method, stream_unary=method, close=lambda: None
        )


class _Client(SparkConnectClient):
    def _set_relation_in_plan(self, plan: Any, relation: Any) -> None:
        plan.root.CopyFrom(relation)

    def _set_command_in_plan(self, plan: Any, command: Any) -> None:
        plan.command.CopyFrom(command)

    def _execute(self, req: Any) -> None:
        commands.run(req.plan.command)

    def _execute_and_fetch_as_iterator(
        self, req: Any, observations: Any, progress: Any = None
    ) -> Iterator[Any]:
        if req.plan.HasField("command"):
            self._execute(req)
            return
        step = plans.step_of(req.plan.root)
        last = plans.encode_steps([step], self)[-1]
        if last["kind"] == "catalog":
            yield pa.record_batch({"value": [commands.ask_catalog(last["body"])]})
        else:
            yield from questions.collect(step)

    def _analyze(self, method: str, **kwargs: Any) -> Any:
        result = SimpleNamespace(spark_version=pyspark.__version__, is_local=False)
        if method in ("schema", "is_streaming", "explain"):
            step = plans.step_of(kwargs["plan"].root)
            result.schema, result.is_streaming = questions.describe(step)
            result.explain_string = "`weir plan` shows what an update would do"
        elif method == "ddl_parse":
            result.parsed = types.from_json(questions.ask("parse_type", text=kwargs["ddl_string"]))
        elif method == "json_to_ddl":
            result.ddl_string = types.column_list(types.from_json(kwargs["json_string"]))
        elif method == "get_storage_level":
            result.storage_level = pyspark.StorageLevel.NONE
        elif method not in ("spark_version", "is_local", "persist", "unpersist"):
            raise Refusal(f"weir cannot give a DataFrame's {method}", "remove the call")
        return result

    def register_data_source(self, dataSource: Any) -> None:
        sources.registered[dataSource.name().lower()] = dataSource

    def config(self, operation: Any) -> ConfigResult:
        kind = operation.WhichOneof("op_type")
        body = getattr(operation, kind)
        pairs: list[tuple[str, Any]] = []
        if kind == "set":
            for pair in body.pairs:
                commands.change_setting(pair.key, pair.value)
        elif kind == "unset":
            for key in body.keys:
                configuration.changed.pop(key, None)
        elif kind == "get_with_default":
            for pair in body.pairs:
                default = pair.value if pair.HasField("value") else None
                pairs.append((pair.key, configuration.all().get(pair.key, default)))
        elif kind == "get_all":
            pairs = sorted(configuration.all().items())
        elif kind == "is_modifiable":
            pairs = [(key, "true") for key in body.keys]
        else:
            get = configuration.get if kind == "get" else configuration.find
            pairs = [(key, get(key)) for key in body.keys]
        return ConfigResult(pairs, [])


def _refuse_table_function(*_args: object, **_kwargs: object) -> None:
    raise Refusal(
        "weir does not support Python table functions",
        "make the rows with mapInPandas, or with a UDF that returns an array and explode()",
    )


def start(request: Message) -> SparkSession:
    configuration.given |= request["configuration"]
    plans.install()
    summaries.install()
    spark = SparkSession.builder.channelBuilder(_NoChannel()).create()  # type: ignore[arg-type]
    spark.client.__class__ = _Client

    def get_session(builder: Any) -> SparkSession:
        for key, value in builder._options.items():
            spark.conf.set(key, value)
        return spark

    # Classic PySpark would start a JVM, and another session would look for a server.
    session: Any = SparkSession
    builders: list[Any] = [pyspark.sql.SparkSession.Builder, session.Builder]
    for kind in builders:
        kind.getOrCreate = kind.create = get_session
    session.getActiveSession = session.active = staticmethod(lambda: spark)
    session.stop = lambda _self: None
    session.sparkContext = process.SparkContext()
    # A seed that PySpark draws would be another in each run, and the same in each cycle of one.
    vars(builtin)["py_random"] = SimpleNamespace(randint=lambda *_range: _NO_SEED)
    table_function: Any = UserDefinedTableFunction
    table_function._build_common_inline_user_defined_table_function = _refuse_table_function
    session.udtf = property(_refuse_table_function)
    frame: Any = DataFrame
    frame.rdd = property(process.refuse_jvm)
    frame.checkpoint = frame.localCheckpoint = lambda self, *_args, **_kwargs: self
    return spark
