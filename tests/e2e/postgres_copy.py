"""A database of its own, and a project that copies from it."""

import json
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from harness import Project, Row
from postgres_server import PASSWORD, Server

SCD2 = {"scd_type": "SCD_TYPE_2"}
APPEND_ONLY = {"scd_type": "APPEND_ONLY"}
# 20 kB that do not compress, and so are stored apart from their row.
LARGE_TEXT = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 640))"


@dataclass
class Update:
    text: str  # All that weir printed.
    copies: list[str]  # The COPY statements that the server got.


class Copy:
    def __init__(self, server: Server, project: Project, database: str) -> None:
        self.server = server
        self.project = project
        self.database = database
        self.connection: dict[str, Any] = {
            "type": "postgresql",
            "host": "127.0.0.1",
            "port": server.port,
            "database": database,
            "user": "postgres",
            "password": PASSWORD,
        }
        self.definition: dict[str, Any] = {"connection_name": "db", "connector_type": "CDC"}

    def sql(self, statements: str) -> str:
        return self.server.run(statements, self.database)

    def session(self) -> AbstractContextManager[Callable[[str], None]]:
        return self.server.session(self.database)

    def wait_for(self, condition: str) -> None:
        self.server.wait_for(condition, self.database)

    def take(self, *plain: str, **configured: dict[str, Any]) -> None:
        """Writes the project, with these tables of the schema public and their configurations."""
        tables = {name: {} for name in plain} | configured
        self.definition["objects"] = [
            {"table": {"source_schema": "public", "source_table": name, "table_configuration": how}}
            for name, how in tables.items()
        ]
        self.save()

    def save(self) -> None:
        spec = {"connections": {"db": self.connection}, "ingestion_definition": self.definition}
        text = json.dumps({"name": "copy"} | spec, indent=1, ensure_ascii=False)
        self.project.write({"weir.yml": text})

    def weir(self, *args: str, status: int = 0) -> str:
        done = self.project.weir(*args, status=status)
        return done.stdout + done.stderr

    def run(self, *args: str, status: int = 0) -> Update:
        """An update, with no retries."""
        with (self.server.folder / "log").open(errors="replace") as log:
            log.seek(0, 2)
            text = self.weir("run", "--development", *args, status=status)
            return Update(text, re.findall(r"statement: (COPY \(SELECT .*)", log.read()))

    def rows(self, table: str, columns: str) -> list[tuple[Any, ...]]:
        """The copy's current rows, in order."""
        rows = self.project.read_with_deltalake(table)
        names = columns.split(", ")
        live = (row for row in rows if row.get("__END_AT") is None)
        return sorted((tuple(row[name] for name in names) for row in live), key=_nulls_first)

    def history(self, table: str, columns: str) -> list[tuple[Any, ...]]:
        """Each version by its first column and then by time, and whether it is the current one."""
        names = columns.split(", ")
        rows = self.project.read_with_deltalake(table)
        rows.sort(key=lambda row: (row[names[0]], row["__START_AT"]))
        return [(*(row[name] for name in names), row["__END_AT"] is None) for row in rows]

    def assert_equal(self, table: str, source: str = "") -> None:
        """For columns whose values JSON has. Those that the source has lost do not count."""
        expected: list[Row] = self.server.rows(f"SELECT * FROM {source or table}", self.database)
        assert expected, "an empty table proves little"
        wanted = sorted((tuple(row.values()) for row in expected), key=_nulls_first)
        assert self.rows(table, ", ".join(expected[0])) == wanted

    def slot(self) -> str:
        return self.sql(
            "SELECT slot_name FROM pg_replication_slots"
            " WHERE database = current_database() AND NOT temporary"
        )

    def await_idle(self) -> None:
        """Waits until the server has noticed that weir is gone."""
        self.wait_for("count(*) = 0 FROM pg_stat_activity WHERE application_name = 'weir'")


def _nulls_first(row: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [(value is not None, value) for value in row]


@contextmanager
def copying(server: Server, project: Project, options: str = "") -> Iterator[Copy]:
    name = f"db_{uuid.uuid4().hex[:8]}"
    server.run(f"CREATE DATABASE {name} {options}; ALTER DATABASE {name} SET log_statement = 'all'")
    yield Copy(server, project, name)
    if server.process:
        server.wait_for(
            f"bool_or(active) IS NOT TRUE FROM pg_replication_slots WHERE database = '{name}'"
        )
        server.run(f"DROP DATABASE {name} WITH (FORCE)")
