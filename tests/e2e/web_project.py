"""What the tests of the Salesforce and HTTP connectors share."""

import signal
import time
from collections.abc import Callable
from typing import Any

import yaml

from harness import Project


def ingest(project: Project, connection: dict[str, Any], *objects: Any, **definition: Any) -> None:
    """Writes a project that copies `objects` through the connection `source`, and never retries."""
    spec = {
        "name": "copy",
        "configuration": {
            "pipelines.maxFlowRetryAttempts": 0,
            "pipelines.numUpdateRetryAttempts": 0,
        },
        "connections": {"source": connection},
        "ingestion_definition": {"connection_name": "source", "objects": list(objects)}
        | definition,
    }
    project.write({"weir.yml": yaml.safe_dump(spec, sort_keys=False, width=1000)})


def column(project: Project, table: str, name: str) -> list[Any]:
    return sorted(row[name] for row in project.read_with_deltalake(table))


def types(project: Project, table: str) -> dict[str, str]:
    return {
        row["col_name"]: row["data_type"] for row in project.sql(f"DESCRIBE QUERY TABLE {table}")
    }


def stored_bytes(project: Project) -> bytes:
    files = (project.path / "warehouse").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def seconds_to_stop(project: Project, is_waiting: Callable[[], bool]) -> float:
    """Runs an update until `is_waiting`, and interrupts it."""
    with project.start("run") as process:
        try:
            while not is_waiting():
                assert process.poll() is None, process.communicate()[1]
                time.sleep(0.02)
            time.sleep(0.1)
            start = time.monotonic()
            process.send_signal(signal.SIGINT)
            assert "Stopped." in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    return time.monotonic() - start
