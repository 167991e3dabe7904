"""A new SQL Server database for one test, and a pipeline that copies from it.

It is in the stand-in, unless WEIR_SQLSERVER_HOST names a real server; see docs/sqlserver.md.
"""

import ctypes
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import yaml

from harness import ROOT, Project
from sqlserver_standin.server import SA_PASSWORD, StandIn

REAL_HOST = os.environ.get("WEIR_SQLSERVER_HOST")
PASSWORD = "pw;Encryption=off}{'é☃ 7Q"
DRIVER = ROOT / ".deps/build/lib/libtdsodbc.so"


def make_certificate(path: Path, name: str, authority: Path | None = None, days: int = 2) -> Path:
    """A PEM file with its key. `name` is as in subjectAltName. Without an authority it is one."""
    openssl = ROOT / ".deps/build/bin/openssl"
    command = [openssl, "req", "-x509", "-noenc", "-newkey", "ec", "-subj", f"/O={path.stem}"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "-"]
    command += ["-days", str(days)] if days > 0 else ["-not_before", "20200101000000Z"]
    command += [] if days > 0 else ["-not_after", "20200102000000Z"]
    if authority:
        command += ["-CA", authority, "-addext", f"subjectAltName={name}"]
        command += ["-addext", "basicConstraints=CA:FALSE"]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


@cache
def certificates(folder: Path) -> tuple[Path, Path]:
    """An authority's, and one that it signed for 127.0.0.1."""
    authority = make_certificate(folder / "an authority; é.pem", "")
    return authority, make_certificate(folder / "loopback.pem", "IP:127.0.0.1", authority)


class Client:
    """A connection of the test's own, straight through FreeTDS's ODBC driver."""

    def __init__(self, settings: dict[str, object]) -> None:
        self.odbc = ctypes.CDLL(str(DRIVER))
        self.environment = self.handle(1, None)
        self.odbc.SQLSetEnvAttr(self.environment, 200, ctypes.c_void_p(3), 0)
        self.connection = self.handle(2, self.environment)
        text = "".join(
            f"{key}={{{str(value).replace('}', '}}')}}};" for key, value in settings.items()
        )
        text += "TDS_Version=7.4;ClientCharset=UTF-8"
        result = self.odbc.SQLDriverConnect(
            self.connection, None, text.encode(), -3, None, 0, None, 0
        )
        self.succeeds(result, 2, self.connection)

    def handle(self, kind: int, parent: ctypes.c_void_p | None) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.odbc.SQLAllocHandle(kind, parent, ctypes.byref(handle))
        return handle

    def succeeds(self, result: int, kind: int, handle: ctypes.c_void_p) -> bool:
        """False if there is no more. Fails the test on an error."""
        result = ctypes.c_short(result).value
        if result < 0:
            message = ctypes.create_string_buffer(1000)
            self.odbc.SQLGetDiagRec(kind, handle, 1, None, None, message, len(message), None)
            raise AssertionError(message.value.decode(errors="replace"))
        return result != 100

    def run(self, statements: str) -> int:
        """Gives the number of rows that they select."""
        statement, rows, columns = self.handle(3, self.connection), 0, ctypes.c_short()
        try:
            self.succeeds(self.odbc.SQLExecDirect(statement, statements.encode(), -3), 3, statement)
            while True:
                self.odbc.SQLNumResultCols(statement, ctypes.byref(columns))
                while columns.value and self.succeeds(self.odbc.SQLFetch(statement), 3, statement):
                    rows += 1
                if not self.succeeds(self.odbc.SQLMoreResults(statement), 3, statement):
                    return rows
        finally:
            self.odbc.SQLFreeHandle(3, statement)

    def close(self) -> None:
        self.odbc.SQLDisconnect(self.connection)
        self.odbc.SQLFreeHandle(2, self.connection)
        self.odbc.SQLFreeHandle(1, self.environment)


class Source:
    """The database and weir's login have one name. The login starts with no permissions."""

    def __init__(self, project: Project, server: StandIn | None, authority: Path) -> None:
        self.project, self.server = project, server
        self.name = "weir_test_" + secrets.token_hex(4)
        self.connection: dict[str, object] = {"type": "sqlserver", "database": self.name}
        self.connection |= {"user": self.name, "password": "${file.password}"}
        if server:
            self.connection |= {"host": "127.0.0.1", "port": server.port, "ca_file": str(authority)}
            self.owner = {"UID": "sa", "PWD": SA_PASSWORD}
        else:
            given = {
                key[15:]: os.environ[key] for key in os.environ if key[:15] == "WEIR_SQLSERVER_"
            }
            self.connection |= {"host": REAL_HOST, "port": given.get("PORT", 1433)}
            self.connection |= yaml.safe_load(given.get("SETTINGS", "{}"))
            self.owner = {"UID": given.get("USER", "sa"), "PWD": given["PASSWORD"]}
        self.owner |= {"Server": self.connection["host"], "Port": self.connection["port"]}
        self.has_tracking = self.has_cdc = False
        self.marks = 0
        self.clients: list[Client] = []
        self.run = self.client("master").run
        quoted = PASSWORD.replace("'", "''")
        self.run(f"CREATE DATABASE {self.name}")
        self.run(f"CREATE LOGIN {self.name} WITH PASSWORD = N'{quoted}'")
        self.run(f"USE {self.name}")
        self.run(f"CREATE USER {self.name} FOR LOGIN {self.name}")
        self.run(f"ALTER DATABASE {self.name} SET ALLOW_SNAPSHOT_ISOLATION ON")
        project.write({"password": PASSWORD})

    def client(self, database: str = "") -> Client:
        """Another connection of the owner."""
        self.clients.append(Client(self.owner | {"Database": database or self.name}))
        return self.clients[-1]

    def close(self) -> None:
        for client in self.clients[1:]:
            client.close()
        if not self.server:
            self.run("USE master")
            self.run(f"ALTER DATABASE {self.name} SET SINGLE_USER WITH ROLLBACK IMMEDIATE")
            self.run(f"DROP DATABASE {self.name}; DROP LOGIN {self.name}")
        self.clients[0].close()

    @property
    def standin(self) -> StandIn:
        if not self.server:
            pytest.skip("only the stand-in can be made to do this")
        return self.server

    @property
    def state(self):
        """The stand-in's database."""
        return self.standin.databases[self.name]

    def create(self, table: str, columns: str, rows: str = "") -> None:
        """Makes a table that weir may read. If its name starts with `tracked` or `captured`, it
        gets Change Tracking or CDC."""
        self.run(f"CREATE TABLE {table} ({columns})")
        self.run(f"GRANT SELECT ON {table} TO {self.name}")
        if rows:
            self.run(f"INSERT INTO {table} VALUES {rows}")
        if table.startswith("tracked"):
            self.track(table)
        if table.startswith("captured"):
            self.capture(table)

    def track(self, table: str) -> None:
        if not self.has_tracking:
            self.run(
                f"ALTER DATABASE {self.name} SET CHANGE_TRACKING = ON (CHANGE_RETENTION = 2 DAYS)"
            )
            self.has_tracking = True
        self.run(f"ALTER TABLE {table} ENABLE CHANGE_TRACKING")
        self.run(f"GRANT VIEW CHANGE TRACKING ON {table} TO {self.name}")

    def capture(self, table: str, instance: str = "") -> None:
        if not self.has_cdc:
            self.run("EXEC sys.sp_cdc_enable_db")
            self.run(f"GRANT SELECT ON SCHEMA::cdc TO {self.name}")
            self.has_cdc = True
            self.run("CREATE TABLE marks (n int PRIMARY KEY)")
            self.capture("marks")
        named = f", @capture_instance = N'{instance}'" if instance else ""
        self.run(
            f"EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'{table}', "
            f"@role_name = NULL{named}"
        )

    def both(self, statements: str) -> None:
        """Runs them with {t} as `tracked`, and then as `captured`."""
        for table in ("tracked", "captured"):
            self.run(statements.replace("{t}", table))

    def settle(self) -> None:
        """Waits until the capture job has read all commits so far."""
        if not self.has_cdc or (self.server and not self.state.is_capturing):
            return
        self.marks += 1
        self.run(f"INSERT INTO marks VALUES ({self.marks})")
        deadline = time.monotonic() + 120
        while not self.run(f"SELECT n FROM cdc.dbo_marks_CT WHERE n = {self.marks}"):
            assert time.monotonic() < deadline, "the capture job is not running"
            time.sleep(0.5)

    def define(self, *tables: str | dict, connection: dict | None = None, **definition) -> None:
        """Writes weir.yml. A table is a name, or an entry of `objects`. None removes a setting."""
        settings = self.connection | (connection or {})
        objects = [table(each) if isinstance(each, str) else each for each in tables]
        ingestion = {"connection_name": "db", "connector_type": "CDC", "objects": objects}
        project = {
            "name": "ingest",
            "development": True,
            "connections": {"db": {k: v for k, v in settings.items() if v is not None}},
            "ingestion_definition": ingestion | definition,
        }
        self.project.write({"weir.yml": yaml.safe_dump(project)})

    def sync(self, *args: str, status: int = 0, **options) -> str:
        """Runs an update, and gives all that it printed."""
        self.settle()
        done = self.project.weir("run", *args, status=status, **options)
        return done.stdout + done.stderr

    def rows(self, table: str, *columns: str) -> list[tuple]:
        """Of weir's copy, in order."""
        rows = self.project.read_with_deltalake(table)
        found = [tuple(row[name] for name in columns or row) for row in rows]
        return sorted(found, key=lambda row: [(value is not None, value) for value in row])

    def history(self, table: str, *columns: str) -> list[tuple]:
        """Each version, oldest first for its first column, and whether it is the present one."""
        rows = self.project.read_with_deltalake(table)
        rows.sort(key=lambda row: (row[columns[0]], row["__START_AT"]))
        return [(*(row[name] for name in columns), row["__END_AT"] is None) for row in rows]


def table(name: str, options: dict | None = None, to: str = "", **configuration) -> dict:
    """An entry of `objects`. `options` are its sqlserver_options."""
    entry = {"source_schema": "dbo", "source_table": name, "table_configuration": configuration}
    entry |= {"connector_options": {"sqlserver_options": options}} if options else {}
    return {"table": entry | ({"destination_table": to} if to else {})}


@contextmanager
def opened(project: Project, server: StandIn | None, authority: Path) -> Iterator[Source]:
    try:
        source = Source(project, server, authority)
        try:
            yield source
        finally:
            source.close()
    finally:
        if server:
            server.close()
