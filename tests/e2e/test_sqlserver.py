"""SQL Server's rows and changes arrive exactly, by Change Tracking, by CDC and by a cursor."""

import random
import re
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from sqlserver_source import table

BOTH = ("tracked", "captured")
LONG = "x" * 32_766 + "😀" * 3 + "é" * 9000


def utc(*parts: int) -> datetime:
    return datetime(*parts, tzinfo=UTC)


# A type, a value in T-SQL, and the type and the value that must arrive.
VALUES = [
    ("bit", "1", "boolean", True),
    ("tinyint", "255", "smallint", 255),
    ("smallint", "-32768", "smallint", -32768),
    ("int", "2147483647", "int", 2147483647),
    ("bigint", "9007199254740993", "bigint", 9007199254740993),
    ("numeric(25,5)", "12345678901234567890.12345", "decimal(25,5)", Decimal("12345678901234567890.12345")),
    ("decimal(38,38)", "N'-0." + "9" * 38 + "'", "decimal(38,38)", Decimal("-0." + "9" * 38)),
    ("money", "-922337203685477.5807", "decimal(19,4)", Decimal("-922337203685477.5807")),
    ("smallmoney", "0.0001", "decimal(10,4)", Decimal("0.0001")),
    ("float", "1.0000000000000002e0", "double", 1.0000000000000002),
    ("real", "16777216", "float", 16777216.0),
    ("date", "'0001-01-01'", "date", date(1, 1, 1)),
    ("smalldatetime", "'2024-03-05T10:11:00'", "timestamp", utc(2024, 3, 5, 10, 11)),
    ("datetime", "'1753-01-01T23:59:59.997'", "timestamp", utc(1753, 1, 1, 23, 59, 59, 997000)),
    ("datetime2(0)", "'2024-03-05 10:11:12'", "timestamp", utc(2024, 3, 5, 10, 11, 12)),
    ("datetime2", "'9999-12-31 23:59:59.9999999'", "timestamp", utc(9999, 12, 31, 23, 59, 59, 999999)),
    ("datetimeoffset(3)", "'2024-03-05 01:00:00.25 +05:30'", "timestamp", utc(2024, 3, 4, 19, 30, 0, 250000)),
    ("time", "'23:59:59.1234567'", "string", "23:59:59.1234567"),
    ("char(4)", "N'é€'", "string", "é€  "),
    ("varchar(8000)", "''", "string", ""),
    ("nchar(3)", "N'😀'", "string", "😀 "),
    ("nvarchar(9)", "N'a''?;\\'", "string", "a'?;\\"),
    ("binary(3)", "0x00ff", "binary", b"\0\xff\0"),
    ("varbinary(9)", "0x", "binary", b""),
    ("uniqueidentifier", "'6f9619ff-8b86-d011-b42d-00c04fc964ff'", "string", "6F9619FF-8B86-D011-B42D-00C04FC964FF"),
    ("hierarchyid", "'/1/20/'", "string", "/1/20/"),
]  # fmt: skip
LONG_VALUES = [
    ("nvarchar(max)", f"N'{LONG[-20_000:]}'", "string", LONG[-20_000:]),
    ("varchar(max)", "''", "string", ""),
    ("varbinary(max)", "0x" + "00ff" * 30_000, "binary", b"\0\xff" * 30_000),
    ("text", "N'é'", "string", "é"),
    ("ntext", "N'Ж'", "string", "Ж"),
    ("image", "0x0100", "binary", b"\1\0"),
    ("xml", "N'<a>Ж</a>'", "string", "<a>Ж</a>"),
    ("sql_variant", "CONVERT(money, 1.2345)", "string", "1.2345"),
    ("sql_variant", "CONVERT(float, 0.5)", "string", "5.0000000000000000e-001"),
    ("sql_variant", "0x01ab", "string", "0x01AB"),
    ("sql_variant", "CONVERT(datetime, '2024-03-05T10:11:12')", "string", "2024-03-05 10:11:12.000"),
]  # fmt: skip


@pytest.mark.parametrize("cases", [VALUES, VALUES + LONG_VALUES], ids=["short", "long"])
def test_d6_values_are_exact_in_snapshots_and_in_changes(mssql, cases):
    columns = "id int PRIMARY KEY, " + ", ".join(f"c{n} {c[0]}" for n, c in enumerate(cases))
    values, nulls = ", ".join(case[1] for case in cases), ", ".join(["NULL"] * len(cases))
    for name in BOTH:
        mssql.create(name, columns, f"(1, {values})")
    mssql.define(*BOTH)
    assert re.search(r"no room for the seventh digit .* in c15 of dbo.tracked", mssql.sync())
    mssql.both(f"INSERT INTO {{t}} VALUES (2, {values}); INSERT INTO {{t}} VALUES (3, {nulls})")
    mssql.sync()

    expected = [case[3] for case in cases]
    for name in BOTH:
        assert mssql.rows(name) == [(1, *expected), (2, *expected), (3, *[None] * len(cases))]
    described = mssql.project.sql("DESCRIBE QUERY SELECT * FROM captured")
    assert [row["data_type"] for row in described[1:]] == [case[2] for case in cases]


def test_text_is_exact_or_else_rescued(mssql):
    columns = "id int PRIMARY KEY, word varchar(9) COLLATE Cyrillic_General_CI_AS, "
    columns += "long nvarchar(max), half nvarchar(1), at datetime2, bytes binary(2)"
    row = (
        f"(1, N'Жук', N'{LONG}', CONVERT(nvarchar(1), N'😀'), '2024-03-05 10:00:00.1234567', 0x0a)"
    )
    mssql.create("tracked", columns, row)
    mssql.define(table("tracked", string_columns=["at", "bytes"]))
    said = mssql.sync()
    assert "seventh" not in said
    assert "rescued" in said
    assert mssql.rows("tracked") == [
        (1, "Жук", LONG, None, "2024-03-05 10:00:00.1234567", "0x0A00")
    ]


def test_names_are_never_taken_for_sql(mssql):
    name, column = "a]; DROP TABLE x --'?{fn}", "k]?'é"
    quoted = "[s.?]." + "[" + name.replace("]", "]]") + "]"
    mssql.run("CREATE SCHEMA [s.?]")
    mssql.create(quoted, "[k]]?'é] nvarchar(9) PRIMARY KEY, [select] int", "(N'''?', 1), (N']', 2)")
    mssql.track(quoted)
    entry = {"source_schema": "s.?", "source_table": name, "destination_table": "odd"}
    mssql.define({"table": entry}, snapshot={"chunk_rows": 1})
    mssql.sync()
    mssql.run(f"UPDATE {quoted} SET [select] = [select] + 10")
    mssql.sync()
    assert mssql.rows("odd", column, "select") == [("'?", 11), ("]", 12)]


def test_pages_follow_the_order_of_the_server(mssql):
    chance = random.Random(1)
    keys = {
        "varchar(9)": ["'a-c'", "'ab'", "'AD'", "'a-a'", "'b'", "'-z'", "''"],
        "nvarchar(9)": ["N'a-c'", "N'ab'", "N'AD'", "N'Ж'", "N'😀'"],
        "varchar(9) COLLATE Cyrillic_General_CI_AS": ["N'б'", "N'А'", "N'я'", "N'в'"],
        "uniqueidentifier": [f"'{uuid.UUID(int=chance.getrandbits(128))}'" for _ in range(6)],
        "datetime": [f"'2024-03-05T10:00:00.{part}'" for part in ("000", "003", "007", "010")],
        "datetime2": [f"'2024-03-05 10:00:00.000000{digit}'" for digit in range(4)],
        "varbinary(4)": ["0x", "0x0001", "0x25", "0xff"],
        "float": ["1e0", "1.0000000000000002e0", "-1e300", "1e-300"],
        "decimal(38,20)": ["-0.5", "0.00000000000000000001", "0.00000000000000000002"],
    }
    sizes = {f"t{n}": len(values) for n, values in enumerate(keys.values())}
    for name, (kind, values) in zip(sizes, keys.items(), strict=True):
        rows = ", ".join(f"({value}, {n})" for n, value in enumerate(values))
        mssql.create(name, f"k {kind} PRIMARY KEY, n int", rows)
    pairs = ", ".join(f"({n % 3}, {n // 3}, {n})" for n in range(9))
    mssql.create("pairs", "a int, b tinyint, n int, PRIMARY KEY (a DESC, b)", pairs)
    schema = {"schema": {"source_schema": "dbo"}}
    mssql.define(schema, connector_type="QUERY_BASED", snapshot={"chunk_rows": 1})
    mssql.sync()
    for name, size in (sizes | {"pairs": 9}).items():
        assert mssql.rows(name, "n") == [(n,) for n in range(size)], name
    assert len(set(mssql.rows("t5", "k"))) == 4, "keys that differ in a seventh digit stay apart"


def test_d1_d4_large_values_and_changed_keys(mssql):
    text = random.Random(1).randbytes(10_000).hex()
    for name in BOTH:
        rows = f"(1, 0, '{text}', '{text}'), (6, 0, 'six', 'six')"
        mssql.create(name, "id int PRIMARY KEY, flag int, body varchar(max), old text", rows)
    mssql.define(*BOTH, table_configuration={"scd_type": "SCD_TYPE_2"})
    mssql.sync()
    mssql.both("UPDATE {t} SET flag = 1 WHERE id = 1; UPDATE {t} SET id = 7 WHERE id = 6")
    mssql.sync()
    mssql.both("UPDATE {t} SET body = NULL WHERE id = 1")
    mssql.sync()
    for name in BOTH:
        assert mssql.history(name, "id", "flag", "body", "old") == [
            (1, 0, text, text, False),
            (1, 1, text, text, False),
            (1, 1, None, text, True),
            (6, 0, "six", "six", False),
            (7, 0, "six", "six", True),
        ]


def test_cdc_keeps_every_version_and_change_tracking_the_last(mssql):
    for name in BOTH:
        mssql.create(name, "id int PRIMARY KEY, n int", "(1, 0), (2, 0)")
    mssql.define(*BOTH, table_configuration={"scd_type": "SCD_TYPE_2"})
    mssql.sync()
    mssql.both("UPDATE {t} SET n = 1 WHERE id = 1; UPDATE {t} SET n = 2 WHERE id = 1")
    mssql.both("DELETE FROM {t} WHERE id = 2; INSERT INTO {t} VALUES (3, 0)")
    mssql.both("DELETE FROM {t} WHERE id = 3")
    mssql.sync()
    net = [(1, 0, False), (1, 2, True), (2, 0, False)]
    assert mssql.history("tracked", "id", "n") == net
    assert mssql.history("captured", "id", "n") == sorted([*net, (1, 1, False), (3, 0, False)])
    ages = [datetime.now(UTC) - start for (start,) in mssql.rows("captured", "__START_AT")]
    assert max(map(abs, ages)).total_seconds() < 600, "times are in UTC, not in the server's zone"

    logs = mssql.project.path.glob("warehouse/main/default/*/_delta_log/*")
    before = sorted(logs)
    mssql.sync()
    assert sorted(mssql.project.path.glob("warehouse/main/default/*/_delta_log/*")) == before


def test_keys_that_shift_or_change_only_in_case_leave_no_ghost(mssql):
    numbers = "(1, 1), (2, 2), (3, 3)"
    for name in BOTH:
        mssql.create(name, "id int PRIMARY KEY, n int", numbers)
        mssql.create(name + "_words", "id varchar(9) PRIMARY KEY, n int", "('abc', 1)")
    mssql.create("captured_heap", "id int, n int", numbers)
    heap = table("captured_heap", primary_keys=["id"])
    mssql.define(*BOTH, "tracked_words", "captured_words", heap)
    mssql.sync()
    mssql.both("UPDATE {t} SET id = id + 1; UPDATE {t}_words SET id = 'ABC'")
    mssql.run("UPDATE captured_heap SET id = id + 1")
    mssql.sync()
    for name in (*BOTH, "captured_heap"):
        assert mssql.rows(name) == [(2, 1), (3, 2), (4, 3)], name
    assert mssql.rows("tracked_words") == mssql.rows("captured_words") == [("ABC", 1)]


def test_a_sweep_finds_the_old_spelling_that_change_tracking_does_not_name(mssql):
    mssql.create("tracked", "id varchar(9) PRIMARY KEY", "('abc'), ('other')")
    polling = {"hard_deletion_sync_min_interval_in_seconds": 0}
    mssql.define(table("tracked", query_based_connector_config=polling))
    mssql.sync()
    mssql.run("DELETE FROM tracked WHERE id = 'abc'; INSERT INTO tracked VALUES ('ABC')")
    mssql.sync()
    assert mssql.rows("tracked") == [("ABC",), ("other",)]


def test_d3_a_transaction_that_commits_late_is_not_missed(mssql):
    names = (*BOTH, "versioned")
    for name in names:
        mssql.create(name, "id int PRIMARY KEY, version rowversion")
    slow = mssql.client()

    def overtaken(first: int, *tables: str) -> None:
        slow.run("BEGIN TRANSACTION")
        for name in tables:
            slow.run(f"INSERT INTO {name} (id) VALUES ({first})")
            mssql.run(f"INSERT INTO {name} (id) VALUES ({first + 1})")
        mssql.sync()
        slow.run("COMMIT TRANSACTION")

    cursor = table("versioned", query_based_connector_config={"cursor_columns": ["version"]})
    for tables, entries, kind in [(BOTH, BOTH, "CDC"), (["versioned"], [cursor], "QUERY_BASED")]:
        mssql.define(*entries, connector_type=kind)
        overtaken(1, *tables)
        overtaken(3, *tables)
        assert mssql.rows(tables[-1], "id") == [(1,), (2,), (4,)]
        mssql.sync()
        for name in tables:
            assert mssql.rows(name, "id") == [(1,), (2,), (3,), (4,)], name


def test_d7_cursors_read_an_overlap_again(mssql):
    kinds = {"old": "datetime", "new": "datetime2", "zoned": "datetimeoffset(0)"}
    for name, kind in kinds.items():
        mssql.create(name, f"id int PRIMARY KEY, changed {kind}", "(1, '2024-03-05T10:05:00')")
    mssql.create("counted", "id tinyint PRIMARY KEY", "(3)")
    mssql.run("CREATE VIEW seen AS SELECT id, changed FROM new")
    mssql.run(f"GRANT SELECT ON seen TO {mssql.name}")
    by_time = {"query_based_connector_config": {"cursor_columns": ["changed"]}}
    by_id = {"query_based_connector_config": {"cursor_columns": ["id"], "overlap": 5}}
    tables = [table(name, **by_time) for name in kinds] + [table("counted", **by_id)]
    tables.append(table("seen", scd_type="APPEND_ONLY", **by_time))
    mssql.define(*tables, connector_type="QUERY_BASED")
    mssql.sync()
    for name in kinds:
        mssql.run(
            f"INSERT INTO {name} VALUES (2, '2024-03-05T10:05:00'), (3, '2024-03-05T10:01:00'), "
            "(4, '2024-03-05T09:59:00'), (5, '2999-01-01T00:00:00'), (6, NULL)"
        )
    mssql.run("INSERT INTO counted VALUES (1)")
    mssql.sync()
    # A row from the future must not move the mark past this one.
    for name in kinds:
        mssql.run(f"INSERT INTO {name} VALUES (7, SYSDATETIMEOFFSET())")
    mssql.sync()
    for name in (*kinds, "seen"):
        assert mssql.rows(name, "id") == [(1,), (2,), (3,), (5,), (6,), (7,)], name
    assert mssql.rows("counted") == [(1,), (3,)]


def test_d7_a_cursor_of_any_kind_reads_its_ties_again(mssql):
    kinds = {
        "date": ["'2024-03-01'", "'2024-03-05'", "'2024-03-06'"],
        "decimal(4,2)": ["-0.75", "-0.5", "99.99"],
        "varchar(9)": ["'a-c'", "'ab'", "'AC'"],
    }
    names = [f"t{n}" for n in range(len(kinds))]
    for name, (kind, (_, mark, _)) in zip(names, kinds.items(), strict=True):
        mssql.create(name, f"id int PRIMARY KEY, c {kind}", f"(1, {mark})")
    polling = {"query_based_connector_config": {"cursor_columns": ["c"]}}
    mssql.define(*names, connector_type="QUERY_BASED", table_configuration=polling)
    mssql.sync()
    for name, (lower, mark, higher) in zip(names, kinds.values(), strict=True):
        mssql.run(f"INSERT INTO {name} VALUES (0, {lower}), (2, {mark}), (3, {higher})")
    mssql.sync()
    assert [mssql.rows(name, "id") for name in names] == [[(1,), (2,), (3,)]] * len(names)


def test_d5_columns_are_added_widened_renamed_and_dropped(mssql):
    columns = "id int PRIMARY KEY, n int, price decimal(9,4), old varchar(5), gone int"
    mssql.create("tracked", columns, "(1, 1, 1.2345, 'a', 1), (2, 2, 2, 'b', 2)")
    mssql.define("tracked")
    mssql.sync()
    mssql.run("ALTER TABLE tracked ALTER COLUMN n bigint; ALTER TABLE tracked ADD empty int")
    mssql.run("ALTER TABLE tracked DROP COLUMN gone")
    mssql.run("EXEC sp_rename @objname = N'tracked.old', @newname = N'new', @objtype = N'COLUMN'")
    mssql.run("INSERT INTO tracked VALUES (3, 5000000000, 3, 'c', 3)")
    assert "'old' was renamed 'new'" in mssql.sync()
    assert mssql.rows("tracked", "id", "n", "new", "gone", "empty") == [
        (1, 1, "a", 1, None),
        (2, 2, "b", 2, None),
        (3, 5_000_000_000, "c", None, 3),
    ]

    # None of these leaves a trace in the changes.
    mssql.run("ALTER TABLE tracked ADD zone varchar(5) NOT NULL DEFAULT 'w'")
    mssql.run("ALTER TABLE tracked ALTER COLUMN price decimal(9,2)")
    mssql.run("ALTER TABLE tracked DROP COLUMN new; ALTER TABLE tracked ADD new varchar(5)")
    mssql.sync()
    assert mssql.rows("tracked", "zone", "price", "new") == [
        ("w", Decimal(price), None) for price in ("1.23", "2", "3")
    ]


def test_d5_a_new_column_arrives_with_a_second_capture_instance(mssql):
    mssql.create("captured", "id int PRIMARY KEY, n int, gone int, twice AS n + n", "(1, 0, 5)")
    mssql.define(table("captured", scd_type="SCD_TYPE_2"))
    assert "CDC leaves out computed columns" in mssql.sync()
    mssql.run("ALTER TABLE captured ADD zone varchar(5) NOT NULL DEFAULT 'w'")
    mssql.run("INSERT INTO captured VALUES (2, 0, 5, 'w')")
    assert "the capture instance 'dbo_captured' does not have it" in mssql.sync()
    assert "zone" not in mssql.project.table("captured")[0]

    mssql.run("UPDATE captured SET n = 1, gone = 6 WHERE id = 1")
    mssql.run("ALTER TABLE captured DROP COLUMN gone")
    mssql.capture("captured", "second")
    mssql.run("UPDATE captured SET n = 2, zone = 'x' WHERE id = 1")
    mssql.sync()
    mssql.run(
        "EXEC sys.sp_cdc_disable_table @source_schema = N'dbo', @source_name = N'captured', "
        "@capture_instance = N'dbo_captured'"
    )
    mssql.run("UPDATE captured SET n = 3 WHERE id = 1")
    mssql.sync()
    history = mssql.history("captured", "id", "n", "gone", "zone")
    assert history[:4] == [
        (1, 0, 5, None, False),
        (1, 1, 6, None, False),
        (1, 2, None, "x", False),
        (1, 3, None, "x", True),
    ]
    assert [(row[0], row[3]) for row in history[4:] if row[-1]] == [(2, "w")]


def test_a_capture_instance_with_fewer_columns_is_used_only_by_name(mssql):
    mssql.create("captured", "id int PRIMARY KEY, n int", "(1, 0)")
    mssql.run(
        "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'captured', "
        "@role_name = NULL, @capture_instance = N'keys', @captured_column_list = N'id'"
    )
    mssql.define("captured", table("captured", {"capture_instance": "keys"}, to="keys"))
    mssql.sync()
    mssql.run("INSERT INTO captured VALUES (2, 5)")
    mssql.sync()
    assert mssql.rows("captured") == [(1, 0), (2, 5)]
    assert mssql.rows("keys") == [(1,), (2,)]


def test_a_masked_column_is_left_out_until_it_may_be_seen(mssql):
    columns = "id int PRIMARY KEY, mail varchar(20) MASKED WITH (FUNCTION = 'default()')"
    mssql.create("tracked", columns, "(1, 'a@example.com')")
    mssql.define("tracked")
    assert "it is masked" in mssql.sync()
    assert mssql.rows("tracked") == [(1,)]
    mssql.run(f"GRANT UNMASK TO {mssql.name}")
    mssql.sync()
    assert mssql.rows("tracked") == [(1, "a@example.com")]
