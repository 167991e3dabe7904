"""Large first loads: their pace, their window, and going on after a stop."""

import json
import os
import pty
import re
import signal
import time
from datetime import UTC, datetime, timedelta

from postgres_copy import SCD2
from test_ingestion import with_code


def create(name, rows):
    return f"""CREATE TABLE {name} (id int PRIMARY KEY, v int);
        INSERT INTO {name} SELECT n, n FROM generate_series(1, {rows}) n; ANALYZE {name};"""


def await_saved_rows(pg, but=()):
    deadline = time.monotonic() + 60
    while True:
        for path in pg.project.path.rglob("bookmark.json"):
            if any(name not in but for name, *_ in json.loads(path.read_text())["files"]):
                return
        assert time.monotonic() < deadline
        time.sleep(0.05)


def closed_window():
    return {"start_hour": (datetime.now(UTC) + timedelta(hours=12)).hour}


def test_a_killed_snapshot_goes_on_and_a_table_that_is_added_cancels_nothing(pg):
    pg.sql(create("big", 20_000) + create("small", 3))
    pg.definition["snapshot"] = {"chunk_rows": 100, "max_rows_per_second": 500}
    pg.take(big=SCD2)
    with pg.project.start("run") as process:
        await_saved_rows(pg)
        process.kill()
    pg.await_idle()
    pg.sql("""UPDATE big SET v = -v WHERE id IN (1, 19999); DELETE FROM big WHERE id IN (2, 20000);
              UPDATE big SET id = 30000 WHERE id = 3; ALTER TABLE big ADD note text;
              ALTER TABLE big ALTER v TYPE int; UPDATE big SET note = 'n' WHERE id = 4""")
    assert "are copied" in pg.weir("plan")

    pg.definition["snapshot"] = {"chunk_rows": 10_000}
    pg.take("small", big=SCD2)
    resumed_at = re.search(r"big: copying \[.*?\] ([\d,]+) of about", pg.run().text)
    assert int(resumed_at[1].replace(",", "")) >= 100
    pg.assert_equal("big")
    pg.assert_equal("small")
    assert len(pg.project.table("big")) == 19_998, "history starts once the table is whole"
    assert not list(pg.project.path.rglob("bookmark.json"))


def test_a_snapshot_starts_again_if_the_rows_that_it_has_were_rewritten(pg):
    pg.sql(create("big", 5000))
    pg.definition["snapshot"] = {"chunk_rows": 100, "max_rows_per_second": 300}
    pg.take("big")
    with pg.project.start("run") as process:
        await_saved_rows(pg)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == 1
    pg.sql("ALTER TABLE big ALTER v TYPE bigint USING v + 1")
    del pg.definition["snapshot"]
    pg.save()
    assert "its snapshot starts again" in pg.run().text
    pg.assert_equal("big")


def test_the_throttle_is_shared_and_tables_take_turns(pg):
    pg.sql(create("a", 1000) + create("b", 1000))
    pg.definition["snapshot"] = {
        "max_rows_per_second": 1000,
        "max_parallel_tables": 1,
    }
    pg.take("a", "b")
    start = time.monotonic()
    copies = pg.run().copies
    assert time.monotonic() - start > 1.7
    tables = [re.search(r'FROM (?:ONLY )?"?public"?\."?(\w)', copy)[1] for copy in copies]
    assert tables == sorted(tables)
    assert tables.count("a") == 2, "a chunk is a second's worth"


def test_a_terminal_shows_a_bar(pg):
    pg.sql(create("big", 1000))
    pg.definition["snapshot"] = {"max_rows_per_second": 1000}
    pg.take("big")
    screen, terminal = pty.openpty()
    with pg.project.start("run", stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"\[#+ +\] [\d,]+ of about 1,000 rows, .* left", shown):
            shown += os.read(screen, 4096)
        process.kill()
    os.close(screen)


def test_snapshots_wait_for_their_window_while_changes_flow(pg):
    pg.sql(create("a", 2) + create("b", 2))
    pg.definition["full_refresh_window"] = closed_window()
    pg.take("a")
    assert "waits for the full_refresh_window" in pg.run().text
    assert pg.slot() == ""
    pg.run("--force")

    pg.take("a", "b")
    pg.sql("UPDATE a SET v = 0")
    assert not pg.run("--full-refresh", "a").copies
    assert not pg.run().copies
    pg.assert_equal("a")
    assert re.search("b is stale: .* its snapshot waits", pg.weir("status", status=1))

    # It is open for the rest of the hour, which may be about to end.
    for _ in range(2):
        hour = datetime.now(UTC).hour
        pg.definition["full_refresh_window"] = {"start_hour": hour}
        pg.save()
        copied = " ".join(pg.run().copies)
        if datetime.now(UTC).hour == hour or copied:
            break
    assert re.search(r'\."?a\b', copied)
    assert re.search(r'\."?b\b', copied)
    assert not pg.run().copies


def test_a_continuous_run_outlives_a_table_that_fails(pg):
    pg.sql(create("a", 2) + create("b", 2))
    pg.take("a", "b")
    speed = ("--conf", "pipelines.trigger.interval=50ms")
    with pg.project.start("run", "--continuous", "--json", *speed) as process:
        try:
            reports = map(json.loads, process.stdout)
            assert next(reports)["release"] == 1
            pg.sql("DROP TABLE b")
            assert any(report["errors"] for report in reports)
            pg.sql("UPDATE a SET v = 0")
            assert any(report["release"] for report in reports)
            process.terminate()
            assert process.wait(timeout=10) == 0
        finally:
            process.kill()
    pg.assert_equal("a")


def test_a_continuous_run_goes_on_while_a_first_load_waits(pg):
    pg.sql(create("a", 2) + create("b", 2))
    pg.take("a")
    pg.run()
    pg.definition["full_refresh_window"] = closed_window()
    pg.take("a", "b")
    with_code(pg, "CREATE MATERIALIZED VIEW n AS SELECT count(*) AS n FROM b")
    with pg.project.start("run", "--continuous", "--json") as process:
        try:
            reports = map(json.loads, process.stdout)
            states = [table["state"] for table in next(reports)["tables"]]
            assert states == ["unchanged", "skipped", "skipped"]
            pg.sql("UPDATE a SET v = 0")
            assert next(reports)["release"] == 2
        finally:
            process.kill()
