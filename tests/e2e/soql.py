"""Parses and evaluates SOQL on one object: fields, comparisons joined by AND, ORDER BY and LIMIT."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

TOKEN = re.compile(r"\s*('(?:[^'\\]|\\['\\])*'|\d[\w:.+-]*|[A-Za-z]\w*|[<>!]=|[<>=,])")
INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)")
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Fault(Exception):
    """What Salesforce answers in place of a result."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        self.code, self.message, self.status = code, message, status


@dataclass
class Query:
    fields: list[str]
    object: str
    conditions: list[tuple[str, str, Any]] = field(default_factory=list)
    order: str | None = None
    descending: bool = False
    nulls_last: bool = False
    limit: int | None = None

    def check(self, described: Mapping[str, Mapping[str, Any]]) -> None:
        filtered = [name for name, _, _ in self.conditions]
        for name in [*self.fields, *filtered, *filter(None, [self.order])]:
            if name not in described:
                text = f"No such column '{name}' on entity '{self.object}'."
                raise Fault("INVALID_FIELD", f"\nSELECT {name}\n       ^\nERROR at Row:1\n{text}")
        if len(set(self.fields)) < len(self.fields):
            raise Fault("INVALID_FIELD", "duplicate field selected")
        for name, _, value in self.conditions:
            kind = {"datetime": datetime, "boolean": bool}.get(described[name]["type"], str)
            if not described[name]["filterable"] or not isinstance(value, kind):
                raise Fault("INVALID_FIELD", f"field '{name}' can not be filtered in this way")
        if self.order and not described[self.order]["sortable"]:
            raise Fault("INVALID_FIELD", f"field '{self.order}' can not be sorted in a query call")

    def run(self, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for name, comparison, value in self.conditions:
            holds = COMPARISONS[comparison]
            records = [r for r in records if r.get(name) is not None and holds(r[name], value)]
        if order := self.order:
            nulls = [r for r in records if r.get(order) is None]
            rest = [r for r in records if r.get(order) is not None]
            rest.sort(key=lambda record: record[order], reverse=self.descending)
            records = rest + nulls if self.nulls_last else nulls + rest
        else:
            records = records[::-1]  # No order is promised.
        return records[: self.limit]


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens = TOKEN.findall(text)
        if TOKEN.sub("", text).strip():
            raise Fault("MALFORMED_QUERY", f"unexpected character in: {text}")

    def take(self, *words: str) -> bool:
        if [token.upper() for token in self.tokens[: len(words)]] != list(words):
            return False
        del self.tokens[: len(words)]
        return True

    def next(self, pattern: str) -> str:
        if not self.tokens or not re.fullmatch(pattern, self.tokens[0], re.IGNORECASE):
            raise Fault("MALFORMED_QUERY", f"unexpected token: {self.tokens[:1]}")
        return str(self.tokens.pop(0))

    def name(self) -> str:
        return self.next(r"[a-z]\w*")

    def literal(self) -> Any:
        text = self.next(rf"'.*'|true|false|{INSTANT.pattern}")
        if text.startswith("'"):
            return re.sub(r"\\(.)", r"\1", text[1:-1])
        return datetime.fromisoformat(text) if text[0].isdigit() else text.lower() == "true"


def parse(text: str) -> Query:
    parser = Parser(text)
    parser.next("SELECT")
    fields = [parser.name()]
    while parser.take(","):
        fields.append(parser.name())
    parser.next("FROM")
    query = Query(fields, parser.name())
    while parser.take("AND" if query.conditions else "WHERE"):
        query.conditions.append((parser.name(), parser.next("[<>!]?=|<|>"), parser.literal()))
    if parser.take("ORDER", "BY"):
        query.order = parser.name()
        query.descending = parser.take("DESC")
        query.nulls_last = parser.take("NULLS", "LAST")
    if parser.take("LIMIT"):
        query.limit = int(parser.next(r"\d+"))
    if parser.tokens:
        raise Fault("MALFORMED_QUERY", f"unexpected token: {parser.tokens[0]}")
    return query
