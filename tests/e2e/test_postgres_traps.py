"""The ways in which copies of a database are known to go wrong without a word."""

import datetime
import json
import math
from decimal import Decimal

from postgres_copy import APPEND_ONLY, LARGE_TEXT, SCD2, Copy

WEIR_WAITS = (
    "count(*) > 0 FROM pg_stat_activity WHERE application_name = 'weir'"
    " AND (wait_event = 'transactionid' OR query LIKE '%a prepared one%')"
)


def test_d1_an_unchanged_large_value_is_kept(pg: Copy) -> None:
    for name in ("plain", "whole"):
        pg.sql(f"""CREATE TABLE {name} (id int PRIMARY KEY, flag bool, body text);
                   INSERT INTO {name} VALUES (1, false, {LARGE_TEXT}), (2, false, {LARGE_TEXT})""")
    pg.sql("ALTER TABLE whole REPLICA IDENTITY FULL")
    pg.take("plain", "whole")
    pg.run()
    for change in ("flag = true", "id = id + 10", "body = NULL WHERE id = 11"):
        pg.sql(f"UPDATE plain SET {change}; UPDATE whole SET {change}")
        assert pg.run().copies == []
        pg.assert_equal("plain")
        pg.assert_equal("whole")
    assert [body and len(body) for (body,) in pg.rows("plain", "body")] == [None, 20480]


def test_d1_a_large_value_that_the_copy_lacks_is_looked_up(pg: Copy) -> None:
    pg.sql(rf"""CREATE TABLE t (a text, b bytea, c timestamptz, shown bool, body text,
                                PRIMARY KEY (a, b, c));
                INSERT INTO t VALUES (E'o''\\', '\x00ff', '2024-03-05 10:00:00.25+02', false,
                                      {LARGE_TEXT})""")
    pg.take(t={"row_filter": "shown"})
    pg.run()
    pg.sql("UPDATE t SET shown = true")
    assert len(pg.run().copies) == 1
    assert pg.rows("t", "b, body") == [(b"\0\xff", pg.sql("SELECT body FROM t"))]


def test_d2_a_change_that_was_read_but_not_committed_arrives_once(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int)")
    pg.take(t=APPEND_ONLY)
    pg.run()
    pg.sql("INSERT INTO t SELECT generate_series(1, 100000)")
    written = pg.sql("SELECT pg_current_wal_lsn()")
    slot = f"FROM pg_replication_slots WHERE slot_name = '{pg.slot()}'"
    with pg.session() as run, pg.project.start("run") as weir:
        run(f"""DO $$ BEGIN FOR i IN 1..30000 LOOP
                  EXIT WHEN active {slot}; PERFORM pg_sleep(0.001); END LOOP; END $$""")
        weir.kill()
    pg.await_idle()
    if not pg.rows("t", "id"):
        assert pg.sql(f"SELECT confirmed_flush_lsn < '{written}' {slot}") == "t"
    pg.run()
    assert pg.project.sql("SELECT count(*) AS n, count(DISTINCT id) AS ids FROM t") == [
        {"n": 100000, "ids": 100000}
    ]
    assert pg.sql(f"SELECT confirmed_flush_lsn >= '{written}' {slot}") == "t"


def test_d2_a_lost_position_is_refused_for_each_table(pg: Copy) -> None:
    pg.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
    pg.take("a", "b")
    pg.run()
    slot = pg.slot()
    drop = f"SELECT pg_drop_replication_slot('{slot}');"
    for n, loss in enumerate(
        [
            drop,
            drop + f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')",
            f"SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())",
        ]
    ):
        pg.await_idle()
        pg.sql(f"INSERT INTO a VALUES ({n}); INSERT INTO b VALUES ({n}); {loss}")
        assert "POSITION_LOST" in pg.run(status=1).text
        pg.run("--full-refresh", "a")
        pg.assert_equal("a")
        # The slot that serves `a` again must not pass for one that has served `b`.
        assert "POSITION_LOST" in pg.run(status=1).text
        assert len(pg.rows("b", "id")) == n
        pg.run("--full-refresh", "b")
        pg.assert_equal("b")


def test_d2_an_idle_feed_advances_its_slot(pg: Copy) -> None:
    pg.sql("CREATE TABLE quiet (id int PRIMARY KEY); CREATE TABLE busy (id int)")
    pg.take("quiet")
    pg.run()
    written = pg.sql(
        "INSERT INTO busy SELECT generate_series(1, 5000); SELECT pg_current_wal_lsn()"
    )
    pg.run()
    passed = f"confirmed_flush_lsn >= '{written}'"
    assert (
        pg.sql(f"SELECT {passed} FROM pg_replication_slots WHERE slot_name = '{pg.slot()}'") == "t"
    )
    pg.sql("INSERT INTO quiet VALUES (1)")
    pg.run()
    pg.assert_equal("quiet")


def test_d3_changes_come_in_the_order_of_their_commits(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY, v text)")
    pg.take(t=SCD2)
    pg.run()
    with pg.session() as first:
        first("BEGIN; INSERT INTO t VALUES (1, 'early')")
        pg.sql("INSERT INTO t VALUES (2, 'second')")
        pg.run()
        assert pg.rows("t", "id") == [(2,)]
        first("UPDATE t SET v = 'first' WHERE id = 2; COMMIT")
    pg.run()
    assert pg.history("t", "id, v") == [
        (1, "early", True),
        (2, "second", False),
        (2, "first", True),
    ]


def test_d3_a_transaction_that_is_open_during_a_snapshot_arrives_once(pg: Copy) -> None:
    pg.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (LIKE a INCLUDING ALL);")
    pg.sql("CREATE TABLE c (id int)")
    tables: dict[str, dict[str, str]] = {}
    # With the slot's first table, with one that is added later, and with one that has no key.
    for name, how in {"a": SCD2, "b": SCD2, "c": APPEND_ONLY}.items():
        tables[name] = how
        pg.take(**tables)
        with pg.session() as first:
            first(f"BEGIN; INSERT INTO {name} VALUES (1)")
            pg.sql(f"INSERT INTO {name} VALUES (2)")
            with pg.project.start("run") as weir:
                pg.wait_for(WEIR_WAITS)
                first(f"INSERT INTO {name} VALUES (3); COMMIT")
                assert weir.wait(60) == 0, weir.communicate()
        pg.run()
        assert sorted(row["id"] for row in pg.project.table(name)) == [1, 2, 3]


def test_d4_a_changed_key_leaves_no_ghost(pg: Copy) -> None:
    for name in ("one", "two"):
        pg.sql(
            f"CREATE TABLE {name} (id int PRIMARY KEY, v text); INSERT INTO {name} VALUES (6, 'a')"
        )
    pg.take("one", two=SCD2)
    pg.run()
    pg.sql("UPDATE one SET id = 7 WHERE id = 6; UPDATE two SET id = 7 WHERE id = 6")
    pg.run()
    assert pg.rows("one", "id, v") == [(7, "a")]
    assert pg.history("two", "id, v") == [(6, "a", False), (7, "a", True)]


def test_d4_a_table_without_identity_is_refused_and_stays_writable(pg: Copy) -> None:
    pg.sql("""CREATE TABLE keyless (id int); CREATE TABLE named (id int);
              CREATE TABLE mute (id int PRIMARY KEY); ALTER TABLE mute REPLICA IDENTITY NOTHING;
              CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE TABLE log (id int)""")
    pg.take("keyless", "mute", "deferred", named={"primary_keys": ["id"]}, log=APPEND_ONLY)
    text = pg.run(status=1).text
    assert "public.keyless has no primary key" in text
    assert "ALTER TABLE public.named REPLICA IDENTITY FULL;" in text
    assert "ALTER TABLE public.mute REPLICA IDENTITY DEFAULT;" in text
    assert "the key of public.deferred is deferrable" in text
    assert pg.sql("SELECT tablename FROM pg_publication_tables") == "log"
    for name in ("keyless", "named", "mute", "deferred", "log"):
        pg.sql(f"INSERT INTO {name} VALUES (1); UPDATE {name} SET id = 2; DELETE FROM {name}")


def test_d5_changes_without_row_events_are_followed(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
              CREATE TABLE other (id int PRIMARY KEY)""")
    pg.take("t", "other")
    pg.run()
    pg.sql(
        "ALTER TABLE t ADD zone text DEFAULT 'w'; INSERT INTO t VALUES (3); INSERT INTO other VALUES (1)"
    )
    pg.run()
    assert pg.rows("t", "id, zone") == [(1, "w"), (2, "w"), (3, "w")]
    pg.assert_equal("other")
    pg.sql("TRUNCATE t; INSERT INTO t VALUES (4)")
    assert pg.run().copies == []
    assert pg.rows("t", "id, zone") == [(4, "w")]


def test_d6_the_snapshot_and_the_log_decode_alike(pg: Copy) -> None:
    values = "9007199254740993, 12345678901234567890.12345, 'NaN', 'infinity', 'NaN'"
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY, big int8, exact numeric, nan numeric,
                               never timestamp, f float8);
               INSERT INTO t VALUES (1, {values})""")
    pg.take("t")
    pg.run()
    pg.sql(f"INSERT INTO t VALUES (2, {values})")
    pg.run()
    same = (9007199254740993, Decimal("12345678901234567890.12345"), None, None)
    assert pg.rows("t", "id, big, exact, nan, never") == [(1, *same), (2, *same)]
    assert all(math.isnan(f) for _, f in pg.rows("t", "id, f"))
    rescued = pg.project.sql("SELECT * FROM quarantine(TABLE(t)) ORDER BY id")
    assert [row["id"] for row in rescued] == [1, 2]
    for row in rescued:
        assert json.dumps('{"nan":"NaN","never":"infinity"}') in json.dumps(row)


def test_d7_a_cursor_reads_ties_and_late_rows_once(pg: Copy) -> None:
    for name in ("t", "appended"):
        pg.sql(f"""CREATE TABLE {name} (id int PRIMARY KEY, changed timestamptz NOT NULL);
                   INSERT INTO {name} VALUES (1, '2024-03-05 10:05Z')""")
    polled = {
        "query_based_connector_config": {"cursor_columns": ["changed"], "overlap": "5 minutes"}
    }
    del pg.definition["connector_type"]
    pg.take(t=polled | SCD2, appended=polled | APPEND_ONLY)
    pg.run()
    for name in ("t", "appended"):
        pg.sql(f"INSERT INTO {name} VALUES (2, '2024-03-05 10:05Z'), (3, '2024-03-05 10:01Z')")
    pg.run()
    pg.run()
    for name in ("t", "appended"):
        rows = sorted((row["id"], row["changed"]) for row in pg.project.table(name))
        assert [(key, changed.time()) for key, changed in rows] == [
            (1, datetime.time(10, 5)),
            (2, datetime.time(10, 5)),
            (3, datetime.time(10, 1)),
        ]
