"""A database's state: tables, and what Change Tracking and CDC keep of each commit."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from .syntax import Select
from .values import MINUTE, SqlError, Type, sort_key, ticks

# The server's clock is this far east of UTC, so that mistaking one for the other shows.
ZONE_MINUTES = -300

Row = dict[int, object]  # By the ids of columns.


@dataclass
class Column:
    id: int
    name: str
    type: Type
    is_nullable: bool = True
    formula: tuple | None = None
    is_masked: bool = False


@dataclass
class Index:
    parts: list[tuple[int, bool]]  # A column's id, and whether it descends.
    is_primary: bool


@dataclass
class Tracking:
    begin: int
    least: int
    changes: list[tuple[int, str, Row]] = field(default_factory=list)


@dataclass
class Instance:
    id: int
    name: str
    start: int
    created: int
    columns: list[Column]
    # The commit's LSN, __$command_id, __$seqval, __$operation and the values.
    changes: list[tuple[int, int, int, int, Row]] = field(default_factory=list)


@dataclass(eq=False)
class Table:
    id: int
    schema: str
    name: str
    created: int
    columns: list[Column] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    rows: dict[int, Row] = field(default_factory=dict)
    last_column: int = 0
    partitions: int = 1
    view: Select | None = None
    tracking: Tracking | None = None
    instances: list[Instance] = field(default_factory=list)

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name.lower() == name.lower():
                return column
        raise SqlError(207, f"Invalid column name '{name}'.")

    def primary_key(self) -> Index | None:
        return next((index for index in self.indexes if index.is_primary), None)

    def key(self, index: Index, row: Row) -> tuple:
        types = {column.id: column.type for column in self.columns}
        return tuple(sort_key(row.get(id), types[id]) for id, _ in index.parts)


@dataclass
class Write:
    """What one statement did: each row's number, and its values before and after."""

    table: Table
    rows: list[tuple[int, Row | None, Row | None]]


class Database:
    def __init__(self, id: int, name: str) -> None:
        self.id, self.name = id, name
        self.fork = uuid.uuid4()
        self.schemas = ["dbo"]
        self.tables: list[Table] = []
        self.users = {"sa"}
        self.grants: set[tuple[str, str, object]] = set()  # To whom, what, and on what.
        self.allows_snapshots = False
        self.hours_ahead = 0
        self.last_id = 1000
        self.row_version = 2000
        self.open_versions: set[int] = set()

        self.retention: tuple[int, int] | None = None  # Of Change Tracking: a number and its unit.
        self.version = 0

        self.has_cdc = False
        self.cdc_retention = 4320
        self.is_capturing = True
        self.is_busy = True  # Others commit all the time, so the job is seen to move.
        self.lsn = 0x2A_0000_01F0_00FD
        self.log: list[tuple[int, int, list[Write]]] = []  # Commits that the job has yet to read.
        self.commit_times: dict[int, int] = {}

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def utc_now(self) -> int:
        return ticks(datetime.now(UTC) + timedelta(hours=self.hours_ahead))

    def now(self) -> int:
        return self.utc_now() + ZONE_MINUTES * MINUTE

    def find(self, name: list[str]) -> Table | None:
        wanted = [part.lower() for part in ["dbo", *name][-2:]]
        return next((t for t in self.tables if [t.schema.lower(), t.name.lower()] == wanted), None)

    def commit(self, writes: list[Write]) -> None:
        if any(write.table.tracking and write.rows for write in writes):
            self.version += 1
        for write in writes:
            apply(write, write.table.rows)
            if write.table.tracking:
                self.track(write)
        self.lsn += 1
        if self.has_cdc:
            self.log.append((self.lsn, self.now(), writes))
            self.capture()

    def track(self, write: Write) -> None:
        table, key = write.table, write.table.primary_key()
        before = {table.key(key, old): old for _, old, _ in write.rows if old}
        after = {table.key(key, new): new for _, _, new in write.rows if new}
        for each, row in (after | before).items():
            operation = "I" if each not in before else "U" if each in after else "D"
            table.tracking.changes.append((self.version, operation, row))

    def capture(self) -> None:
        """Lets the capture job read the log, if it runs."""
        while self.is_capturing and self.log:
            lsn, time, writes = self.log.pop(0)
            self.commit_times[lsn] = time
            changes = [(write.table, *each) for write in writes for each in logged(write)]
            for command, (table, place, images) in enumerate(changes, 1):
                for instance in table.instances:
                    if instance.start <= lsn:
                        instance.changes += [
                            (lsn, command, place, operation, captured(instance, operation, images))
                            for operation in images
                        ]

    def clean_up(self) -> None:
        """Forgets all changes so far, as the two cleanups do once the retention has passed."""
        self.commit([])
        for table in self.tables:
            if table.tracking:
                table.tracking.least, table.tracking.changes = self.version, []
            for instance in table.instances:
                instance.start, instance.changes = max(self.commit_times), []


def apply(write: Write, rows: dict[int, Row]) -> None:
    for number, _, new in write.rows:
        if new is None:
            del rows[number]
        else:
            rows[number] = new


def logged(write: Write) -> list[tuple[int, dict[int, Row]]]:
    """Each command's __$seqval and its images, by __$operation. A statement that changes a unique
    key deletes all its rows before it inserts them again, and __$seqval does not show that order."""
    table = write.table
    is_deferred = any(
        old and new and table.key(index, old) != table.key(index, new)
        for _, old, new in write.rows
        for index in table.indexes
    )
    deletes, others = [], []
    for place, (_, old, new) in enumerate(write.rows):
        if old and new and not is_deferred:
            others.append((place, {3: old, 4: new}))
            continue
        deletes += [(place, {1: old})] if old else []
        others += [(place, {2: new})] if new else []
    return deletes + others


def captured(instance: Instance, operation: int, images: dict[int, Row]) -> Row:
    def is_kept(column: Column) -> bool:
        if column.type.name in ("text", "ntext", "image"):
            return operation in (2, 4)
        if column.type.size < 0 and operation == 3:
            return images[3].get(column.id) != images[4].get(column.id)
        return column.formula is None

    return {each.id: images[operation].get(each.id) for each in instance.columns if is_kept(each)}
