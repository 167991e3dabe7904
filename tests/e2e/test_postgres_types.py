"""Types, names and keys, by snapshot and by log."""

import datetime as dt
import json
from decimal import Decimal
from typing import Any

import pytest

from harness import Project
from postgres_copy import LARGE_TEXT, Copy, copying
from postgres_server import Server

UTC = dt.timezone.utc
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

# The column's type, a value, and the type and value that weir must give.
TYPES: list[tuple[str, str, str, Any]] = [
    ("bool", "false", "boolean", False),
    ("int2", "-32768", "smallint", -32768),
    ("int4", "2147483647", "int", 2147483647),
    ("int8", "'-9223372036854775808'", "bigint", -(2**63)),
    ("oid", "4294967295", "bigint", 2**32 - 1),
    ("float4", "1.0000001", "float", 1.0000001192092896),
    ("float8", "0.1::float8 + 0.2", "double", 0.1 + 0.2),
    ("float8", "'-Infinity'", "double", float("-inf")),
    ("float8", "'5e-324'", "double", 5e-324),
    ("numeric", "-0.000000000000000001", "decimal(38,18)", Decimal("-1e-18")),
    ("numeric(10,2)", "12345678.9", "decimal(10,2)", Decimal("12345678.90")),
    ("numeric(38,0)", "9" * 38, "decimal(38,0)", Decimal("9" * 38)),
    ("numeric(50,5)", "1e40", "string", f"{10**40}.00000"),
    ("numeric(2,-3)", "12345", "decimal(5,0)", Decimal(12000)),
    ("numeric(2,4)", "0.0012", "decimal(4,4)", Decimal("0.0012")),
    ("price", "1.5", "decimal(6,3)", Decimal("1.500")),
    ("text", r"E'a\tb\nc\r\\N \\ \b\f\013 é😀'", "string", "a\tb\nc\r\\N \\ \b\f\v é😀"),
    ("text", r"E'\\N'", "string", "\\N"),
    ("text", "''", "string", ""),
    ("char(4)", "'t'", "string", "t   "),
    ("varchar(9)", "'10:00+00'", "string", "10:00+00"),
    ("bytea", r"'\x00095c0aff'", "binary", b"\0\t\\\n\xff"),
    ("bytea", "''", "binary", b""),
    ("date", "'0001-01-01'", "date", dt.date(1, 1, 1)),
    ("date", "'2024-03-05'", "date", dt.date(2024, 3, 5)),
    (
        "timestamp",
        "'2024-03-31 02:30:00.000001'",
        "timestamp",
        dt.datetime(2024, 3, 31, 2, 30, 0, 1, UTC),
    ),
    ("timestamptz", "'1850-01-01 05:30+05:30'", "timestamp", dt.datetime(1850, 1, 1, tzinfo=UTC)),
    ("time", "'24:00'", "string", "24:00:00"),
    ("timetz", "'10:00+02'", "string", "10:00:00+02"),
    ("interval", "'14 months 3 days 4.5 seconds'", "string", "1 year 2 mons 3 days 00:00:04.5"),
    ("uuid", f"'{UUID}'", "string", UUID),
    ("json", """'{"a":  1.10}'""", "string", '{"a":  1.10}'),
    ("jsonb", r"""'{"b": "\n", "a": 1}'""", "string", r'{"a": 1, "b": "\n"}'),
    ("inet", "'10.0.0.1/8'", "string", "10.0.0.1/8"),
    ("bit(3)", "'101'", "string", "101"),
    ("text[]", "ARRAY['a b', NULL]", "string", '{"a b",NULL}'),
    ("bytea[]", r"ARRAY['\x01'::bytea]", "string", r'{"\\x01"}'),
    ("tstzrange", "'[2024-01-01 01:00+01,)'", "string", '["2024-01-01 00:00:00+00",)'),
    ("mood", "'so so'", "string", "so so"),
    ("pair", "ROW(1, 'glad')", "string", "(1,glad)"),
    ("regclass", "'t'", "string", "public.t"),
]


def test_each_type_comes_alike_by_both_routes_whatever_the_servers_settings(pg: Copy) -> None:
    is_old = pg.server.version() < 15
    cases = [case for case in TYPES if not (is_old and case[0].startswith("numeric(2,"))]
    columns = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
    values = ", ".join(case[1] for case in cases)
    pg.sql(f"""CREATE TYPE mood AS ENUM ('glad', 'so so'); CREATE TYPE pair AS (n int, m mood);
               CREATE DOMAIN amount AS numeric(6,3); CREATE DOMAIN price AS amount;
               CREATE TABLE t (id int PRIMARY KEY, {columns}); INSERT INTO t VALUES (1, {values}); INSERT INTO t VALUES (2)""")
    for setting in (
        "DateStyle = 'German, DMY'",
        "TimeZone = 'Europe/Berlin'",
        "IntervalStyle = sql_standard",
        "bytea_output = escape",
        "extra_float_digits = -5",
        "client_encoding = LATIN1",
        "standard_conforming_strings = off",
        "default_transaction_isolation = serializable",
    ):
        pg.server.run(f"ALTER DATABASE {pg.database} SET {setting}")
    pg.take("t")
    pg.run()
    pg.sql("UPDATE t SET id = id + 2")
    by_snapshot = pg.project.table("t")
    assert pg.run().copies == []
    full = {f"c{i}": case[3] for i, case in enumerate(cases)}
    for first, rows in ((1, by_snapshot), (3, pg.project.table("t"))):
        assert rows == [{"id": first} | full, {"id": first + 1} | dict.fromkeys(full)]
    types = [row["data_type"] for row in pg.project.sql("DESCRIBE QUERY SELECT * FROM t")]
    assert types[1:] == [case[2] for case in cases]


def test_what_delta_cannot_hold_is_rescued_or_kept_as_text(pg: Copy) -> None:
    values = "1e30, 1 / 3.0, '0044-03-15 BC', '0044-03-15 12:00Z BC', '-infinity', 1e30"
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY, a numeric, b numeric, c date, d timestamptz,
                               e date, kept numeric);
               INSERT INTO t VALUES (1, {values})""")
    pg.take(t={"string_columns": ["kept"]})
    pg.run()
    pg.sql(f"INSERT INTO t VALUES (2, {values})")
    pg.run()
    assert pg.rows("t", "a, b, c, d, e, kept") == [(*[None] * 5, str(10**30))] * 2
    rescued = [json.dumps(row) for row in pg.project.sql("SELECT * FROM quarantine(TABLE(t))")]
    assert len(rescued) == 2
    for text in ("0.33333333333333333333", "0044-03-15 BC", "12:00:00+00 BC", "-infinity"):
        assert all(text in row for row in rescued)


@pytest.mark.parametrize(("encoding", "expected"), [("LATIN1", "é"), ("SQL_ASCII", None)])
def test_a_database_in_another_encoding(
    postgres: Server, project: Project, encoding: str, expected: str | None
) -> None:
    with copying(postgres, project, f"ENCODING {encoding} TEMPLATE template0") as pg:
        value = rf"convert_from('\xe9', '{encoding}')"
        pg.sql(f"CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, {value})")
        pg.take("t")
        pg.run()
        pg.sql(f"INSERT INTO t VALUES (2, {value})")
        pg.run()
        assert pg.rows("t", "v") == [(expected,)] * 2
        if expected is None:
            assert len(pg.project.sql("SELECT id FROM quarantine(TABLE(t))")) == 2


def test_odd_names_are_quoted(pg: Copy) -> None:
    table = r'''"My ""Shop"""."; a.b'\c"'''
    pg.sql(f"""CREATE SCHEMA "My ""Shop\"\"";
               CREATE TABLE {table} ("Order" int PRIMARY KEY, "it's ""é"" $1 {{}}" text, "select" int);
               INSERT INTO {table} VALUES (1, 'a', 1), (2, 'b', 2);
               CREATE TABLE lower (id int PRIMARY KEY); INSERT INTO lower VALUES (1);
               CREATE PUBLICATION "o'dd ""\\" FOR TABLE {table}, lower""")
    odd = {"source_schema": 'My "Shop"', "source_table": "; a.b'\\c", "destination_table": "odd"}
    shouted = {"source_schema": "PUBLIC", "source_table": "LOWER", "destination_table": "lower"}
    slot_config = {"slot_config": {"publication_name": "o'dd \"\\"}}
    pg.definition |= {
        "objects": [{"table": odd}, {"table": shouted}],
        "snapshot": {"chunk_rows": 1},
        "source_configurations": [{"catalog": {"postgres": slot_config}}],
    }
    pg.save()
    pg.run()
    pg.sql(f"""UPDATE {table} SET "Order" = 3 WHERE "select" = 1""")
    pg.run()
    pg.assert_equal("odd", table)
    pg.assert_equal("lower")


def test_pages_follow_the_order_of_any_key(pg: Copy) -> None:
    pg.sql(r"""
        CREATE EXTENSION citext; CREATE TYPE size AS ENUM ('s', 'm', 'l', 'xl');
        CREATE DOMAIN sized AS size;
        CREATE TABLE words (w text); INSERT INTO words VALUES
          ('a'), ('B'), ('c'), ('D'), (''), ('%41,'), (E'\\'), (E'it''s\t'), ('é');
        CREATE TABLE texts (w text PRIMARY KEY); CREATE TABLE folded (w citext PRIMARY KEY);
        INSERT INTO texts TABLE words; INSERT INTO folded TABLE words;
        CREATE TABLE pairs (w varchar(9), n int, PRIMARY KEY (n, w));
        INSERT INTO pairs SELECT w, n FROM words, generate_series(-1, 0) n;
        CREATE TABLE mixed (w citext, n int, PRIMARY KEY (n, w)); INSERT INTO mixed TABLE pairs;
        CREATE TABLE enums (w size PRIMARY KEY); CREATE TABLE domains (w sized PRIMARY KEY);
        INSERT INTO enums SELECT unnest(enum_range(NULL::size)); INSERT INTO domains TABLE enums;
        CREATE TABLE odd (f float8, b bytea, t timestamptz, flag bool, PRIMARY KEY (flag, b, t, f));
        INSERT INTO odd SELECT n / 3.0, int4send(n % 2), now(), n > 3 FROM generate_series(1, 7) n""")
    names = ["texts", "folded", "pairs", "mixed", "enums", "domains"]
    pg.definition["snapshot"] = {"chunk_rows": 2}
    pg.take(*names, "odd")
    copies = pg.run().copies
    for name in names:
        pg.assert_equal(name)
    assert pg.rows("odd", "f") == [(n / 3,) for n in range(1, 8)]
    pages = {name: sum(f"public.{name} " in copy for copy in copies) for name in names}
    assert pages == {"texts": 5, "folded": 5, "pairs": 10, "mixed": 1, "enums": 3, "domains": 1}


def test_keys_come_from_the_replica_identity_or_the_project(pg: Copy) -> None:
    pg.sql(f"""
        CREATE TABLE indexed (code text NOT NULL, v int); CREATE UNIQUE INDEX i ON indexed (code);
        ALTER TABLE indexed REPLICA IDENTITY USING INDEX i;
        CREATE TABLE named (code text, v int); ALTER TABLE named REPLICA IDENTITY FULL;
        CREATE TABLE long_key (code text PRIMARY KEY, v int);
        ALTER TABLE long_key ALTER code SET STORAGE EXTERNAL;
        INSERT INTO indexed VALUES ('a', 1), ('b', 2), ('c', 3);
        INSERT INTO named VALUES ('a', 1), ('b', 2), (NULL, 3);
        INSERT INTO long_key SELECT v || left({LARGE_TEXT}, 2400), v FROM indexed""")
    pg.take("indexed", "long_key", named={"primary_keys": ["code"]})
    pg.run()
    for name in ("indexed", "named", "long_key"):
        pg.sql(f"""UPDATE {name} SET v = 9 WHERE v = 3; DELETE FROM {name} WHERE v = 2;
                   UPDATE {name} SET code = 'z' WHERE v = 1""")
    assert pg.run().copies == []
    for name in ("indexed", "named", "long_key"):
        pg.assert_equal(name)
