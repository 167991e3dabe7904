"""The system views and functions, which show a user only what that user may see."""

from dataclasses import dataclass

from .database import ZONE_MINUTES, Table
from .syntax import Parser
from .values import (
    BIGINT,
    BIT,
    CODE_PAGES,
    COLLATION,
    DATETIME,
    GUID,
    INT,
    LSN,
    NAME,
    TINYINT,
    TYPE_IDS,
    VARIANT,
    SqlError,
    Type,
    fit_moment,
    unknown,
)  # fmt: skip

LETTERS = Type("char", 2)


@dataclass
class Relation:
    columns: dict[str, Type]
    rows: list[tuple]


def lsn_bytes(lsn: int | None) -> bytes | None:
    return None if lsn is None else lsn.to_bytes(10)


def stamp(time: int | None) -> tuple[int, int] | None:
    return None if time is None else fit_moment((time, 0), DATETIME)


def schema_id(session, name: str) -> int | None:
    names = [each.lower() for each in session.database.schemas]
    return names.index(name.lower()) + 1 if name.lower() in names else None


def describe_column(table: Table, column) -> tuple:
    of = column.type
    length = of.size * 2 if of.name in ("nchar", "nvarchar") and of.size > 0 else of.size
    system = 240 if of.name == "hierarchyid" else TYPE_IDS[of.name]
    return (
        *(table.id, column.id, column.name, TYPE_IDS[of.name], system, length, of.size % 256),
        *(of.scale, of.collation, int(column.is_nullable), int(column.formula is not None)),
        *(None, int(column.is_masked)),
    )


def system_view(session, name: str) -> Relation | None:
    db = session.database
    seen = [table for table in db.tables if session.sees(table)]
    stored = [table for table in seen if not table.view]
    indexes = [(t, number, index) for t in seen for number, index in enumerate(t.indexes, 1)]

    def view(rows, /, **columns: Type) -> Relation:
        return Relation(columns, list(rows))

    match name:
        case "sys.databases":
            return view(
                [(db.id, db.name, int(db.allows_snapshots), int(db.has_cdc), COLLATION)],
                database_id=INT, name=NAME, snapshot_isolation_state=TINYINT, is_cdc_enabled=BIT,
                collation_name=NAME,
            )  # fmt: skip
        case "sys.database_recovery_status" if db.fork:
            return view([(db.id, db.fork)], database_id=INT, recovery_fork_guid=GUID)
        case "sys.change_tracking_databases":
            return view(
                [(db.id, 1, *db.retention)] if db.retention else [],
                database_id=INT, is_auto_cleanup_on=TINYINT, retention_period=INT,
                retention_period_units=TINYINT,
            )  # fmt: skip
        case "sys.change_tracking_tables":
            tracked = ((t.id, t.tracking.begin) for t in seen if t.tracking)
            return view(tracked, object_id=INT, begin_version=BIGINT)
        case "sys.objects":
            return view(
                (
                    (t.id, schema_id(session, t.schema), t.name, stamp(t.created), "UV"[bool(t.view)] + " ")
                    for t in seen
                ),
                object_id=INT, schema_id=INT, name=NAME, create_date=DATETIME, type=LETTERS,
            )  # fmt: skip
        case "sys.tables":
            return view(
                ((t.id, schema_id(session, t.schema), t.name, int(bool(t.instances)), 0, 0) for t in stored),
                object_id=INT, schema_id=INT, name=NAME, is_tracked_by_cdc=BIT, is_ms_shipped=BIT,
                is_external=BIT,
            )  # fmt: skip
        case "sys.partitions":
            return view(
                (
                    (t.id, int(bool(t.indexes)), number + 1, 0 if number else len(t.rows))
                    for t in stored
                    for number in range(t.partitions)
                ),
                object_id=INT, index_id=INT, partition_number=INT, rows=BIGINT,
            )  # fmt: skip
        case "sys.columns":
            return view(
                (describe_column(t, column) for t in seen for column in t.columns),
                object_id=INT, column_id=INT, name=NAME, user_type_id=INT, system_type_id=TINYINT,
                max_length=Type("smallint"), precision=TINYINT, scale=TINYINT, collation_name=NAME,
                is_nullable=BIT, is_computed=BIT, encryption_type=INT, is_masked=BIT,
            )  # fmt: skip
        case "sys.indexes":
            return view(
                ((t.id, number, int(index.is_primary), 1, 0, 0, 0) for t, number, index in indexes),
                object_id=INT, index_id=INT, is_primary_key=BIT, is_unique=BIT, has_filter=BIT,
                is_disabled=BIT, is_hypothetical=BIT,
            )  # fmt: skip
        case "sys.index_columns":
            return view(
                (
                    (t.id, number, column, ordinal, int(descends))
                    for t, number, index in indexes
                    for ordinal, (column, descends) in enumerate(index.parts, 1)
                ),
                object_id=INT, index_id=INT, column_id=INT, key_ordinal=TINYINT,
                is_descending_key=BIT,
            )  # fmt: skip
        case "msdb.dbo.cdc_jobs":
            if session.login != "sa" and not session.may("SELECT", "msdb"):
                raise denied("cdc_jobs")
            jobs = [(db.id, "cleanup", db.cdc_retention)] if db.has_cdc else []
            return view(jobs, database_id=INT, job_type=NAME, retention=BIGINT)
    relation = cdc_table(db, name.removeprefix("cdc.")) if name.startswith("cdc.") else None
    if relation and not session.may("SELECT", "cdc"):
        raise denied(name)
    return relation


def denied(name: str) -> SqlError:
    return SqlError(229, f"The SELECT permission was denied on the object '{name}'.")


def cdc_table(db, name: str) -> Relation | None:
    instances = [(table, each) for table in db.tables for each in table.instances]
    if not db.has_cdc:
        return None
    if name == "change_tables":
        return Relation(
            {"object_id": INT, "source_object_id": INT, "capture_instance": NAME}
            | {"start_lsn": LSN, "create_date": DATETIME, "partition_switch": BIT},
            [(i.id, t.id, i.name, lsn_bytes(i.start), stamp(i.created), 1) for t, i in instances],
        )
    if name == "captured_columns":
        return Relation(
            {"object_id": INT, "column_id": INT, "column_name": NAME},
            [(i.id, column.id, column.name) for _, i in instances for column in i.columns],
        )
    if name == "lsn_time_mapping":
        times = [(lsn_bytes(lsn), stamp(time)) for lsn, time in db.commit_times.items()]
        return Relation({"start_lsn": LSN, "tran_end_time": DATETIME}, times)
    for _, instance in instances:
        if name == instance.name.lower() + "_ct":
            return Relation(
                {"__$start_lsn": LSN, "__$command_id": INT, "__$seqval": LSN, "__$operation": INT}
                | {column.name.lower(): column.type for column in instance.columns},
                [
                    (
                        *(lsn_bytes(lsn), command, lsn_bytes(place), operation),
                        *(row.get(column.id) for column in instance.columns),
                    )
                    for lsn, command, place, operation, row in instance.changes
                ],
            )
    return None


def tracked_changes(session, table: Table, since: int) -> Relation:
    """CHANGETABLE: the net change of each key. A version that is too old is no error."""
    if not table.tracking:
        raise SqlError(22105, f"Change tracking is not enabled on table '{table.name}'.")
    if not session.may("VIEW CHANGE TRACKING", table):
        raise SqlError(229, f"The VIEW CHANGE TRACKING permission was denied on '{table.name}'.")
    key = table.primary_key()
    columns = [next(c for c in table.columns if c.id == id) for id, _ in key.parts]
    net: dict[tuple, tuple] = {}
    for version, operation, row in table.tracking.changes:
        if since < version <= session.version():
            first = net.get(table.key(key, row), (operation,))[0]
            last = "D" if operation == "D" else "I" if first == "I" else "U"
            net[table.key(key, row)] = (first, last, version, *(row[each.id] for each in columns))
    return Relation(
        {"sys_change_operation": Type("nchar", 1), "sys_change_version": BIGINT}
        | {column.name.lower(): column.type for column in columns},
        [change[1:] for change in net.values()],
    )


def system_function(session, name: str):
    """Its result's type, and what computes it."""
    db = session.database

    def visible(text: str) -> Table | None:
        table = db.find(Parser(text).name())
        return table if table and session.sees(table) else None

    def has_permission(on, kind, permission, _column=None, _kind=None):
        if permission not in ("SELECT", "VIEW CHANGE TRACKING", "UNMASK"):
            return None
        if kind == "DATABASE":
            return int(session.may(permission, None))
        # As before SQL Server 2022.
        return None if permission == "UNMASK" else int(session.may(permission, visible(on)))

    def least_version(id):
        table = next((t for t in db.tables if t.id == id and session.sees(t)), None)
        return table.tracking.least if table and table.tracking else None

    def code_page(collation, wanted):
        return (INT, CODE_PAGES[collation]) if collation and wanted == "CodePage" else None

    def commit_time(lsn):
        return stamp(db.commit_times.get(int.from_bytes(lsn or b"")))

    type_names = {id: each for each, id in TYPE_IDS.items()}
    precise = Type("datetime2", scale=7)
    functions = {
        "db_id": (INT, lambda: db.id),
        "db_name": (NAME, lambda: db.name),
        "user_name": (NAME, lambda: "dbo" if session.login == "sa" else session.login),
        "serverproperty": (VARIANT, {"ProductVersion": (NAME, "15.0.4420.2")}.get),
        "collationproperty": (VARIANT, code_page),
        "sql_variant_property": (
            VARIANT,
            lambda value, wanted: (NAME, value[0].name) if value and wanted == "BaseType" else None,
        ),
        "schema_id": (INT, lambda schema: schema_id(session, schema)),
        "schema_name": (NAME, lambda id: db.schemas[id - 1]),
        "type_name": (NAME, type_names.get),
        "object_id": (INT, lambda text: getattr(visible(text), "id", None)),
        "has_perms_by_name": (INT, has_permission),
        "getdate": (DATETIME, lambda: stamp(db.now())),
        "sysdatetime": (precise, lambda: (db.now(), 0)),
        "sysutcdatetime": (precise, lambda: (db.utc_now(), 0)),
        "sysdatetimeoffset": (Type("datetimeoffset", scale=7), lambda: (db.now(), ZONE_MINUTES)),
        "min_active_rowversion": (
            Type("binary", 8),
            lambda: min(db.open_versions, default=db.row_version + 1).to_bytes(8),
        ),
        "change_tracking_current_version": (BIGINT, lambda: db.retention and session.version()),
        "change_tracking_min_valid_version": (BIGINT, least_version),
        "sys.fn_cdc_get_max_lsn": (LSN, lambda: lsn_bytes(max(db.commit_times, default=None))),
        "sys.fn_cdc_map_lsn_to_time": (DATETIME, commit_time),
    }
    if name not in functions:
        raise unknown(f"the function {name}")
    return functions[name]
