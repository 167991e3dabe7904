"""Binds and runs queries. An expression becomes its type and a function of the rows in scope."""

import operator
from collections.abc import Callable
from dataclasses import replace

from . import catalog
from .catalog import Relation
from .database import Table
from .syntax import Select, Source
from .values import (
    CODE_PAGES,
    INT,
    MINUTE,
    NULL,
    TEXTS,
    SqlError,
    Type,
    common_type,
    convert,
    sort_key,
    unknown,
)  # fmt: skip

Scope = dict[str, dict[str, Type]]  # The columns of each alias.
Rows = dict[str, tuple | None]  # The row of each alias.
Bound = tuple[Type, Callable[[Rows], object]]

COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}
GROUP = "*"  # Under this alias are the rows that an aggregate takes.


def names_aggregate(node) -> bool:
    if not isinstance(node, tuple | list):
        return False
    return node[:2] in (("call", "max"), ("call", "sum")) or any(map(names_aggregate, node))


class Binder:
    def __init__(self, session, scope: Scope) -> None:
        self.session, self.scope = session, scope

    def condition(self, node: tuple | None) -> Callable[[Rows], bool]:
        """With no NOT, what is unknown may count as false."""
        match node:
            case None:
                return lambda rows: True
            case ("and" | "or" as word, parts):
                tests, joined = (
                    [self.condition(part) for part in parts],
                    all if word == "and" else any,
                )
                return tests[0] if len(tests) == 1 else lambda rows: joined(t(rows) for t in tests)
            case ("is null", value, wanted):
                get = self.value(value)[1]
                return lambda rows: (get(rows) is None) == wanted
        (a, left), (b, right) = self.value(node[1]), self.value(node[2])
        to, compare = common_type(a, b), COMPARISONS[node[0]]
        for each in (a, b):
            sort_key(None, each)

        def test(rows: Rows) -> bool:
            x = sort_key(convert(left(rows), a, to), to)
            y = sort_key(convert(right(rows), b, to), to)
            return bool(x and y) and compare(x, y)

        return test

    def value(self, node: tuple) -> Bound:
        match node:
            case ("constant", of, value):
                return of, lambda rows: value
            case ("variable", name):
                if name not in self.session.variables:
                    raise SqlError(137, f'Must declare the scalar variable "{name}".')
                return self.value(("constant", *self.session.variables[name]))
            case ("column", name):
                return self.column([part.lower() for part in name])
            case ("convert", to, value, style):
                of, get = self.value(value)
                to = replace(to, collation=of.collation) if to.name in TEXTS else to
                return to, lambda rows: convert(get(rows), of, to, style)
            case ("collate", value, name):
                of, get = self.value(value)
                if name not in CODE_PAGES or of.name not in TEXTS:
                    raise SqlError(448, f"Invalid collation '{name}'.")
                return replace(of, collation=name), get
            case ("negate", value):
                of, get = self.value(value)
                return of, lambda rows: negated(get(rows))
            case ("+" | "-" as sign, left, right):
                (of, a), (_, b) = self.value(left), self.value(right)
                do = operator.add if sign == "+" else operator.sub
                return of, lambda rows: None if None in (a(rows), b(rows)) else do(a(rows), b(rows))
            case ("case", branches):
                return self.case(branches)
            case ("query", query):
                [of], run = bind_query(self.session, query, self.scope)
                return of, lambda rows: next(iter(run(rows)), [None])[0]
        return self.call(node[1], node[2])

    def column(self, name: list[str]) -> Bound:
        aliases = [name[0]] if len(name) == 2 else list(self.scope)
        if not set(aliases) <= self.scope.keys():
            raise SqlError(
                4104, f'The multi-part identifier "{".".join(name)}" could not be bound.'
            )
        owners = [alias for alias in aliases if name[-1] in self.scope[alias]]
        if len(owners) != 1:
            raise SqlError(209 if owners else 207, f"Invalid column name '{name[-1]}'.")
        [alias] = owners
        place = list(self.scope[alias]).index(name[-1])
        return self.scope[alias][name[-1]], lambda rows: rows[alias] and rows[alias][place]

    def case(self, branches: list) -> Bound:
        bound = [(self.condition(test), *self.value(value)) for test, value in branches]
        to = bound[0][1]
        for _, of, _ in bound:
            to = to if of == to else common_type(to, of)
        return to, lambda rows: next(convert(get(rows), of, to) for t, of, get in bound if t(rows))

    def call(self, name: str, arguments: list[tuple]) -> Bound:
        if name in ("dateadd", "datepart"):
            return self.date_call(name, arguments[0][1][0].lower(), arguments[1:])
        bound = [self.value(each) for each in arguments]
        if name in ("max", "sum"):
            [(of, get)] = bound
            total = (
                sum if name == "sum" else lambda found: max(found, key=lambda v: sort_key(v, of))
            )

            def aggregate(rows: Rows):
                found = [value for value in map(get, rows[GROUP]) if value is not None]
                return total(found) if found else None

            return of, aggregate
        of, function = catalog.system_function(self.session, name)
        return of, lambda rows: function(*(get(rows) for _, get in bound))

    def date_call(self, name: str, unit: str, arguments: list[tuple]) -> Bound:
        bound = [self.value(each) for each in arguments]
        functions = {
            ("dateadd", "minute"): lambda count, time: (time[0] + count * MINUTE, time[1]),
            ("datepart", "tzoffset"): lambda time: time[1],
        }
        if (name, unit) not in functions:
            raise unknown(f"{name} of {unit}")

        def get(rows: Rows):
            values = [each(rows) for _, each in bound]
            return None if None in values else functions[name, unit](*values)

        return bound[1][0] if name == "dateadd" else INT, get


def negated(number):
    return number.copy_negate() if hasattr(number, "copy_negate") else number and -number


def table_scope(table: Table) -> Scope:
    return {table.name.lower(): {column.name.lower(): column.type for column in table.columns}}


def table_rows(table: Table, row: dict) -> Rows:
    return {table.name.lower(): tuple(row.get(column.id) for column in table.columns)}


def read_table(session, table: Table) -> Relation:
    [columns] = table_scope(table).values()
    if table.view:
        return Relation(columns, bind_query(session.as_owner(), table.view, {})[1]({}))
    is_blind = not session.may("UNMASK", None)

    def getter(column) -> Callable[[dict], object]:
        if column.formula:
            get = Binder(session, table_scope(table)).value(column.formula)[1]
            return lambda row: get(table_rows(table, row))
        if column.is_masked and is_blind:
            return lambda row: "xxxx"
        return lambda row: row.get(column.id)

    getters = [getter(column) for column in table.columns]
    # No order is promised, so it is not that of insertion.
    rows = reversed(session.rows(table).values())
    return Relation(columns, [tuple(get(row) for get in getters) for row in rows])


def read_source(session, source: Source) -> Relation:
    name = ".".join(source.name)
    table = session.database.find(source.name)
    if table is None:
        if relation := catalog.system_view(session, name.lower()):
            return relation
        raise SqlError(208, f"Invalid object name '{name}'.")
    if not session.may("SELECT", table):
        raise catalog.denied(table.name)
    if source.since is None:
        return read_table(session, table)
    of, get = Binder(session, {}).value(source.since)
    return catalog.tracked_changes(session, table, convert(get({}), of, Type("bigint")))


def bind_query(session, query: Select, outer: Scope) -> tuple[list[Type], Callable[[Rows], list]]:
    """The types of its columns, and what gives its rows for those of the query around it."""
    scope, joins = dict(outer), []
    for source in query.sources:
        relation = read_source(session, source)
        scope[source.alias.lower()] = relation.columns
        joins.append((source, relation.rows, Binder(session, dict(scope)).condition(source.on)))
    binder = Binder(session, scope)
    items = [binder.value(item) for item in query.items]
    where = binder.condition(query.where)
    order = [(*binder.value(value), descends) for value, descends in query.order]

    def run(around: Rows) -> list[tuple]:
        found = [around]
        for source, rows, on in joins:
            alias, joined = source.alias.lower(), []
            for left in found:
                matches = list(filter(on, (left | {alias: row} for row in rows)))
                joined += matches or ([left | {alias: None}] if source.is_left else [])
            found = joined
        found = list(filter(where, found))
        if names_aggregate(query.items):
            found = [around | {GROUP: found}]
        for of, get, descends in reversed(order):
            found.sort(key=lambda rows, of=of, get=get: sort_key(get(rows), of), reverse=descends)
        return [tuple(get(rows) for _, get in items) for rows in found[: query.top]]

    return [INT if of == NULL else of for of, _ in items], run
