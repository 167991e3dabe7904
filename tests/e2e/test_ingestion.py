"""What every table source has, shown on a real PostgreSQL."""

import json
from datetime import UTC, datetime

import pytest

from postgres_copy import APPEND_ONLY, LARGE_TEXT, SCD2

ORDERS = """
CREATE TABLE orders (id int PRIMARY KEY, city text, amount int, card text);
INSERT INTO orders VALUES (1, 'Oslo', 10, 'a'), (2, 'Rome', 20, 'b'), (3, 'Oslo', 30, 'c');
"""
TOTAL = "CREATE MATERIALIZED VIEW total AS SELECT sum(amount) AS amount FROM orders;"


def with_code(pg, code, name="a.sql"):
    spec = json.loads((pg.project.path / "weir.yml").read_text())
    spec["libraries"] = [{"glob": {"include": "code/**"}}]
    pg.project.write({"weir.yml": json.dumps(spec, indent=1), f"code/{name}": code})


def states(pg, *args, status=0):
    done = pg.project.weir("run", "--development", "--json", *args, status=status)
    return {t["name"].split(".")[-1]: t["state"] for t in json.loads(done.stdout)["tables"]}


def polled(pg, **config):
    pg.definition["connector_type"] = "QUERY_BASED"
    return {"query_based_connector_config": {"cursor_columns": ["changed"]} | config}


def test_each_scd_type_follows_the_same_changes(pg):
    pg.sql(ORDERS)
    pg.definition["objects"] = [
        {
            "table": {
                "source_schema": "public",
                "source_table": "orders",
                "destination_table": name,
                "table_configuration": how,
            }
        }
        for name, how in {"one": {}, "two": SCD2, "all": APPEND_ONLY}.items()
    ]
    pg.save()
    pg.run()
    pg.sql("""
        UPDATE orders SET amount = 11 WHERE id = 1; UPDATE orders SET amount = 12 WHERE id = 1;
        UPDATE orders SET amount = amount WHERE id = 3;
        DELETE FROM orders WHERE id = 2; INSERT INTO orders VALUES (4, 'Bern', 40)""")
    assert not pg.run().copies
    pg.assert_equal("one", "orders")
    assert pg.history("two", "id, amount") == [
        (1, 10, False), (1, 11, False), (1, 12, True), (2, 20, False), (3, 30, True), (4, 40, True),
    ]  # fmt: skip
    assert pg.rows("all", "amount") == [(n,) for n in (10, 11, 12, 20, 30, 30, 40)]
    gaps = """SELECT count(*) AS n FROM two a JOIN two b ON a.id = b.id
              AND a.__END_AT = b.__START_AT"""
    assert pg.project.sql(gaps) == [{"n": 2}]
    assert "Nothing new" in pg.run().text


def test_a_schema_brings_its_tables_and_later_ones(pg):
    pg.sql(ORDERS + 'CREATE TABLE tmp_1 (id int); CREATE TABLE "Line Items" (id int PRIMARY KEY)')
    schema = {
        "source_schema": "public",
        "destination_schema": "bronze",
        "exclude_tables": ["tmp_*"],
        "table_configuration": {"exclude_columns": ["card"]},
    }
    pg.definition["objects"] = [{"schema": schema}]
    pg.save()
    assert states(pg) == {"orders": "published", "line_items": "published"}
    assert pg.project.sql("SELECT * FROM bronze.orders WHERE id = 1") == [
        {"id": 1, "city": "Oslo", "amount": 10}
    ]
    pg.sql('CREATE TABLE later (id int PRIMARY KEY); DROP TABLE "Line Items"')
    drift = pg.weir("drift", status=1)
    assert "bronze.later" in drift
    assert "the source no longer has it" in drift
    assert states(pg) == {"orders": "unchanged", "later": "published"}
    # With no source to ask.
    pg.connection["port"] = 1
    pg.save()
    status = pg.weir("status")
    assert "bronze.later" in status
    assert "inactive" in status


def test_a_column_that_is_selected_later_is_backfilled_and_an_excluded_one_stays_out(pg):
    pg.sql(ORDERS)
    pg.take(orders=SCD2 | {"exclude_columns": ["card", "city"]})
    pg.run()
    pg.sql("ALTER TABLE orders RENAME card TO pan; UPDATE orders SET amount = 0 WHERE id = 1")
    pg.take(orders=SCD2 | {"exclude_columns": ["card"]})
    assert "'city' is newly selected" in pg.run().text
    assert "pan" not in pg.project.table("orders")[0]
    assert pg.history("orders", "id, amount, city") == [
        (1, 10, None, False), (1, 0, "Oslo", True),
        (2, 20, None, False), (2, 20, "Rome", True),
        (3, 30, None, False), (3, 30, "Oslo", True),
    ]  # fmt: skip


def test_rows_enter_and_leave_a_filter_which_may_be_edited(pg):
    pg.sql(ORDERS)
    pg.take(orders={"row_filter": "city = 'Oslo'", "include_columns": ["amount"]})
    pg.run()
    assert pg.project.table("orders") == [{"id": 1, "amount": 10}, {"id": 3, "amount": 30}]
    pg.sql(
        "UPDATE orders SET city = 'Oslo' WHERE id = 2; UPDATE orders SET city = NULL WHERE id = 1"
    )
    pg.run()
    assert pg.rows("orders", "id") == [(2,), (3,)]
    pg.take(orders={"row_filter": "amount < 25", "include_columns": ["amount"]})
    pg.run()
    assert pg.rows("orders", "id") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ({"row_filter": "cty = 'Oslo'"}, "cty"),
        ({"row_filter": "amount > rand()"}, "clock or random"),
        ({"row_filter": "current_date() > '2020-01-01'"}, "clock or random"),
        ({"include_columns": ["amont"]}, "did you mean 'amount'"),
        ({"exclude_columns": ["id"]}, "has the key 'id'"),
        ({"scd_type": "SCD_TYPE2"}, "did you mean 'SCD_TYPE_2'"),
        ({"include_columns": ["city"], "exclude_columns": ["card"]}, "cannot be combined"),
        ({"clustering_columns": ["nowhere"]}, "nowhere"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made_at_the_source(pg, how, expected):
    pg.sql(ORDERS)
    pg.take(orders=how)
    for text in pg.weir("dry-run", status=1), pg.run(status=1).text:
        assert expected.lower() in text.lower()
        assert "weir.yml:" in text
    assert pg.slot() == ""


def test_a_failure_holds_back_only_what_reads_the_table(pg):
    pg.sql(ORDERS + "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)")
    pg.take("orders", "notes")
    with_code(pg, TOTAL + "CREATE MATERIALIZED VIEW noted AS SELECT count(*) AS n FROM notes")
    pg.run()
    pg.sql("ALTER TABLE notes RENAME TO gone; DELETE FROM orders WHERE id = 1")
    assert states(pg, status=1) == {
        "orders": "published", "total": "published", "notes": "failed", "noted": "skipped",
    }  # fmt: skip
    assert pg.project.table("total") == [{"amount": 50}]


def test_a_failure_downstream_does_not_hold_back_the_copy_or_its_slot(pg):
    pg.sql(ORDERS)
    pg.take("orders")
    with_code(pg, TOTAL)
    pg.run()
    with_code(pg, TOTAL.replace("sum(amount)", "sum(missing)"))
    pg.sql("DELETE FROM orders WHERE id = 1")
    written = pg.sql("SELECT pg_current_wal_lsn()")
    assert states(pg, status=1) == {"orders": "published", "total": "failed"}
    pg.wait_for(f"confirmed_flush_lsn >= '{written}' FROM pg_replication_slots"
                " WHERE database = current_database()")  # fmt: skip


def test_a_failed_check_of_the_copy_holds_back_its_readers(pg):
    pg.sql(ORDERS)
    pg.take("orders")
    with_code(pg, TOTAL)
    spec = json.loads((pg.project.path / "weir.yml").read_text())
    spec["checks"] = {"positive": "SELECT * FROM orders WHERE amount < 0"}
    pg.project.write({"weir.yml": json.dumps(spec)})
    pg.run()
    pg.sql("UPDATE orders SET amount = -1 WHERE id = 1")
    assert states(pg, status=1) == {"orders": "published", "total": "held back"}
    assert pg.project.table("total") == [{"amount": 60}]


def test_the_drift_report_comes_before_any_update_and_names_what_would_break(pg):
    pg.sql(ORDERS)
    pg.take("orders")
    with_code(pg, TOTAL)
    pg.run()
    assert "No drift in 1 table" in pg.weir("drift")
    pg.sql(
        "ALTER TABLE orders RENAME amount TO cents; ALTER TABLE orders ADD zone text DEFAULT 'w'"
    )
    before = sorted(pg.project.path.rglob("*"))
    report = json.loads(pg.project.weir("drift", "--json", status=1).stdout)
    (table,) = report["tables"]
    assert [(c["change"], c["column"]) for c in table["changes"]] == [
        ("renamed", "cents"), ("added", "zone"),
    ]  # fmt: skip
    assert (table["action"], table["downstream"]) == ("backfill", ["main.default.total"])
    assert [broken["name"] for broken in report["broken"]] == ["total"]
    assert "total would then fail" in pg.weir("drift", status=1)
    assert "a snapshot of public.orders" in pg.weir("plan", status=1)
    assert sorted(pg.project.path.rglob("*")) == before


def test_a_policy_refreshes_one_table_and_its_history_and_readers_survive(pg):
    pg.sql(ORDERS + "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)")
    pg.take("notes", orders=SCD2)
    feed = "SELECT id, _change_type AS kind FROM STREAM orders WITH (readChangeFeed = true)"
    with_code(pg, f"CREATE STREAMING TABLE feed AS {feed}")
    pg.run()
    pg.sql("UPDATE orders SET amount = 11 WHERE id = 1")
    pg.run()
    recreate = """ALTER TABLE orders RENAME TO old;
        CREATE TABLE orders (LIKE old INCLUDING ALL);
        INSERT INTO orders SELECT * FROM old WHERE id <> {}; DROP TABLE old"""
    pg.sql(recreate.format(2))
    assert "auto_full_refresh_policy" in pg.run(status=1).text

    pg.take("notes", orders=SCD2 | {"auto_full_refresh_policy": {"enabled": True}})
    with_code(pg, f"CREATE STREAMING TABLE feed AS {feed}")
    seen = len(pg.project.table("feed"))
    assert all("orders" in statement for statement in pg.run().copies)
    assert pg.history("orders", "id, amount") == [
        (1, 10, False), (1, 11, True), (2, 20, False), (3, 30, True),
    ]  # fmt: skip
    assert len(pg.project.table("feed")) == seen + 2

    pg.sql(recreate.format(3))
    assert "its auto_full_refresh_policy does so from" in pg.run(status=1).text
    assert states(pg, "--full-refresh", "orders")["orders"] == "published"
    pg.run()
    assert pg.rows("orders", "id") == [(1,)]
    assert len(pg.project.table("feed")) == seen + 4


def test_history_is_given_up_only_by_force(pg):
    pg.sql(ORDERS)
    pg.take(orders=SCD2)
    pg.run()
    pg.take("orders")
    assert "--full-refresh orders --force" in pg.run(status=1).text
    assert "WOULD_LOSE_DATA" in pg.run("--full-refresh", "orders", status=1).text
    pg.run("--full-refresh", "orders", "--force")
    assert list(pg.project.table("orders")[0]) == ["id", "city", "amount", "card"]
    pg.sql("DELETE FROM orders WHERE id = 1")
    pg.run()
    pg.assert_equal("orders")


def test_a_retyped_column_leaves_its_earlier_values_in_the_history(pg):
    pg.sql(ORDERS)
    pg.take(orders=SCD2)
    pg.run()
    pg.sql("ALTER TABLE orders ALTER card TYPE int USING ascii(card)")
    assert "changes from" in pg.run(status=1).text
    pg.run("--full-refresh", "orders")
    assert pg.history("orders", "id, card, card_old1")[:2] == [
        (1, None, "a", False), (1, 97, None, True),
    ]  # fmt: skip


def test_repairs_leave_the_copy_with_its_source(pg):
    pg.sql(ORDERS)
    pg.take(orders=SCD2)
    with_code(pg, TOTAL.replace(";", " WHERE __END_AT IS NULL"))
    pg.run()
    pg.sql("DELETE FROM orders WHERE id = 1")
    pg.run()
    pg.weir("rollback")
    assert pg.project.table("total") == [{"amount": 60}]
    assert pg.rows("orders", "id") == [(2,), (3,)]
    assert "--full-refresh orders" in pg.weir("backfill", "orders", "--where", "id = 1", status=1)
    assert "CANNOT_REPAIR" in pg.run("--reset-checkpoint", "orders", status=1).text
    pg.run()
    pg.weir("sql", "DELETE FROM orders WHERE id = 1")
    pg.weir("maintain")
    pg.sql("UPDATE orders SET amount = 21 WHERE id = 2")
    assert not pg.run().copies
    assert pg.history("orders", "id, amount") == [(2, 20, False), (2, 21, True), (3, 30, True)]
    assert pg.project.table("total") == [{"amount": 51}]


def test_python_sees_a_column_in_the_update_that_brings_it(pg):
    pg.sql(ORDERS)
    pg.take("orders")
    code = """import dlt
@dlt.table
def shout():
    df = spark.read.table("orders")
    return df.toDF(*[name.upper() for name in df.columns])
"""
    with_code(pg, code, "a.py")
    pg.run()
    pg.sql("ALTER TABLE orders ADD note text")
    pg.run()
    assert list(pg.project.table("shout")[0]) == ["ID", "CITY", "AMOUNT", "CARD", "NOTE"]


def test_a_cursor_dates_the_history_and_sees_soft_deletes(pg):
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY, v int, gone bool, changed timestamptz);
              INSERT INTO t VALUES (1, 1, false, '2026-01-01Z'), (2, 1, NULL, '2026-01-01Z')""")
    pg.take(t=SCD2 | polled(pg, deletion_condition="gone"))
    pg.run()
    pg.sql("UPDATE t SET v = 2, gone = id = 2, changed = '2026-01-03Z'")
    pg.run()
    first, third = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 3))
    assert pg.history("t", "id, __START_AT, __END_AT") == [
        (1, first, third, False), (1, third, None, True), (2, first, third, False),
    ]  # fmt: skip
    assert "Nothing new" in pg.run().text


def test_rows_that_share_a_key_are_ordered_by_their_cursor_or_refused(pg):
    pg.sql("""CREATE TABLE t (id int, v int, changed timestamptz);
              INSERT INTO t VALUES (1, 2, '2026-01-01 10:01Z'), (1, 1, '2026-01-01 10:00Z')""")
    pg.definition["connector_type"] = "QUERY_BASED"
    pg.take(t=SCD2 | {"primary_keys": ["id"]})
    assert "different rows with one key, such as (id = 1)" in pg.run(status=1).text
    pg.take(t=SCD2 | {"primary_keys": ["id"]} | polled(pg))
    pg.run()
    pg.sql("INSERT INTO t VALUES (1, 4, '2026-01-01 10:03Z'), (1, 3, '2026-01-01 10:02Z')")
    pg.run()
    assert "Nothing new" in pg.run().text
    assert pg.history("t", "id, v") == [(1, 1, False), (1, 2, False), (1, 3, False), (1, 4, True)]


def test_an_append_only_poll_keeps_twins_and_repeats_nothing(pg):
    twin = "INSERT INTO t (v, changed) VALUES (1, '2026-01-01Z');"
    pg.sql("CREATE TABLE t (v int, changed timestamptz);" + twin * 2)
    pg.take(t=APPEND_ONLY | polled(pg))
    pg.run()
    pg.sql(twin + "ALTER TABLE t ADD zone text DEFAULT 'w'")
    pg.run()
    pg.run("--full-refresh", "t")
    assert pg.rows("t", "v") == [(1,)] * 3


def test_a_source_that_has_lost_most_rows_is_not_followed_by_accident(pg):
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 200) AS id")
    pg.definition["connector_type"] = "QUERY_BASED"
    pg.take(t={"primary_keys": ["id"]})
    pg.run()
    pg.sql("DELETE FROM t WHERE id > 10")
    assert "would delete 190 of 200 live keys" in pg.run(status=1).text
    pg.sql("INSERT INTO t SELECT generate_series(11, 150)")
    pg.run()
    pg.assert_equal("t")
    pg.sql("DELETE FROM t WHERE id > 10")
    pg.run("--force")
    pg.assert_equal("t")


def test_a_key_that_does_not_fit_stops_the_table_until_it_is_text(pg):
    pg.sql("CREATE TABLE t (id numeric PRIMARY KEY); INSERT INTO t VALUES (1), ('NaN'), (1e30)")
    pg.take("t")
    assert "string_columns" in pg.run(status=1).text
    pg.take(t={"string_columns": ["id"]})
    pg.run()
    assert pg.rows("t", "id") == [("1",), ("1" + "0" * 30,), ("NaN",)]


def test_the_slot_is_dropped_only_by_force_while_tables_follow_it(pg):
    pg.sql(ORDERS)
    pg.take("orders")
    assert "did you mean 'db'" in pg.weir("connection", "test", "dbb", status=1).lower()
    pg.run()
    assert "--force" in pg.weir("connection", "drop", "db", status=1)
    slot = pg.slot()
    assert slot
    assert slot in pg.weir("connection", "drop", "db", "--force")
    assert pg.slot() == ""
    assert "needs a new snapshot" in pg.run(status=1).text
    pg.assert_equal("orders")


def test_a_large_value_is_looked_up_only_for_a_row_that_needs_it(pg):
    pg.sql(f"""CREATE TABLE t (id int PRIMARY KEY, v int, big text);
               INSERT INTO t VALUES (1, 0, {LARGE_TEXT}), (2, 1, {LARGE_TEXT})""")
    pg.take(t=APPEND_ONLY | {"row_filter": "v > 0", "exclude_columns": ["big"]})
    pg.run()
    pg.take(t=APPEND_ONLY | {"row_filter": "v > 0"})
    pg.sql("UPDATE t SET v = -1 WHERE id = 1")
    assert not pg.run().copies
    pg.sql("UPDATE t SET v = 2 WHERE id = 2")
    pg.run()
    assert pg.rows("t", "v, big") == [(1, None), (2, pg.sql("SELECT big FROM t WHERE id = 2"))]
    notices = "SELECT message FROM event_log(TABLE(t)) WHERE event_type = 'notice'"
    logged = " ".join(row["message"] for row in pg.project.sql(notices))
    assert "'big' is newly selected" in logged
