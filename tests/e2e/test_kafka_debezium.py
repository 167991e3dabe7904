"""Runs examples/debezium as its README says."""

import json
import shutil
from datetime import date
from decimal import Decimal

from harness import ROOT, Project
from kafka_server import Broker

# What PostgreSQL's table held when the events had been recorded.
SOURCE = [
    (1, "Ada", "Paris", date(2021, 3, 5), Decimal("100.50"), "Prefers email"),
    (3, "Edsger", "Austin", date(2024, 6, 1), Decimal("10.00"), None),
    (4, "Barbara", None, date(2024, 2, 29), Decimal("80.00"), None),
    (20, "Grace", "New York", date(2022, 7, 1), Decimal("250.00"), None),
]
HISTORY = [
    (1, "London", False),
    (1, "Paris", True),
    (2, "New York", False),
    (3, "Eindhoven", False),
    (3, "Austin", True),
    (4, "Boston", False),
    (4, "Boston", False),
    (4, None, True),
    (20, "New York", True),
]


def test_the_tables_equal_the_source_however_often_events_come(
    project: Project, kafka: Broker
) -> None:
    no_runs = shutil.ignore_patterns("warehouse")
    shutil.copytree(ROOT / "examples/debezium", project.path, dirs_exist_ok=True, ignore=no_runs)
    topic = kafka.create(3, name="shop.public.customers")
    servers = ["--conf", f"servers={kafka.address}"]

    def update_and_compare() -> None:
        assert "warning" not in project.weir("run", *servers).stderr
        assert sorted(tuple(row.values()) for row in project.table("customers")) == SOURCE
        query = "SELECT id, city, __END_AT IS NULL FROM customer_history ORDER BY id, __START_AT"
        assert [tuple(row.values()) for row in project.sql(query)] == HISTORY

    project.weir("run", "--spec", "replay/weir.yml", *servers)
    update_and_compare()
    lines = (project.path / "replay/events/customers.jsonl").read_text().splitlines()
    kafka.send(topic, [json.loads(line) for line in reversed(lines[:8])])
    update_and_compare()

    kafka.send(topic, [{"value": json.dumps({"op": "t", "source": {"lsn": 1 << 40}})}])
    assert "known_change" in project.weir("run", *servers, status=1).stderr
    # What is below it has failed, but the table that Kafka feeds goes on.
    assert len(project.table("customer_events")) == len(lines) + 9
