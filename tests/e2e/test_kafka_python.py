"""format("kafka") and the Kafka sink, against Apache's broker."""

import json
from textwrap import dedent

import pytest

from harness import Project
from kafka_server import Broker, Record

HEAD = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F
SERVERS = {"kafka.bootstrap.servers": spark.conf.get("servers")}
"""


def define(project: Project, code: str) -> None:
    project.write({"transformations/p.py": HEAD + dedent(code)})


def run(project: Project, kafka: Broker, *more: str, status: int = 0) -> str:
    return project.weir("run", "--conf", f"servers={kafka.address}", *more, status=status).stderr


def test_records_pass_from_topic_to_topic_unchanged(project: Project, kafka: Broker) -> None:
    source, target = kafka.create(5), kafka.create(5)
    records: list[Record] = [{"key": f"key {i}", "value": str(i)} for i in range(40)]
    records += [{"key": "", "value": ""}, {"key": "\xff"}]
    records += [{"key": "h", "value": "\x00", "headers": [["a", "\xfe"], ["a", None], ["b", ""]]}]
    kafka.send(source, records)
    define(
        project,
        f"""
        @dp.table
        def raw():
            reader = spark.readStream.format("kafka").options(**SERVERS, subscribe="{source}")
            rows = reader.option("startingOffsets", "earliest").option("includeHeaders", True).load()
            assert "headers" in rows.columns
            return rows

        @dp.materialized_view
        def seen():
            rows = spark.read.format("kafka").options(**SERVERS, subscribe="{source}").load()
            return spark.range(1).select(F.lit(rows.count()).alias("n"))

        options = {{**SERVERS, "topic": "{target}", "kafka.compression.type": "zstd"}}
        dp.create_sink("out", "kafka", options)

        @dp.append_flow(target="out")
        def forward():
            return spark.readStream.table("raw").drop("partition")
        """,
    )

    def contents(topic: str) -> list[str]:
        """With the partitions, which the keys choose as they do in Java."""
        return sorted(json.dumps(r | {"offset": 0}, sort_keys=True) for r in kafka.read(topic))

    project.weir("check", "transformations/p.py")
    run(project, kafka)
    assert contents(target) == contents(source)
    kafka.send(source, [{"key": "later", "value": "x"}])
    run(project, kafka)
    assert contents(target) == contents(source)
    assert project.table("seen") == [{"n": 44}]


def test_the_function_of_a_sink_may_write_to_kafka(project: Project, kafka: Broker) -> None:
    topic = kafka.create()
    define(
        project,
        f"""
        @dp.foreach_batch_sink
        def out(rows, number):
            rows.write.format("kafka").options(**SERVERS, topic="{topic}").save()

        @dp.append_flow(target="out")
        def forward():
            return spark.readStream.schema("value STRING").json("landing")
        """,
    )
    project.write({"landing/1.json": '{"value": "a"}'})
    run(project, kafka)
    assert [record["value"] for record in kafka.read(topic)] == ["a"]


SINK = """
@dp.table
@dp.expect_or_fail("good", "value <> 'bad'")
def rows():
    return spark.readStream.schema("topic STRING, partition INT, value STRING").json("landing")

dp.create_sink("out", "kafka", {})

@dp.append_flow(target="out")
def forward():
    return spark.readStream.table("rows"){}
"""


def test_a_sink_gets_only_released_rows_and_gets_them_again_after_a_failure(
    project: Project, kafka: Broker
) -> None:
    topic = kafka.create(2)
    define(project, SINK.format("SERVERS", ""))

    def land(name: str, **row: object) -> None:
        project.write({f"landing/{name}.json": json.dumps({"topic": topic, "partition": 1} | row)})

    def sent() -> list[tuple[int, str]]:
        return [(record["partition"], record["value"]) for record in kafka.read(topic)]

    land("1", value="a")
    land("2", value="bad")
    run(project, kafka, status=1)
    assert sent() == []
    land("2", value="b", partition=2)
    error = run(project, kafka, status=1)
    assert "Unknown partition" in error
    assert "the tables are published" in error
    kafka.grow(topic, 3)
    run(project, kafka)
    assert set(sent()) == {(1, "a"), (2, "b")}

    before = sent()
    land("3", value="c", topic=None)
    assert "--full-refresh out__forward" in run(project, kafka, status=1)
    define(project, SINK.format("SERVERS", ".where('topic IS NOT NULL AND value > \"b\"')"))
    run(project, kafka, "--full-refresh", "out__forward")
    assert sent() == before


def test_a_sink_keeps_within_the_sizes_that_a_topic_takes(project: Project, kafka: Broker) -> None:
    topic = kafka.create(max_message_bytes=100_000)

    def land(name: str, size: int, rows: int = 1) -> None:
        row = json.dumps({"topic": topic, "value": "x" * size})
        project.write({f"landing/{name}.json": f"{row}\n" * rows})

    define(project, SINK.format("SERVERS", ""))
    land("1", 20_000, rows=30)
    run(project, kafka)
    assert len(kafka.read(topic)) == 30

    land("2", 200_000)
    error = run(project, kafka, status=1)
    assert "set `kafka.batch.size` below it" in error
    assert "--full-refresh out__forward" in error
    land("3", 500, rows=10)
    define(project, SINK.format("{**SERVERS, 'kafka.max.request.size': '150000'}", ""))
    assert "is larger than `kafka.max.request.size`" in run(project, kafka, status=1)

    topic = kafka.create(max_message_bytes=2000)
    options = f"{{**SERVERS, 'topic': '{topic}', 'kafka.batch.size': '1000'}}"
    define(project, SINK.format(options, ".where('length(value) < 1000')"))
    run(project, kafka, "--full-refresh", "out__forward")
    assert len(kafka.read(topic)) == 10


@pytest.mark.parametrize(
    ("options", "step", "cause"),
    [
        ("SERVERS", ".drop('value')", "have no column `value`"),
        ("SERVERS", ".drop('topic')", "have no topic"),
        ("SERVERS", ".withColumn('key', F.lit(1))", "have a `key` of the type int"),
        ("{}", "", "no Kafka broker is named"),
        ("{**SERVERS, 'kafka.acks': '0'}", "", "rows could be lost"),
    ],
)
def test_a_dry_run_finds_a_wrong_sink(
    project: Project, options: str, step: str, cause: str
) -> None:
    define(project, SINK.format(options, step))
    project.write({"landing/1.json": "{}"})
    assert cause in project.weir("dry-run", "--conf", "servers=broker.invalid:1", status=1).stderr


def test_a_sink_passes_over_the_options_of_a_reader(project: Project) -> None:
    options = {"kafka.bootstrap.servers": "127.0.0.1:1", "topic": "t", "failOnDataLoss": "false"}
    project.write({"a.py": f"import dlt\ndlt.create_sink('out', 'kafka', {options})"})
    assert "supports 1 of 1" in project.weir("check", "a.py").stdout
