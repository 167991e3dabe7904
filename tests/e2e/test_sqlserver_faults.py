"""Whatever happens to SQL Server or to weir, no change is skipped and none comes twice."""

import os
import random
import signal
import time

import pytest

from sqlserver_source import table
from sqlserver_standin.server import Fault
from sqlserver_standin.values import SqlError

BOTH = ("tracked", "captured")
COLUMNS = "id int PRIMARY KEY, n int"
PAGE, TRACKED_ROWS, CAPTURED_ROWS = (
    r"SELECT TOP.* ORDER BY",
    r"CHANGETABLE.* JOIN",
    r"_CT\] AS c LEFT",
)
AUTO_REFRESH = {"auto_full_refresh_policy": {"enabled": True, "min_interval_hours": 0}}


def numbered(count: int) -> str:
    return ", ".join(f"({id}, 0)" for id in range(1, count + 1))


@pytest.fixture
def synced(mssql):
    """Both tables, each copied with the row (1, 0)."""
    for name in BOTH:
        mssql.create(name, COLUMNS, "(1, 0)")
    mssql.define(*BOTH)
    mssql.sync()
    return mssql


def await_true(condition) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def assert_both(mssql, rows: list[tuple]) -> None:
    assert mssql.rows("tracked") == mssql.rows("captured") == rows


def test_d2_changes_that_are_cleaned_up_during_a_read_are_not_skipped(synced):
    synced.both("INSERT INTO {t} VALUES (2, 0)")
    synced.standin.before(f"{TRACKED_ROWS}|{CAPTURED_ROWS}", synced.state.clean_up)
    said = synced.sync(status=1)
    assert said.count("POSITION_LOST") == said.count("needs a new snapshot") == 2
    assert "Change Tracking has cleaned up" in said
    assert "CDC has cleaned up" in said
    assert_both(synced, [(1, 0)])

    synced.define(*BOTH, table_configuration=AUTO_REFRESH)
    synced.sync()
    assert_both(synced, [(1, 0), (2, 0)])


@pytest.mark.parametrize("shows_fork", [True, False])
def test_d2_a_restore_is_noticed(mssql, shows_fork):
    mssql.state.fork = mssql.state.fork if shows_fork else None
    for name in BOTH:
        mssql.create(name, COLUMNS, "(1, 0)")
    mssql.define(*BOTH)
    restore = mssql.standin.back_up(mssql.name)
    for id in range(2, 8):
        mssql.both(f"INSERT INTO {{t}} VALUES ({id}, 0)")
    mssql.sync()
    restore()
    # With a fork to tell by, it does not matter that the counters have passed where they were.
    for _ in range(20 if shows_fork else 0):
        mssql.both("UPDATE {t} SET n = 0")
    said = mssql.sync(status=1)
    reasons = ["database was restored"] if shows_fork else ["version has gone back", "log has gone"]
    assert all(reason in said for reason in reasons)
    assert "'tracked' needs a new snapshot" in said
    assert "'captured' needs a new snapshot" in said
    mssql.sync("--full-refresh-all")
    assert_both(mssql, [(1, 0)])


def test_d2_d5_breaks_in_the_changes_demand_a_snapshot_of_those_tables_alone(mssql):
    broken = ["tracked_emptied", "tracked_paused", "tracked_remade", "captured_paused"]
    for name in [*broken, "tracked"]:
        mssql.create(name, COLUMNS, "(1, 0)")
    mssql.define(*broken, "tracked")
    mssql.sync()
    # The database's version has not moved, so that of this table says nothing.
    mssql.run("TRUNCATE TABLE tracked_emptied; INSERT INTO tracked_emptied VALUES (4, 0)")
    mssql.run("ALTER TABLE tracked_paused DISABLE CHANGE_TRACKING")
    mssql.run(
        "EXEC sys.sp_cdc_disable_table @source_schema = N'dbo', @source_name = N'captured_paused', "
        "@capture_instance = N'dbo_captured_paused'"
    )
    mssql.both("UPDATE {t}_paused SET id = 4")
    mssql.track("tracked_paused")
    mssql.capture("captured_paused")
    mssql.run("DROP TABLE tracked_remade; UPDATE tracked SET id = 4")
    mssql.create("tracked_remade", COLUMNS, "(4, 0)")

    said = mssql.sync(status=1)
    assert mssql.rows("tracked") == [(4, 0)]
    for name in broken:
        assert f"'{name}' needs a new snapshot" in said
        assert mssql.rows(name) == [(1, 0)]
    mssql.define(*broken, "tracked", table_configuration=AUTO_REFRESH)
    mssql.sync()
    assert [mssql.rows(name) for name in broken] == [[(4, 0)]] * len(broken)


def test_warns_before_retention_runs_out_and_of_a_stopped_job(synced):
    synced.state.hours_ahead = 40
    synced.run("EXEC sys.sp_cdc_stop_job @job_type = N'capture'")
    synced.both("INSERT INTO {t} VALUES (2, 0)")
    said = synced.sync()
    assert (
        "dbo.tracked was last read 40 hours ago, and Change Tracking keeps changes for only 2 days"
        in said
    )
    assert "dbo.captured was last read 40 hours ago, and CDC keeps changes for only 3 days" in said
    assert f"the capture job of '{synced.name}' is stopped or 40 hours behind" in said

    for line in said.splitlines():
        if "run: " in line:
            synced.run(line.partition("run: ")[2])
    assert "warning" not in synced.sync()
    assert (synced.state.retention, synced.state.cdc_retention) == ((7, 3), 10_080)
    assert_both(synced, [(1, 0), (2, 0)])


def test_a_snapshot_waits_for_the_capture_job_to_reach_it(mssql):
    mssql.create("captured", COLUMNS, "(1, 0)")
    mssql.define(table("captured", scd_type="APPEND_ONLY"))
    mssql.state.is_capturing = False
    mssql.run("INSERT INTO captured VALUES (2, 0)")
    start = "EXEC sys.sp_cdc_start_job @job_type = N'capture'"
    mssql.standin.before("fn_cdc_map_lsn_to_time", lambda: mssql.run(start), skip=3)
    mssql.sync()
    mssql.run(start)
    mssql.sync()
    assert mssql.rows("captured") == [(1, 0), (2, 0)]


def test_a_snapshot_needs_a_job_that_runs_but_not_one_with_work(mssql):
    mssql.create("captured", COLUMNS, "(1, 0)")
    mssql.define("captured")
    mssql.state.is_busy = False
    mssql.sync()
    assert mssql.rows("captured") == [(1, 0)]

    mssql.state.is_capturing, mssql.state.hours_ahead = False, 1
    mssql.run("INSERT INTO captured VALUES (2, 0)")
    assert "sp_cdc_start_job" in mssql.sync("--full-refresh-all", status=1)
    mssql.run("EXEC sys.sp_cdc_start_job @job_type = N'capture'")
    mssql.sync()
    assert mssql.rows("captured") == [(1, 0), (2, 0)]


def test_a_newer_instance_is_not_used_before_the_job_reaches_it(synced):
    synced.state.is_capturing = False
    synced.run("UPDATE captured SET n = 1; ALTER TABLE captured ADD zone int NOT NULL DEFAULT 7")
    synced.capture("captured", "second")
    synced.sync()
    assert synced.rows("captured") == [(1, 0)]
    synced.run("EXEC sys.sp_cdc_start_job @job_type = N'capture'")
    synced.sync()
    assert synced.rows("captured") == [(1, 1, 7)]


@pytest.mark.parametrize("name", BOTH)
def test_a_killed_snapshot_resumes_and_takes_in_what_changed_meanwhile(mssql, name):
    server = mssql.standin
    mssql.create(name, COLUMNS, numbered(50))
    mssql.define(name, snapshot={"chunk_rows": 10})
    server.before(PAGE, lambda: time.sleep(1.1), skip=2)  # Pages are saved once a second.
    server.before(PAGE, Fault(rows=4, stalls=True), skip=3)
    with mssql.project.start("run") as process:
        try:
            assert server.stalled.wait(60)
            [bookmark] = mssql.project.path.rglob("bookmark.json")
            await_true(lambda: '[\\"30\\"]' in bookmark.read_text())
        finally:
            process.kill()
    mssql.run(f"UPDATE {name} SET id = 0 WHERE id = 45; UPDATE {name} SET id = 99 WHERE id = 5")
    server.before(PAGE, lambda: mssql.run(f"DELETE FROM {name} WHERE id IN (1, 35, 50)"), skip=1)
    server.queries.clear()
    mssql.sync()
    assert mssql.rows(name, "id") == [(id,) for id in sorted({*range(50), 99} - {1, 5, 35, 45})]
    pages = [query for query in server.queries if query.startswith("SELECT TOP (10)")]
    assert all("WHERE" in page for page in pages)
    assert len(pages) <= 3


def test_a_read_that_fails_after_some_rows_counts_for_nothing(synced):
    server = synced.standin
    synced.both("INSERT INTO {t} VALUES (2, 0), (3, 0), (4, 0)")
    server.before(TRACKED_ROWS, Fault(rows=2))
    server.before(CAPTURED_ROWS, Fault(rows=2, error=SqlError(1205, "Chosen as deadlock victim.")))
    said = synced.sync(status=1)
    assert said.count("SOURCE_UNAVAILABLE") == 2
    assert "deadlock victim" in said
    assert_both(synced, [(1, 0)])

    # Outside development, such failures are tried again.
    project = synced.project.path / "weir.yml"
    project.write_text(project.read_text().replace("development: true\n", ""))
    server.before(TRACKED_ROWS, Fault(rows=2, error=SqlError(40501, "The service is busy.")))
    server.before(CAPTURED_ROWS, Fault(rows=2))
    synced.sync()
    assert not server.hooks
    assert_both(synced, [(id, 0) for id in range(1, 5)])


def test_a_table_that_is_altered_during_a_read_is_described_again(synced):
    swap = "EXEC sp_rename @objname = N'tracked.n', @newname = N'm', @objtype = N'COLUMN'; "
    swap += "ALTER TABLE tracked ADD n int NOT NULL DEFAULT 7"
    synced.run("UPDATE tracked SET n = 1")
    synced.standin.before(TRACKED_ROWS, lambda: synced.run(swap))
    synced.sync()
    assert synced.rows("tracked", "id", "m", "n") == [(1, 1, 7)]


def test_waits_end_on_a_timeout_and_on_a_request_to_stop(mssql):
    server = mssql.standin
    mssql.create("tracked", COLUMNS, numbered(3))
    mssql.define("tracked", connection={"query_timeout": 1})
    server.before(PAGE, Fault(rows=1, stalls=True))
    assert "no answer for 1 second" in mssql.sync(status=1)
    assert server.cancelled.wait(10)

    server.stalled.clear()
    server.cancelled.clear()
    mssql.define("tracked")
    server.before(PAGE, Fault(rows=1, stalls=True))
    with mssql.project.start("run") as process:
        assert server.stalled.wait(60)
        process.send_signal(signal.SIGINT)
        assert "Stopped" in process.communicate(timeout=10)[1]
    assert server.cancelled.wait(10)


def test_continuous_mode_outlives_its_connections(synced):
    server = synced.standin
    with synced.project.start("run", "--continuous") as process:
        try:
            for id in (2, 3):
                synced.run(f"INSERT INTO tracked VALUES ({id}, 0)")
                await_true(lambda id=id: (id, 0) in synced.rows("tracked"))
                server.disconnect()
        finally:
            process.kill()


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEIR_SEEDS", "1"))))
def test_random_writes_between_any_two_queries_end_in_equal_tables(mssql, seed):
    chance, model = random.Random(seed), dict.fromkeys(range(1, 31), 0)
    for name in BOTH:
        mssql.create(name, COLUMNS, numbered(30))
    if seed % 2 == 0:
        mssql.run(f"ALTER DATABASE {mssql.name} SET ALLOW_SNAPSHOT_ISOLATION OFF")
    kinds = {"scd_type": "SCD_TYPE_2"}
    mssql.define(
        *BOTH, snapshot={"chunk_rows": 7, "max_parallel_tables": 1}, table_configuration=kinds
    )

    def write() -> None:
        id, other, n = chance.randrange(40), chance.randrange(40), chance.randrange(1000)
        if id not in model:
            mssql.both(f"INSERT INTO {{t}} VALUES ({id}, {n})")
            model[id] = n
        elif other not in model:
            mssql.both(f"UPDATE {{t}} SET id = {other} WHERE id = {id}")
            model[other] = model.pop(id)
        elif n % 3 == 0:
            mssql.both(f"DELETE FROM {{t}} WHERE id = {id}")
            del model[id]
        else:
            mssql.both(f"UPDATE {{t}} SET n = {n} WHERE id = {id}")
            model[id] = n

    for _ in range(3):
        for skip in chance.sample(range(200), 80):
            mssql.standin.before("", write, skip)
        mssql.sync()
        mssql.standin.hooks.clear()
    mssql.sync()
    for name in BOTH:
        present = [row[:2] for row in mssql.history(name, "id", "n") if row[2]]
        assert present == sorted(model.items()), name
