"""Servers that crash, fail over and run out of log, and a weir that is stopped or killed."""

import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from harness import Project
from postgres_copy import APPEND_ONLY, LARGE_TEXT, SCD2, Copy
from postgres_server import running

ROUNDS = int(os.environ.get("WEIR_POSTGRES_ROUNDS", "4"))
SEED = int(os.environ.get("WEIR_SEED", "1"))


def test_a_crash_of_the_server_repeats_nothing_and_a_restore_is_noticed(project: Project) -> None:
    with running() as server:
        pg = Copy(server, project, "postgres")
        pg.sql("CREATE TABLE log (id int); CREATE TABLE ballast (n int)")
        pg.take(log=APPEND_ONLY)
        pg.run()
        pg.sql("SET synchronous_commit = off; INSERT INTO log VALUES (1)")
        pg.run()
        assert pg.rows("log", "id") == [(1,)]
        server.restart(crash=True)
        pg.sql("INSERT INTO log VALUES (2)")
        pg.run()
        pg.assert_equal("log")

        # A standby that has the slot takes over, with all that weir has read.
        server.put("standby.signal", b"")
        server.restart()
        assert "standby" in pg.weir("connection", "test", "db", status=1)
        pg.sql("SELECT pg_promote(); INSERT INTO log VALUES (3)")
        pg.run()
        pg.assert_equal("log")

        server.stop(crash=False)
        subprocess.run(["cp", "-a", "data", "backup"], cwd=server.folder, check=True)
        server.start()
        pg.sql("INSERT INTO log VALUES (4)")
        pg.run()
        server.stop()
        (server.folder / "data").rename(server.folder / "lost")
        (server.folder / "backup").rename(server.folder / "data")
        server.put("standby.signal", b"")
        server.start()
        # The new timeline grows past weir's position, with a row in the stretch that it has passed.
        pg.sql("""SELECT pg_promote(); INSERT INTO log VALUES (5);
                  INSERT INTO ballast SELECT generate_series(1, 20000)""")
        assert "gone back to a time before its position" in pg.run(status=1).text


@pytest.mark.parametrize("stretch", ["read", "quiet", "copied"])
def test_a_restore_on_the_same_timeline_is_noticed(project: Project, stretch: str) -> None:
    """What the backup lacks was read from the log, had no changes, or came with a snapshot."""
    with running() as server:
        pg = Copy(server, project, "postgres")
        pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
        pg.sql("CREATE TABLE ballast (n int)")
        pg.take("t")
        pg.run()
        server.stop(crash=False)
        subprocess.run(["cp", "-a", "data", "backup"], cwd=server.folder, check=True)
        server.start()
        pg.sql("INSERT INTO ballast SELECT generate_series(1, 3000)")
        if stretch != "quiet":
            pg.sql("INSERT INTO t VALUES (2)")
        pg.run(*(["--full-refresh", "t"] if stretch == "copied" else []))
        server.stop()
        (server.folder / "data").rename(server.folder / "lost")
        (server.folder / "backup").rename(server.folder / "data")
        server.start()
        if stretch == "quiet":
            pg.sql("INSERT INTO t VALUES (3)")
        pg.sql("INSERT INTO ballast SELECT generate_series(1, 30000)")
        for _ in range(2):
            assert "gone back to a time before its position" in pg.run(status=1).text
        pg.run("--full-refresh", "t")
        pg.sql("INSERT INTO t VALUES (4)")
        server.restart(crash=True)
        assert pg.run().copies == []
        pg.assert_equal("t")


def test_a_dropped_table_does_not_hold_the_slot(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE gone (id int PRIMARY KEY)")
    pg.take("t", "gone")
    pg.run()
    written = pg.sql("DROP TABLE gone; INSERT INTO t VALUES (1); SELECT pg_current_wal_lsn()")
    pg.run(status=1)
    slot = f"pg_replication_slots WHERE slot_name = '{pg.slot()}'"
    assert pg.sql(f"SELECT confirmed_flush_lsn >= '{written}' FROM {slot}") == "t"


def test_weir_warns_before_the_log_runs_out_and_refuses_after(project: Project) -> None:
    limits = {"max_slot_wal_keep_size": "64MB", "max_wal_size": "1GB", "min_wal_size": "32MB"}
    with running(**limits) as server:
        pg = Copy(server, project, "postgres")
        pg.sql("CREATE TABLE t (id int PRIMARY KEY)")
        pg.take("t")
        assert "will be lost" not in pg.run().text
        segment = "INSERT INTO t SELECT count(*) FROM t; SELECT pg_switch_wal();"
        pg.sql(segment * 3)
        assert "will be lost after" in pg.weir("connection", "test", "db")
        assert "will be lost after" in pg.run().text
        pg.await_idle()
        pg.sql(segment * 6 + "CHECKPOINT")
        assert "the server has removed log" in pg.run(status=1).text
        assert "has lost its log" in pg.weir("connection", "test", "db", status=1)
        pg.run("--full-refresh", "t")
        pg.sql(segment)
        pg.run()
        pg.assert_equal("t")


def test_another_database_of_the_same_shape_is_not_taken_for_the_source(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pg.take("t")
    pg.run()
    pg.await_idle()
    pg.server.run(f"CREATE DATABASE {pg.database}_twin TEMPLATE {pg.database}")
    pg.connection["database"] += "_twin"
    pg.save()
    assert "in another database" in pg.run(status=1).text


@pytest.mark.parametrize("blocker", ["LOCK TABLE t", "SELECT pg_current_xact_id()"])
def test_a_wait_for_another_session_ends_on_a_request_to_stop(pg: Copy, blocker: str) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pg.take("t")
    with pg.session() as other:
        other(f"BEGIN; {blocker}")
        with pg.project.start("run") as weir:
            pg.wait_for("count(*) > 0 FROM pg_locks WHERE NOT granted")
            weir.send_signal(signal.SIGINT)
            assert weir.wait(10) != 0
        pg.await_idle()
    assert pg.slot() == ""
    pg.run()
    pg.assert_equal("t")


def test_a_snapshot_goes_on_after_its_connection_is_cut(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 3000)")
    pg.definition["snapshot"] = {"chunk_rows": 100, "max_rows_per_second": 1500}
    pg.take("t")
    mine = "FROM pg_stat_activity WHERE application_name = 'weir'"
    with pg.project.start("run") as weir:
        pg.wait_for(f"count(*) > 0 {mine} AND query ~ '[.]>[)] [(].[0-9]{{4}}'")
        pg.sql(f"SELECT pg_terminate_backend(pid) {mine}; UPDATE t SET id = -id WHERE id % 500 = 0")
        assert weir.wait(60) == 0, weir.communicate()
    pg.assert_equal("t")


class Churn:
    """Writes to the tables `one` and `two` alike, and now and then alters them."""

    def __init__(self, pg: Copy, seed: int, alters: bool) -> None:
        self.pg = pg
        self.random = random.Random(seed)
        self.alters = alters
        self.columns: list[str] = []
        self.made = 0

    def write(self) -> str:
        key, other, value = (self.random.randrange(400) for _ in range(3))
        column = self.random.choice(["n", *self.columns])
        return self.random.choice(
            [
                f"INSERT INTO @ (id, n) VALUES ({key}, {value}) ON CONFLICT DO NOTHING",
                f"INSERT INTO @ (id, n) VALUES ({key}, {value}) ON CONFLICT (id) DO UPDATE SET n = 0",
                f"UPDATE @ SET {column} = {value} WHERE id BETWEEN {key} AND {key + 9}",
                f"UPDATE @ SET body = left({LARGE_TEXT}, 4000) WHERE id = {key}",
                f"UPDATE @ SET id = {other} WHERE id = {key} AND NOT EXISTS (SELECT FROM @ WHERE id = {other})",
                f"DELETE FROM @ WHERE id = {key}",
            ]
        )

    def alter(self, may_rewrite: bool) -> str:
        self.made += 1
        new = f"c{self.made}"
        kinds = range(7) if may_rewrite else [0, 0, 4, 5, 6, 6]
        kind = self.random.choice(kinds) if self.columns else 0
        if kind < 2:
            self.columns.append(new)
            return f"ALTER TABLE @ ADD {new} int" + (f" DEFAULT {self.made}" if kind else "")
        old = self.random.choice(self.columns)
        if kind == 2:
            return f"ALTER TABLE @ ALTER {old} TYPE bigint USING {old} + 1"
        if kind == 3:
            return f"ALTER TABLE @ DROP {old}, ADD {old} bigint"
        if kind == 4:
            return "TRUNCATE @; INSERT INTO @ (id) SELECT generate_series(0, 400, 2)"
        self.columns.remove(old)
        if kind == 5:
            return f"ALTER TABLE @ DROP {old}"
        self.columns.append(new)
        return f"ALTER TABLE @ RENAME {old} TO {new}"

    def run(self, stop: threading.Event, may_rewrite: bool) -> None:
        with self.pg.session() as run:
            while not stop.wait(0.02):
                steps = [self.write() for _ in range(self.random.randint(1, 4))]
                alters = self.alters and self.random.random() < 0.05
                if alters:
                    steps.append(self.alter(may_rewrite))
                body = ";".join([*steps, "INSERT INTO log VALUES (nextval('numbers'))"])
                both = body.replace("@", "one") + ";" + body.replace("@", "two")
                if alters:
                    run(f"BEGIN; LOCK one, two; {both}; COMMIT")
                else:
                    # Writers that meet give way; the next transaction is as good.
                    guard = "EXCEPTION WHEN deadlock_detected OR unique_violation THEN NULL"
                    run(f"DO $$ BEGIN {both}; {guard}; END $$")


def test_a_table_under_writes_changes_and_kills_ends_equal_to_its_source(pg: Copy) -> None:
    print(f"WEIR_SEED={SEED}")
    chance = random.Random(SEED)
    pg.server.run(f"""ALTER DATABASE {pg.database} SET deadlock_timeout = '50ms';
                      ALTER DATABASE {pg.database} RESET log_statement""")
    for name in ("one", "two"):
        pg.sql(f"""CREATE TABLE {name} (id int PRIMARY KEY, n int, body text);
                   INSERT INTO {name} SELECT i, i, CASE WHEN i % 4 = 1 THEN left({LARGE_TEXT}, 4000) || i END
                   FROM generate_series(1, 400, 2) i""")
    pg.sql("CREATE TABLE log (n int); CREATE SEQUENCE numbers")
    pg.definition["snapshot"] = {"chunk_rows": 40}
    pg.take("one", two=SCD2, log=APPEND_ONLY)
    writers = [Churn(pg, SEED * 2, alters=True), Churn(pg, SEED * 2 + 1, alters=False)]
    kills = 0
    pace = 0.5  # About how long an update takes.

    def update_or_kill() -> None:
        nonlocal kills, pace
        start = time.monotonic()
        with pg.project.start("run") as weir:
            try:
                _, errors = weir.communicate(timeout=chance.uniform(0, 1.5 * pace))
                assert weir.returncode == 0 or "SOURCE_SCHEMA_CHANGED" in errors, errors
                pace = time.monotonic() - start
            except subprocess.TimeoutExpired:
                weir.kill()
                kills += 1
                pace *= 1.2

    for round_number in range(ROUNDS):
        stop = threading.Event()
        # A backfill would mend what the log got wrong, so every other round has no need of one.
        with ThreadPoolExecutor() as pool:
            work = [pool.submit(writer.run, stop, round_number % 2 == 0) for writer in writers]
            try:
                for _ in range(3):
                    update_or_kill()
            finally:
                stop.set()
        for each in work:
            each.result()
        pg.run()
        for name in ("one", "two", "log"):
            pg.assert_equal(name)
    assert kills > 0
    versions = sorted(pg.project.table("two"), key=lambda row: (row["id"], row["__START_AT"]))
    for earlier, later in pairwise(versions):
        if earlier["id"] == later["id"]:
            assert earlier["__START_AT"] < earlier["__END_AT"] <= later["__START_AT"]
