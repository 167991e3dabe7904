"""What processes, signals and other writers can do to an update."""

import json
import os
import pty
import random
import resource
import shutil
import signal
import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

LINES_AND_TOTALS = """
CREATE STREAMING TABLE lines (CONSTRAINT positive EXPECT (id > 0) ON VIOLATION DROP ROW)
AS SELECT id FROM STREAM read_files('landing', format => 'json', schema => 'id INT');
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM lines;
"""
# Runs for hours unless `rows` is made small.
SLOW = """
CREATE MATERIALIZED VIEW slow AS SELECT count(*) AS n FROM lines, range(${rows}) r
WHERE (r.id + lines.id) % 7 = 9;
"""
FOREVER = "rows=100000000000000"


@pytest.fixture
def shop(project):
    project.write({"transformations/a.sql": LINES_AND_TOTALS, "landing/1.json": '{"id": 1}'})
    project.weir("run")
    return project


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def ids(project, table="lines"):
    return sorted(row["id"] for row in project.table(table))


def start_slow_update(project):
    """Returns once `lines` is staged and `slow` is running."""
    project.write({"transformations/b.sql": SLOW, "landing/2.json": '{"id": 2}'})
    process = project.start("run", "--conf", FOREVER)
    assert any(line.startswith("slow: running") for line in process.stderr)
    return process


def assert_no_stray_data_files(project, table):
    path = project.table_path(table)
    assert {str(file) for file in path.glob("part-*.parquet")} == set(DeltaTable(path).file_uris())


def test_a_repeat_and_a_dry_run_change_no_table(shop):
    before = files_of(shop.path / "warehouse/main")
    report = json.loads(shop.weir("run", "--json").stdout)
    assert report["release"] is None
    assert [table["state"] for table in report["tables"]] == ["unchanged", "unchanged"]
    assert files_of(shop.path / "warehouse/main") == before

    shop.write({"landing/2.json": '{"id": 2}'})
    before = files_of(shop.path)
    shop.weir("dry-run")
    assert files_of(shop.path) == before


def test_the_report_accounts_for_every_row(shop):
    shop.write({"landing/2.json": '{"id": 2}\n{"id": -3}\n{"id": "x"}\n{"id":\n'})
    lines = json.loads(shop.weir("run", "--json").stdout)["tables"][0]
    counts = ["files_read", "rows_read", "rows_written", "rows_dropped", "rows_malformed"]
    assert [lines[key] for key in counts] == [1, 4, 1, 2, 1]
    assert lines["rows_rescued"] == 1


def test_a_view_that_reads_the_clock_is_always_refreshed(project):
    project.write({"transformations/a.sql": "CREATE LIVE TABLE t AS SELECT now() AS at"})
    project.weir("run")
    first = project.table("t")
    project.weir("run")
    assert project.table("t")[0]["at"] > first[0]["at"]


def test_r3_overlapping_runs_write_each_row_once(shop):
    shop.write({"landing/2.json": '{"id": 2}'})
    processes = [shop.start("run") for _ in range(3)]
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert ids(shop) == [1, 2]


def test_r3_r4_a_killed_run_leaves_the_old_release_stale_and_nothing_to_clean(shop):
    with start_slow_update(shop) as process:
        assert "updating" in shop.weir("status", "--conf", FOREVER).stdout
        process.kill()
    assert ids(shop) == [1]
    assert shop.sql("SELECT count(*) AS lines, max(n) AS n FROM lines, totals") == [
        {"lines": 1, "n": 1}
    ]
    assert "interrupted" in shop.weir("status", "--conf", FOREVER, status=1).stdout

    shop.weir("run", "--conf", "rows=1")
    assert ids(shop) == [1, 2]
    assert_no_stray_data_files(shop, "lines")
    shop.weir("status", "--conf", "rows=1")


def test_random_kills_lose_and_repeat_nothing(shop):
    chance = random.Random(1)
    start = time.monotonic()
    shop.weir("run", "--full-refresh-all")
    duration = time.monotonic() - start
    for n in range(2, 14):
        shop.write({f"landing/{n}.json": f'{{"id": {n}}}'})
        with shop.start("run") as process:
            time.sleep(chance.uniform(0.2, 1.2) * duration)
            process.kill()
        [seen] = shop.sql("SELECT count(*) AS lines, max(n) AS n FROM lines, totals")
        assert seen["lines"] == seen["n"]
    shop.weir("run")
    assert ids(shop) == list(range(1, 14))


def test_ctrl_c_stops_within_a_second_and_publishes_nothing(shop):
    with start_slow_update(shop) as process:
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=1) == 1
        assert "Nothing was published" in process.stderr.read()
    assert ids(shop) == [1]
    assert_no_stray_data_files(shop, "lines")


def test_a_timeout_fails_the_update_and_publishes_nothing(shop):
    shop.write({"transformations/b.sql": SLOW, "landing/2.json": '{"id": 2}'})
    errors = shop.weir("run", "--conf", FOREVER, "--timeout", "1s", status=1).stderr
    assert errors.count("error[TIMED_OUT]") == 1
    assert "Nothing was published" in errors
    assert ids(shop) == [1]
    assert "timeout" in shop.weir("status", "--conf", FOREVER, status=1).stdout

    shop.weir("run", "--conf", "rows=1", "--timeout", "1h")
    assert ids(shop) == [1, 2]
    assert_no_stray_data_files(shop, "lines")


def test_a_table_has_a_timeout_of_its_own(shop):
    slow = SLOW.replace("slow AS", "slow TBLPROPERTIES ('weir.timeout' = '200 ms') AS")
    shop.write({"transformations/b.sql": slow, "landing/2.json": '{"id": 2}'})
    assert "'slow' took longer" in shop.weir("run", "--conf", FOREVER, status=1).stderr
    assert ids(shop) == [1]


def test_a_timeout_ends_the_wait_for_another_update(shop):
    with start_slow_update(shop) as process:
        try:
            with (shop.path / "weir.yml").open("a") as file:
                file.write("timeout: 300 ms\n")
            assert "TIMED_OUT" in shop.weir("run", "--conf", "rows=1", status=1).stderr
        finally:
            process.kill()


def allow_one_open_file():
    """Beside the standard streams. The lock takes it, so every read then fails."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (4, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def test_a_passing_fault_is_retried_until_it_is_over(shop):
    shop.write({"landing/2.json": '{"id": 2}'})
    with shop.start("run", preexec_fn=allow_one_open_file) as process:
        assert any("retrying the update" in line for line in process.stderr)
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, usual)
        process.communicate()
    assert process.returncode == 0
    assert ids(shop) == [1, 2]
    events = "FROM event_log(TABLE(lines)) WHERE details:create_update.cause = 'RETRY_ON_FAILURE'"
    assert shop.sql(f"SELECT count(*) > 0 AS logged {events}") == [{"logged": True}]


def test_ctrl_c_ends_the_wait_for_a_retry(shop):
    patient = ["--conf", "weir.retryDelay=1h", "--conf", "weir.maxOperationRetryAttempts=0"]
    with shop.start("run", *patient, preexec_fn=allow_one_open_file) as process:
        assert any("retrying the update" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=5) == 1


def test_development_and_lasting_faults_are_not_retried(shop):
    errors = shop.weir("run", "--development", status=1, preexec_fn=allow_one_open_file).stderr
    assert "too many open files" in errors
    assert "retrying" not in errors

    shutil.rmtree(shop.path / "warehouse")
    shop.write({"warehouse": "a file"})
    assert "retrying" not in shop.weir("run", status=1).stderr


def test_independent_flows_run_at_once(project):
    view = "CREATE MATERIALIZED VIEW {} AS SELECT max(id % 7) AS n FROM range(100000000000000);"
    project.write({"transformations/a.sql": view.format("a") + view.format("b")})
    with (project.path / "weir.yml").open("a") as file:
        file.write("threads: 2\n")
    with project.start("run") as process:
        started = {process.stderr.readline(), process.stderr.readline()}
        process.kill()
    assert started == {"a: running\n", "b: running\n"}


def test_a_terminal_gets_a_live_display(shop):
    shop.write({"transformations/b.sql": SLOW})
    terminal, inside = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with shop.start("run", "--conf", FOREVER, stderr=inside, env=environment) as process:
        os.close(inside)
        shown = b""
        while shown.count(b"slow") < 3:
            shown += os.read(terminal, 4096)
        process.kill()
    os.close(terminal)
    assert b"\x1b[J" in shown
    assert b"of 3 tables done" in shown


def test_an_outside_append_is_taken_in(shop):
    write_deltalake(
        shop.table_path("lines"), pa.table({"id": pa.array([7], pa.int32())}), mode="append"
    )
    shop.weir("run")
    assert shop.sql("SELECT n FROM totals") == [{"n": 2}]
    assert ids(shop) == [1, 7]


def test_a_stranger_s_table_is_read_but_never_taken_over(project):
    write_deltalake(project.table_path("theirs"), pa.table({"id": [1]}))
    project.write({"transformations/a.sql": "CREATE LIVE TABLE ours AS SELECT * FROM theirs"})
    project.weir("run")
    assert ids(project, "ours") == [1]
    project.write({"transformations/a.sql": "CREATE LIVE TABLE theirs AS SELECT 2 AS id"})
    assert "NOT_OWNER" in project.weir("run", status=1).stderr


def test_a_deleted_table_is_mended_by_a_full_refresh(shop):
    shutil.rmtree(shop.table_path("lines"))
    assert "--full-refresh" in shop.weir("run", status=1).stderr
    shop.weir("run", "--full-refresh", "lines", "--force")
    shop.weir("run")
    assert ids(shop) == [1]


def test_a_damaged_journal_is_begun_again(shop):
    shop.write({"warehouse/_weir/pipelines/scenario/journal.json": "{"})
    assert "Nothing new" in shop.weir("run").stdout
    shop.weir("status")


def test_a_withdrawn_file_leaves_no_partition_folder(project):
    definitions = """
    CREATE STREAMING TABLE raw PARTITIONED BY (p) AS SELECT * FROM STREAM read_files('landing');
    CREATE LIVE TABLE low (CONSTRAINT low EXPECT (p < 2) ON VIOLATION FAIL UPDATE)
    AS SELECT p FROM raw
    """
    project.write({"transformations/a.sql": definitions, "landing/1.json": '{"p": 1}'})
    project.weir("run")
    project.write({"landing/2.json": '{"p": 2}'})
    project.weir("run", status=1)
    assert "passed" not in project.weir("status", status=1).stdout
    (project.path / "landing/2.json").unlink()
    project.weir("run")
    assert [folder.name for folder in project.table_path("raw").glob("p=*")] == ["p=1"]


def test_a_moved_project_goes_on_where_it_was(shop, tmp_path):
    shop.path = shop.path.rename(tmp_path / "moved [a]*'")
    shop.write({"landing/2.json": '{"id": 2}'})
    shop.weir("run")
    assert shop.sql("SELECT id FROM lines ORDER BY id") == [{"id": 1}, {"id": 2}]


def test_each_row_keeps_the_origin_of_its_file(shop):
    import pyarrow.parquet as pq

    query = """CREATE STREAMING TABLE below AS WITH s AS (SELECT * FROM STREAM lines)
        SELECT s.id, explode(array(1, 2)) AS n FROM range(5) r JOIN s USING (id)"""
    shop.write({"transformations/b.sql": query, "landing/2.json": '{"id": 2}'})
    shop.weir("run")

    def origins(table):
        files = DeltaTable(shop.table_path(table)).file_uris()
        rows = [row for file in files for row in pq.read_table(file).to_pylist()]
        return {row["id"]: row["_weir_origin"] for row in rows}

    assert origins("lines")[1] < origins("lines")[2]
    assert origins("below") == origins("lines")
