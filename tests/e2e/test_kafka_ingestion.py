"""An ingestion_definition with a connection to Apache's broker."""

import os
from typing import Any

import pytest
import yaml

from harness import Project
from kafka_server import PASSWORD, USER, Broker

ENVIRONMENT = os.environ | {"KAFKA_PASSWORD": PASSWORD}


def define(project: Project, connection: dict[str, Any], *tables: dict[str, Any]) -> None:
    definition = {"connection_name": "bus", "objects": [{"table": table} for table in tables]}
    connections = {"bus": {"type": "kafka"} | connection}
    whole = {"name": "ingest", "connections": connections, "ingestion_definition": definition}
    project.write({"weir.yml": yaml.safe_dump(whole)})


def signing_in(kafka: Broker) -> dict[str, Any]:
    return {
        "bootstrap_servers": [kafka.addresses["SASL_SSL"]],
        "user": USER,
        "password": "${env.KAFKA_PASSWORD}",
        "ca_file": str(kafka.folder / "broker.pem"),
    }


def table(name: str, configuration: dict[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    return {
        "destination_table": name,
        "table_configuration": configuration,
        "connector_options": {"kafka_options": options},
    }


def test_topics_become_tables(project: Project, kafka: Broker) -> None:
    topic = kafka.create(name="shop.orders")
    texts = ['{"id": 1, "unit price": 2}', '{"id": "x"}', "{broken", None]
    kafka.send(topic, [{"key": "k", "value": text} for text in texts])
    early = {"topics": [topic], "starting_offset": "earliest"}
    typed = {"format": "JSON", "json_options": {"schema": "id INT, `unit price` INT"}}
    chosen = {"include_columns": ["key", "offset"], "row_filter": "offset > 2"}
    define(
        project,
        signing_in(kafka),
        table("bytes", topic_pattern=r"shop\..*", client_config={"max.poll.records": 5}),
        table("keys", chosen, **early, key_transformer={"format": "STRING"}),
        table("typed", **early, value_transformer=typed, max_offsets_per_trigger=1),
        table("loose", **early, value_transformer={"format": "JSON"}),
    )
    project.weir("run", env=ENVIRONMENT)
    assert project.table("keys") == [{"key": "k", "offset": 3}]

    def column(expression: str, name: str) -> list[Any]:
        query = f"SELECT {expression} AS v FROM {name} ORDER BY offset"
        return [row["v"] for row in project.sql(query)]

    assert column("value.id + value.`unit price`", "typed") == [3, None, None, None]
    assert column("_rescued_data:value", "typed") == [None, texts[1], texts[2], None]
    assert column("value:id::string", "loose") == ["1", "x", None, None]
    assert column("_rescued_data:value", "loose") == [None, None, texts[2], None]
    kafka.send(topic, ["new"])
    project.weir("run", env=ENVIRONMENT)
    assert [row["value"] for row in project.table("bytes")] == [b"new"]


def test_connection_test_names_each_fault_and_its_fix(project: Project, kafka: Broker) -> None:
    brief, closed = kafka.create(retention_ms=7_200_000), kafka.create()
    kafka.send(closed, "a")
    kafka.allow(closed, "DESCRIBE")
    define(project, signing_in(kafka), table("t", topics=[brief, closed, "absent"]))

    def findings(status: int, **variables: str) -> str:
        result = project.weir(
            "connection", "test", "bus", status=status, env=ENVIRONMENT | variables
        )
        return result.stdout + result.stderr

    text = findings(1)
    assert f"'{brief}' keeps records for only 2 hours" in text
    assert "--create --topic absent" in text
    assert f"User:{USER} --operation Read --operation DescribeConfigs --topic {closed}" in text
    assert "cannot sign in" in findings(1, KAFKA_PASSWORD="wrong-horse")

    kafka.allow(closed, "READ")
    define(project, signing_in(kafka), table("t", topics=[closed]))
    assert f"the retention of '{closed}' is not shown" in findings(0)
    project.weir("run", env=ENVIRONMENT)


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (table("t", starting_offset="earliest"), "needs either `topics` or `topic_pattern`"),
        (table("t", topics=["a"], starting_offset="first"), "cannot be 'first'"),
        (table("t", topics=["a"], value_transformer={"format": "AVRO"}), "cannot be 'AVRO'"),
        (table("t", topics=["a"], topic="b"), "`kafka_options.topic` is not known"),
        (table("t", {"scd_type": "SCD_TYPE_2"}, topics=["a"]), "cannot have this `scd_type`"),
    ],
)
def test_a_wrong_table_is_refused(project: Project, definition: dict[str, Any], cause: str) -> None:
    define(project, {"bootstrap_servers": "broker.invalid:9092"}, definition)
    error = project.weir("dry-run", status=1).stderr
    assert "weir.yml:" in error
    assert cause in error
