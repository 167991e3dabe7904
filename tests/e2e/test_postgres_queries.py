"""Copies that are kept by queries, with no log."""

import datetime as dt
from typing import Any

import pytest

from postgres_copy import APPEND_ONLY, Copy


@pytest.fixture(autouse=True)
def _query_based(pg: Copy) -> None:
    del pg.definition["connector_type"]


def by(cursor: str, **more: Any) -> dict[str, Any]:
    return {"query_based_connector_config": {"cursor_columns": [cursor]} | more}


def test_a_poll_reads_from_its_mark_and_makes_nothing_at_the_source(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY, version int2 NOT NULL, v text)")
    pg.take(t=by("version", overlap=40000))
    pg.run()
    pg.sql("INSERT INTO t VALUES (1, 5, 'a'), (2, 7, 'b')")
    pg.run()
    pg.sql("UPDATE t SET version = 8, v = 'c' WHERE id = 1")
    (poll,) = pg.run().copies
    assert """"version" >= '-39993'""" in poll
    pg.assert_equal("t")
    assert (pg.slot(), pg.sql("TABLE pg_publication")) == ("", "")


def test_null_and_far_off_cursors_lose_no_rows(pg: Copy) -> None:
    kinds = {"zoned": "timestamptz", "naive": "timestamp", "days": "date"}
    pg.server.run(f"ALTER DATABASE {pg.database} SET TimeZone = 'America/Los_Angeles'")
    for name, kind in kinds.items():
        # The third is ahead of the server's local time, though not of UTC.
        pg.sql(f"""CREATE TABLE {name} (id int PRIMARY KEY, at {kind});
                   INSERT INTO {name} VALUES (1, now() - interval '3 days'), (2, '2999-01-01'),
                                             (3, now() + interval '5 hours'), (4, NULL)""")
    pg.sql(
        "CREATE TABLE amounts (id int PRIMARY KEY, at numeric); INSERT INTO amounts VALUES (1, 1.5), (2, 'NaN')"
    )
    pg.take(**{name: by("at") for name in [*kinds, "amounts"]})
    pg.run()
    pg.run()
    for name in kinds:
        pg.sql(f"INSERT INTO {name} VALUES (5, now()), (6, NULL)")
    pg.sql("INSERT INTO amounts VALUES (3, 2)")
    pg.run()
    for name in [*kinds, "amounts"]:
        pg.assert_equal(name, f"(SELECT id FROM {name}) q")


def test_deletes_are_seen_only_by_a_sweep_or_without_a_cursor(pg: Copy) -> None:
    for name in ("polled", "swept", "compared"):
        pg.sql(f"CREATE TABLE {name} (id int PRIMARY KEY); INSERT INTO {name} VALUES (1), (2)")
    sweep = by("id", hard_deletion_sync_min_interval_in_seconds=0)
    pg.take("compared", polled=by("id"), swept=sweep)
    pg.run()
    pg.sql(
        "DELETE FROM polled WHERE id = 1; DELETE FROM swept WHERE id = 1; DELETE FROM compared WHERE id = 1"
    )
    pg.run()
    assert pg.rows("polled", "id") == [(1,), (2,)]
    assert pg.rows("swept", "id") == pg.rows("compared", "id") == [(2,)]


def test_views_and_generated_columns_are_read(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
              INSERT INTO t VALUES (1), (20);
              CREATE FUNCTION least_id() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN min(id) FROM t; END';
              CREATE VIEW v AS SELECT id, least_id() AS n FROM t;
              CREATE MATERIALIZED VIEW m AS TABLE t""")
    keyed = {"primary_keys": ["id"]}
    pg.take(t=by("id"), v=keyed | by("id"), m=keyed)
    pg.run()
    for change in (
        "INSERT INTO t VALUES (30); REFRESH MATERIALIZED VIEW m",
        "CREATE OR REPLACE VIEW v AS SELECT id, twice AS n FROM t",
        "DROP VIEW v; CREATE VIEW v AS SELECT -twice AS n, id FROM t; ALTER TABLE t ADD c int DEFAULT 7",
    ):
        pg.sql(change)
        pg.run()
        for name in ("t", "v", "m"):
            pg.assert_equal(name)


def test_what_suits_only_one_way_of_reading_is_refused_in_the_other(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY, flag bool); CREATE VIEW v AS TABLE t;
              CREATE UNLOGGED TABLE u (id int PRIMARY KEY)""")
    pg.take(t=by("flag"))
    assert "the cursor 'flag' of public.t is a boolean" in pg.run(status=1).text
    pg.definition["connector_type"] = "CDC"
    pg.take("v", "u", t=by("id"))
    text = pg.run(status=1).text
    assert "public.v is a view" in text
    assert "public.u is unlogged" in text
    assert "public.t has a cursor" in text


def test_a_cursor_that_goes_back_is_noticed(pg: Copy) -> None:
    for name in ("t", "log"):
        pg.sql(f"""CREATE TABLE {name} (id serial PRIMARY KEY, v text);
                   INSERT INTO {name} (v) SELECT 'old' FROM generate_series(1, 5)""")
    pg.take(t=by("id"), log=by("id") | APPEND_ONLY)
    pg.run()
    assert "is below" not in pg.run().text
    for name in ("t", "log"):
        pg.sql(f"TRUNCATE {name} RESTART IDENTITY; INSERT INTO {name} (v) VALUES ('new'), ('new')")
    text = pg.run().text
    pg.assert_equal("t")
    assert "public.log was truncated or rewritten" in text
    assert "every 'id' of public.log is below 5" in text
    assert "of public.t is below" not in text


def test_a_view_is_evaluated_in_the_databases_time_zone(pg: Copy) -> None:
    pg.server.run(f"ALTER DATABASE {pg.database} SET TimeZone = 'America/Los_Angeles'")
    # In 1850, the zone's offset had seconds.
    pg.sql("""CREATE TABLE t (id int, at timestamptz);
              INSERT INTO t VALUES (1, '1850-01-01 00:00Z'), (2, '2024-01-02 04:00Z');
              CREATE VIEW v AS SELECT id, at, at AS spelt, at::date::text AS day FROM t""")
    pg.take(v=by("at") | {"primary_keys": ["id"], "string_columns": ["spelt"]})
    pg.run()
    pg.sql("INSERT INTO t VALUES (3, '2024-01-02 04:01Z')")
    assert "is below" not in pg.run().text
    assert pg.rows("v", "at, spelt, day") == [
        (dt.datetime(1850, 1, 1, tzinfo=dt.timezone.utc), "1850-01-01 00:00:00+00", "1849-12-31"),
        (
            dt.datetime(2024, 1, 2, 4, tzinfo=dt.timezone.utc),
            "2024-01-02 04:00:00+00",
            "2024-01-01",
        ),
        (
            dt.datetime(2024, 1, 2, 4, 1, tzinfo=dt.timezone.utc),
            "2024-01-02 04:01:00+00",
            "2024-01-01",
        ),
    ]
    pg.server.run(f"ALTER DATABASE {pg.database} SET TimeZone = 'Asia/Tokyo'")
    pg.run()
    pg.assert_equal("v", "(SELECT id, day FROM v) q")
