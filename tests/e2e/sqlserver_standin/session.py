"""One connection's login, settings and transaction."""

from .database import Database, Row, Table, Write, apply
from .values import SqlError, Type


class Session:
    def __init__(self, server, login: str, database: Database) -> None:
        self.server, self.login, self.database = server, login, database
        self.variables: dict[str, tuple[Type, object]] = {}
        self.text_size = 4096
        self.uses_snapshots = False
        self.writes: list[Write] | None = None  # Of an open transaction.
        self.row_versions: set[int] = set()
        self.snapshot: tuple[int, dict[Table, dict[int, Row]]] | None = None

    def as_owner(self) -> "Session":
        return Session(self.server, "sa", self.database)

    def may(self, permission: str, on: Table | str | None) -> bool:
        """`on` is a table, a schema, or None for the whole database."""
        places = (on.id, on.schema.lower(), None) if isinstance(on, Table) else (on, None)
        grants = self.database.grants
        return self.login == "sa" or any(
            (self.login, permission, each) in grants for each in places
        )

    def sees(self, table: Table) -> bool:
        return self.may("SELECT", table) or self.may("VIEW CHANGE TRACKING", table)

    def start_reading(self) -> None:
        db = self.database
        if self.uses_snapshots and not db.allows_snapshots:
            raise SqlError(3952, f"Snapshot isolation is not allowed in database '{db.name}'.")
        if self.uses_snapshots and self.writes is not None and self.snapshot is None:
            self.snapshot = db.version, {table: dict(table.rows) for table in db.tables}

    def version(self) -> int:
        self.start_reading()
        return self.snapshot[0] if self.snapshot else self.database.version

    def rows(self, table: Table) -> dict[int, Row]:
        self.start_reading()
        if self.snapshot and table not in self.snapshot[1]:
            raise SqlError(
                3961, "Snapshot isolation transaction failed because of a DDL statement."
            )
        rows = dict(self.snapshot[1][table] if self.snapshot else table.rows)
        for write in self.writes or []:
            if write.table is table:
                apply(write, rows)
        return rows

    def new_row_version(self) -> bytes:
        self.database.row_version += 1
        self.row_versions.add(self.database.row_version)
        self.database.open_versions.add(self.database.row_version)
        return self.database.row_version.to_bytes(8)

    def write(self, write: Write) -> None:
        is_alone = self.writes is None
        self.writes = [*(self.writes or []), write]
        rows = self.rows(write.table).values()
        for index in write.table.indexes:
            if len({write.table.key(index, row) for row in rows}) < len(rows):
                self.end(commits=False)
                raise SqlError(2627, f"Cannot insert duplicate key in '{write.table.name}'.")
        if is_alone:
            self.end(commits=True)

    def end(self, commits: bool) -> None:
        if commits and self.writes:
            self.database.commit(self.writes)
        self.database.open_versions -= self.row_versions
        self.writes, self.snapshot, self.row_versions = None, None, set()
