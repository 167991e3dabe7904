"""T-SQL's tokens, expressions and queries. An expression is a tuple that starts with its kind."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

from .values import BIGINT, INT, NULL, SqlError, Type, make_type

TOKEN = re.compile(
    r"""\s*(?:(?P<text>N?'(?:[^']|'')*')|(?P<quoted>\[(?:[^\]]|\]\])+\])|(?P<bytes>0x[0-9a-fA-F]*)
    |(?P<number>\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)|(?P<variable>@+\w+)|(?P<word>[^\W\d][\w$]*)
    |(?P<sign><=|>=|<>|::|[-+*(),.;=<>]))""",
    re.VERBOSE,
)
RESERVED = set(
    """ADD ALTER AND AS BY CASE COLUMN CREATE DEFAULT DELETE DESC DROP ELSE END FROM GROUP IN INDEX
    INSERT IS JOIN KEY LEFT NOT NULL ON OR ORDER SELECT SET TABLE THEN TOP UPDATE USER VALUES WHEN
    WHERE""".split()  # noqa: SIM905
)


@dataclass
class Source:
    name: list[str]
    alias: str
    since: tuple | None = None  # Of CHANGETABLE.
    on: tuple | None = None
    is_left: bool = False


@dataclass
class Select:
    top: int | None = None
    items: list[tuple] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    where: tuple | None = None
    order: list[tuple[tuple, bool]] = field(default_factory=list)


class Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[tuple[str, str]] = []
        self.at = 0
        place, text = 0, text.rstrip()
        while place < len(text):
            found = TOKEN.match(text, place)
            if not found:
                raise SqlError(102, f"Incorrect syntax near '{text[place : place + 20]}'.")
            self.tokens.append((found.lastgroup, found[found.lastgroup]))
            place = found.end()
        self.tokens.append(("end", ""))

    @property
    def kind(self) -> str:
        return self.tokens[self.at][0]

    def error(self) -> SqlError:
        return SqlError(102, f"Incorrect syntax near '{self.tokens[self.at][1]}'.")

    def next(self) -> str:
        if self.kind == "end":
            raise self.error()
        self.at += 1
        return self.tokens[self.at - 1][1]

    def take(self, phrase: str) -> bool:
        words = phrase.split()
        if [text.upper() for _, text in self.tokens[self.at : self.at + len(words)]] != words:
            return False
        self.at += len(words)
        return True

    def need(self, *phrases: str) -> str:
        for phrase in phrases:
            if self.take(phrase):
                return phrase
        raise self.error()

    def several(self, one: Callable, separator: str = ",") -> list:
        found = [one()]
        while self.take(separator):
            found.append(one())
        return found

    def bracketed(self, one: Callable) -> list:
        self.need("(")
        found = [] if self.tokens[self.at][1] == ")" else self.several(one)
        self.need(")")
        return found

    def identifier(self) -> str:
        if self.kind == "quoted":
            return self.next()[1:-1].replace("]]", "]")
        if self.kind != "word" or self.tokens[self.at][1].upper() in RESERVED:
            raise self.error()
        return self.next()

    def name(self) -> list[str]:
        return self.several(self.identifier, ".")

    def type(self) -> Type:
        name = self.identifier().lower()
        has_sizes = self.tokens[self.at][1] == "("
        sizes = (
            self.bracketed(lambda: -1 if self.take("MAX") else int(self.next()))
            if has_sizes
            else []
        )
        return make_type(name, sizes)

    def condition(self) -> tuple:
        return ("or", self.several(lambda: ("and", self.several(self.predicate, "AND")), "OR"))

    def predicate(self) -> tuple:
        if self.take("("):
            inner = self.condition()
            self.need(")")
            return inner
        left = self.expression()
        if self.take("IS"):
            return ("is null", left, self.need("NULL", "NOT NULL") == "NULL")
        if self.take("IN"):
            return ("or", [("=", left, each) for each in self.bracketed(self.expression)])
        return (self.need("=", "<>", "<", "<=", ">", ">="), left, self.expression())

    def expression(self) -> tuple:
        left = self.operand()
        if self.take("COLLATE"):
            if self.kind != "word":
                raise self.error()
            return ("collate", left, self.next())
        while self.tokens[self.at][1] in ("+", "-"):
            left = (self.next(), left, self.operand())
        return left

    def operand(self) -> tuple:
        if self.take("-"):
            return ("negate", self.operand())
        if self.take("NULL"):
            return ("constant", NULL, None)
        if self.kind in ("text", "bytes", "number"):
            return ("constant", *self.literal())
        if self.kind == "variable":
            return ("variable", self.next().lower())
        if self.take("( SELECT"):
            query = self.select()
            self.need(")")
            return ("query", query)
        if self.take("CASE"):
            return self.case()
        if self.take("CONVERT ("):
            to = self.type()
            self.need(",")
            value = self.expression()
            style = int(self.next()) if self.take(",") else 0
            self.need(")")
            return ("convert", to, value, style)
        name = self.name()
        if self.tokens[self.at][1] == "(":
            return ("call", ".".join(name).lower(), self.bracketed(self.expression))
        return ("column", name)

    def literal(self) -> tuple[Type, object]:
        kind, text = self.kind, self.next()
        if kind == "text":
            value = text[text.index("'") + 1 : -1].replace("''", "'")
            return Type("nvarchar" if text[0] == "N" else "varchar", -1), value
        if kind == "bytes":
            return Type("varbinary", -1), bytes.fromhex(text[2:])
        if "e" in text.lower():
            return Type("float"), float(text)
        if "." in text or int(text) >= 2**63:
            return Type("numeric", 38, len(text.partition(".")[2])), Decimal(text)
        return INT if int(text) < 2**31 else BIGINT, int(text)

    def case(self) -> tuple:
        branches = []
        while self.take("WHEN"):
            condition = self.condition()
            self.need("THEN")
            branches.append((condition, self.expression()))
        self.need("ELSE")
        branches.append((("and", []), self.expression()))
        self.need("END")
        return ("case", branches)

    def source(self) -> Source:
        if not self.take("CHANGETABLE ( CHANGES"):
            name = self.name()
            return Source(name, self.identifier() if self.take("AS") else name[-1])
        name = self.name()
        self.need(",")
        if self.kind not in ("variable", "number"):
            raise self.error()
        since = self.operand()
        self.need(") AS")
        return Source(name, self.identifier(), since)

    def select(self) -> Select:
        """What follows the word SELECT."""
        query = Select()
        if self.take("TOP"):
            [query.top] = self.bracketed(lambda: int(self.next()))
        query.items = self.several(self.expression)
        if self.take("FROM"):
            query.sources.append(self.source())
            while (is_left := self.take("LEFT JOIN")) or self.take("JOIN"):
                source = self.source()
                self.need("ON")
                source.on, source.is_left = self.condition(), is_left
                query.sources.append(source)
        query.where = self.condition() if self.take("WHERE") else None
        if self.take("ORDER BY"):
            query.order = self.several(lambda: (self.expression(), self.take("DESC")))
        return query
