"""Runs a batch. Only `sa` may change anything, so a connector that writes would fail."""

from collections.abc import Iterator
from dataclasses import replace

from .catalog import Relation
from .database import Column, Database, Index, Instance, Table, Tracking, Write
from .queries import Binder, bind_query, table_rows, table_scope
from .session import Session
from .syntax import Parser
from .values import COLLATION, TEXTS, SqlError, Type, convert, unknown

STATEMENTS = """SELECT, SET, BEGIN TRANSACTION, COMMIT TRANSACTION, USE, INSERT INTO, UPDATE,
    DELETE FROM, TRUNCATE TABLE, CREATE TABLE, CREATE VIEW, CREATE SCHEMA, CREATE DATABASE,
    CREATE LOGIN, CREATE USER, ALTER TABLE, ALTER DATABASE, DROP TABLE, DROP DATABASE, DROP LOGIN,
    GRANT, REVOKE, EXEC""".split(",")  # noqa: SIM905
HARMLESS = 5  # How many of them anyone may run.


class Batch(Parser):
    def __init__(self, session: Session, text: str) -> None:
        super().__init__(text)
        self.session, self.server = session, session.server

    @property
    def db(self) -> Database:
        return self.session.database

    def run(self) -> Iterator[Relation]:
        while self.kind != "end":
            statement = self.need(*STATEMENTS)
            if self.session.login != "sa" and statement not in STATEMENTS[:HARMLESS]:
                raise SqlError(262, f"{statement.strip()} permission denied.")
            result = getattr(self, "run_" + statement.strip().lower().replace(" ", "_"))()
            if self.kind != "end":
                self.need(";")
            if result:
                yield result

    def table(self) -> Table:
        name = self.name()
        if table := self.db.find(name):
            return table
        raise SqlError(208, f"Invalid object name '{'.'.join(name)}'.")

    def constant(self):
        return Binder(self.session, {}).value(self.expression())[1]({})

    def run_select(self) -> Relation:
        types, run = bind_query(self.session, self.select(), {})
        return Relation({str(place): of for place, of in enumerate(types)}, run({}))

    def run_set(self) -> None:
        if self.take("TEXTSIZE"):
            self.session.text_size = int(self.next())
        elif self.take("TRANSACTION ISOLATION LEVEL"):
            self.session.uses_snapshots = self.need("SNAPSHOT", "READ COMMITTED") == "SNAPSHOT"
        else:
            self.need("DEADLOCK_PRIORITY LOW")

    def run_begin_transaction(self) -> None:
        self.session.writes = []

    def run_commit_transaction(self) -> None:
        if self.session.writes is None:
            raise SqlError(3902, "The COMMIT TRANSACTION request has no BEGIN TRANSACTION.")
        self.session.end(commits=True)

    def run_use(self) -> None:
        self.session.database = self.server.databases[self.identifier().lower()]

    def stored(self, table: Table, row: dict) -> dict:
        for column in table.columns:
            if column.type.name == "timestamp":
                row[column.id] = self.session.new_row_version()
            elif row.get(column.id) is None and not column.is_nullable:
                raise SqlError(515, f"Cannot insert the value NULL into column '{column.name}'.")
        return row

    def assigned(self, table: Table, column: Column):
        of, get = Binder(self.session, table_scope(table)).value(self.expression())
        return lambda row: convert(get(table_rows(table, row)), of, column.type)

    def run_insert_into(self) -> None:
        table = self.table()
        columns = [c for c in table.columns if not c.formula and c.type.name != "timestamp"]
        if not self.take("VALUES"):
            columns = [table.column(name) for name in self.bracketed(self.identifier)]
            self.need("VALUES")

        def row() -> dict:
            left = iter(columns)
            values = self.bracketed(lambda: self.assigned(table, next(left))({}))
            return self.stored(table, {c.id: v for c, v in zip(columns, values, strict=True)})

        self.session.write(Write(table, [(self.db.new_id(), None, r) for r in self.several(row)]))

    def chosen(self, table: Table) -> list[tuple[int, dict]]:
        node = self.condition() if self.take("WHERE") else None
        where = Binder(self.session, table_scope(table)).condition(node)
        return [(n, r) for n, r in self.session.rows(table).items() if where(table_rows(table, r))]

    def run_update(self) -> None:
        table = self.table()
        self.need("SET")

        def assignment():
            column = table.column(self.identifier())
            self.need("=")
            return column.id, self.assigned(table, column)

        sets = self.several(assignment)
        rows = [
            (number, old, self.stored(table, old | {id: get(old) for id, get in sets}))
            for number, old in self.chosen(table)
        ]
        self.session.write(Write(table, rows))

    def run_delete_from(self) -> None:
        table = self.table()
        self.session.write(Write(table, [(n, old, None) for n, old in self.chosen(table)]))

    def run_truncate_table(self) -> None:
        table = self.table()
        if table.instances:
            raise SqlError(4711, "Cannot truncate a table that is enabled for Change Data Capture.")
        table.rows.clear()
        table.tracking = table.tracking and Tracking(self.db.version, self.db.version)

    def new_table(self) -> Table:
        schema, name = ["dbo", *self.name()][-2:]
        if schema not in self.db.schemas or self.db.find([schema, name]):
            raise SqlError(2714, f"Cannot create '{name}'.")
        self.db.tables.append(Table(self.db.new_id(), schema, name, self.db.now()))
        return self.db.tables[-1]

    def run_create_table(self) -> None:
        table = self.new_table()
        self.bracketed(lambda: self.add_part(table))

    def column_type(self) -> Type:
        of = self.type()
        collation = self.next() if self.take("COLLATE") else COLLATION
        return replace(of, collation=collation) if of.name in TEXTS else of

    def add_index(self, table: Table, column: Column | None = None) -> bool:
        is_primary = self.take("PRIMARY KEY")
        if not is_primary and not self.take("UNIQUE"):
            return False
        parts = [(column, False)]
        if column is None:
            parts = self.bracketed(lambda: (table.column(self.identifier()), self.take("DESC")))
        for each, _ in parts:
            each.is_nullable &= not is_primary
        table.indexes.append(Index([(each.id, descends) for each, descends in parts], is_primary))
        return True

    def add_part(self, table: Table) -> None:
        if self.add_index(table):
            return
        table.last_column += 1
        name = self.identifier()
        if self.take("AS"):
            formula = self.expression()
            of = Binder(self.session, table_scope(table)).value(formula)[0]
            table.columns.append(Column(table.last_column, name, of, formula=formula))
            return
        column = Column(table.last_column, name, self.column_type())
        table.columns.append(column)
        column.is_masked = self.take("MASKED WITH ( FUNCTION = 'DEFAULT()' )")
        column.is_nullable = not self.take("NOT NULL") and column.type.name != "timestamp"
        self.add_index(table, column)
        if self.take("DEFAULT") and not column.is_nullable:
            default = self.assigned(table, column)({})
            table.rows = {n: row | {column.id: default} for n, row in table.rows.items()}

    def run_create_view(self) -> None:
        table = self.new_table()
        self.need("AS SELECT")
        table.view = self.select()
        types, _ = bind_query(self.session, table.view, {})
        for id, (item, of) in enumerate(zip(table.view.items, types, strict=True), 1):
            table.columns.append(Column(id, item[1][-1], of))

    def run_alter_table(self) -> None:
        table = self.table()
        if self.take("ADD"):
            self.add_part(table)
        elif self.take("DROP COLUMN"):
            column = table.column(self.identifier())
            table.columns.remove(column)
            table.rows = {n: row | {column.id: None} for n, row in table.rows.items()}
        elif self.take("ALTER COLUMN"):
            self.alter_column(table, table.column(self.identifier()), self.column_type())
        elif self.need("ENABLE CHANGE_TRACKING", "DISABLE CHANGE_TRACKING").startswith("DISABLE"):
            table.tracking = None
        elif not self.db.retention:
            raise SqlError(1718, "Change tracking must be enabled on the database first.")
        elif not table.primary_key():
            raise SqlError(4997, "Change tracking requires a primary key on the table.")
        else:
            table.tracking = Tracking(self.db.version, self.db.version)

    def alter_column(self, table: Table, column: Column, to: Type) -> None:
        """No change is noted, but the change tables take the new type too."""

        def converted(row: dict) -> dict:
            return row | {column.id: convert(row.get(column.id), column.type, to)}

        table.rows = {number: converted(row) for number, row in table.rows.items()}
        for instance in table.instances:
            instance.changes = [(*each[:-1], converted(each[-1])) for each in instance.changes]
        column.type, column.is_nullable = to, not self.take("NOT NULL")

    def run_drop_table(self) -> None:
        self.db.tables.remove(self.table())

    def run_create_schema(self) -> None:
        self.db.schemas.append(self.identifier())

    def run_create_database(self) -> None:
        name = self.identifier()
        self.server.databases[name.lower()] = Database(len(self.server.databases) + 1, name)

    def run_drop_database(self) -> None:
        del self.server.databases[self.identifier().lower()]

    def run_alter_database(self) -> None:
        db = self.server.databases[self.identifier().lower()]
        self.need("SET")
        if self.take("ALLOW_SNAPSHOT_ISOLATION"):
            db.allows_snapshots = self.need("ON", "OFF") == "ON"
            return
        if self.take("SINGLE_USER WITH ROLLBACK IMMEDIATE"):
            return
        self.need("CHANGE_TRACKING")
        if self.take("= ON") == bool(db.retention):
            raise SqlError(5088 if db.retention else 5089, "Change tracking is already so.")
        self.need("( CHANGE_RETENTION =")
        units = ["MINUTES", "HOURS", "DAYS"]
        db.retention = int(self.next()), units.index(self.need(*units)) + 1
        self.need(")", ", AUTO_CLEANUP = ON )")

    def run_create_login(self) -> None:
        name = self.identifier()
        self.need("WITH PASSWORD =")
        self.server.logins[name] = self.constant()

    def run_drop_login(self) -> None:
        del self.server.logins[self.identifier()]

    def run_create_user(self) -> None:
        self.identifier()
        self.need("FOR LOGIN")
        self.db.users.add(self.identifier())

    def permission(self, word: str) -> tuple[str, str, object]:
        permission, on = self.need("SELECT", "VIEW CHANGE TRACKING", "UNMASK"), None
        if self.take("ON SCHEMA ::"):
            on = self.identifier().lower()
            if on not in map(str.lower, self.db.schemas):
                raise SqlError(15151, f"Cannot find the schema '{on}'.")
        elif self.take("ON"):
            on = self.table().id
        self.need(word)
        if (user := self.identifier()) not in self.db.users:
            raise SqlError(15151, f"Cannot find the user '{user}'.")
        return user, permission, on

    def run_grant(self) -> None:
        self.db.grants.add(self.permission("TO"))

    def run_revoke(self) -> None:
        self.db.grants.remove(self.permission("FROM"))

    def run_exec(self) -> None:
        def argument() -> tuple[str, object]:
            name = self.next()
            self.need("=")
            return name.removeprefix("@"), self.constant()

        name = self.name()[-1]
        arguments = dict(self.several(argument)) if self.kind == "variable" else {}
        if not name.startswith("sp_") or not hasattr(self, name):
            raise unknown(f"the procedure {name}")
        if name.startswith("sp_cdc") and self.db.has_cdc == (name == "sp_cdc_enable_db"):
            raise SqlError(22901, "The database is not enabled for CDC, or already is.")
        getattr(self, name)(**arguments)

    def sp_rename(self, objname: str, newname: str, objtype: str) -> None:
        *name, old = Parser(objname).name()
        table = self.db.find(name)
        column = table.column(old)
        if objtype != "COLUMN" or any(column in each.columns for each in table.instances):
            raise SqlError(4928, f"Cannot alter column '{old}' because it is 'REPLICATED'.")
        column.name = newname

    def sp_cdc_enable_db(self) -> None:
        self.db.has_cdc = True
        self.db.schemas.append("cdc")

    def sp_cdc_enable_table(self, source_schema, source_name, role_name, **given) -> None:
        db, table = self.db, self.db.find([source_schema, source_name])
        name = given.pop("capture_instance", f"{table.schema}_{table.name}")
        columns = list(table.columns)
        if listed := given.pop("captured_column_list", None):
            columns = [table.column(each.strip()) for each in listed.split(",")]
        taken = [each.name for other in db.tables for each in other.instances]
        if len(table.instances) == 2 or name in taken or len(name) > 100 or role_name or given:
            raise SqlError(22962, f"Could not create the capture instance '{name}'.")
        table.instances.append(Instance(db.new_id(), name, db.lsn + 1, db.now(), columns))
        db.commit([])

    def sp_cdc_disable_table(self, source_schema, source_name, capture_instance) -> None:
        table = self.db.find([source_schema, source_name])
        [instance] = [each for each in table.instances if each.name == capture_instance]
        table.instances.remove(instance)

    def sp_cdc_stop_job(self, job_type: str) -> None:
        self.db.is_capturing &= job_type != "capture"

    def sp_cdc_start_job(self, job_type: str) -> None:
        self.db.is_capturing |= job_type == "capture"
        self.db.commit([])

    def sp_cdc_change_job(self, job_type: str, retention: int) -> None:
        if job_type != "cleanup":
            raise SqlError(22995, "A retention is only for the cleanup job.")
        self.db.cdc_retention = retention
