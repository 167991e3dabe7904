"""`weir run --continuous`. WEIR_CYCLES sets the length of the soak."""

import json
import os
import queue
import re
import signal
import statistics
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

CYCLES = int(os.environ.get("WEIR_CYCLES", "60"))
SPEED = ("--conf", "pipelines.trigger.interval=10ms")


def events(options=""):
    return f"""
CREATE STREAMING TABLE events (CONSTRAINT known EXPECT (n IS NOT NULL) ON VIOLATION FAIL UPDATE)
AS SELECT * FROM STREAM read_files('${{landing}}', format => 'json', schema => 'n INT'{options});
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS rows, sum(n) AS sum FROM events;
"""


class Running:
    def __init__(self, project, process):
        self.project, self.process, self.landed = project, process, 0
        self.reports = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        for line in self.process.stdout:
            self.reports.put(json.loads(line))

    def land(self, n):
        self.landed += 1
        self.project.write({"landing/.part": json.dumps({"n": n}) + "\n"})
        (self.project.path / "landing/.part").rename(
            self.project.path / f"landing/{self.landed:05}.json"
        )

    def published(self):
        """The tables of the next release."""
        while (report := self.reports.get(timeout=60))["release"] is None:
            pass
        tables = [table for table in report["tables"] if table["state"] == "published"]
        return [table["name"].split(".")[-1] for table in tables]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(timeout=10) == 0
        return self.process.stderr.read()


@contextmanager
def running(project, *args):
    with project.start("run", "--json", *args) as process:
        try:
            yield Running(project, process)
        finally:
            process.kill()


def files_under(folder):
    return sorted(folder.rglob("*"))


def test_it_publishes_each_file_and_writes_nothing_in_between(project):
    clock = "CREATE MATERIALIZED VIEW clock AS SELECT current_timestamp() AS time"
    project.write({"transformations/p.sql": events() + clock})
    with running(project, "--continuous", *SPEED) as run:
        assert sorted(run.published()) == ["clock", "events", "total"]
        # The code stays as it was when the run began.
        project.write({"transformations/p.sql": "CREATE half-saved"})
        for n in (1, 2, 3):
            run.land(n)
            assert run.published() == ["events", "total"]
        assert project.table("total") == [{"rows": 3, "sum": 6}]
        before = files_under(project.path / "warehouse")
        assert not threading.Event().wait(1)
        assert run.reports.empty()
        assert files_under(project.path / "warehouse") == before
        assert run.stop(signal.SIGINT).endswith("Stopped.\n")


def test_other_commands_get_the_lock_between_cycles(project):
    project.write({"transformations/p.sql": events(), "landing/0.json": '{"n": 5}\n'})
    with running(project, "--continuous") as run:
        run.published()
        project.write({"landing/0.json": '{"n": 7}\n'})
        project.weir("replay", "landing/0.json")
        project.weir("maintain")
        run.land(1)
        run.published()
        run.stop()
    assert project.table("total") == [{"rows": 2, "sum": 8}]
    project.weir("status")


def test_a_defect_in_the_data_ends_the_run_and_publishes_nothing(project):
    project.write({"transformations/p.sql": events(), "landing/0.json": '{"n": 5}\n'})
    with running(project, "--continuous", *SPEED) as run:
        run.published()
        run.land(None)
        assert run.process.wait(timeout=60) == 1
        assert "EXPECTATION_FAILED" in run.process.stderr.read()
    assert project.table("total") == [{"rows": 1, "sum": 5}]


def test_a_check_on_a_table_without_news_still_guards_the_release(project):
    limit = "CREATE MATERIALIZED VIEW most AS SELECT 10 AS most"
    check = "\nchecks: {small: 'SELECT * FROM total, most WHERE sum > most'}\n"
    settings = (project.path / "weir.yml").read_text() + check + "continuous: true\n"
    project.write({"transformations/p.sql": events() + limit, "weir.yml": settings})
    project.weir("run", "--once")
    with running(project, *SPEED) as run:
        run.land(5)
        run.published()
        run.land(6)
        assert run.process.wait(timeout=60) == 1
        assert "CHECK_FAILED" in run.process.stderr.read()
    assert project.table("total") == [{"rows": 1, "sum": 5}]


def test_it_waits_for_the_first_file_of_a_feed_without_a_schema(project):
    sql = "CREATE STREAMING TABLE t AS SELECT n FROM STREAM read_files('landing', format => 'json')"
    project.write({"transformations/p.sql": sql})
    with running(project, "--continuous", *SPEED) as run:
        assert run.reports.get(timeout=60)["errors"][0]["code"] == "NO_SCHEMA"
        run.land(1)
        assert run.published() == ["t"]
        assert run.stop().count("NO_SCHEMA") == 1
    assert project.table("t") == [{"n": 1}]


@pytest.mark.parametrize(
    "start",
    [
        "CREATE MATERIALIZED VIEW hourly TBLPROPERTIES (pipelines.trigger.interval = '1 hour')",
        "SET pipelines.trigger.interval = 1 hour; CREATE MATERIALIZED VIEW hourly",
    ],
)
def test_a_table_waits_for_its_trigger_interval(project, start):
    hourly = f"{start} AS SELECT count(*) AS rows FROM events"
    project.write({"transformations/p.sql": events() + hourly, "landing/0.json": '{"n": 5}\n'})
    with running(project, "--continuous", *SPEED) as run:
        assert "hourly" in run.published()
        run.land(1)
        assert run.published() == ["events", "total"]
        run.stop()
    assert project.table("hourly") == [{"rows": 1}]
    project.weir("run")
    assert project.table("hourly") == [{"rows": 2}]


def test_max_files_bounds_a_cycle_but_not_a_full_refresh_or_a_single_update(project):
    project.write({"transformations/p.sql": events(", maxFilesPerTrigger => 2")})
    project.write({f"landing/a{n}.json": '{"n": 1}\n' for n in range(5)})
    with running(project, "--continuous", *SPEED) as run:
        reports = [run.reports.get(timeout=60) for _ in range(3)]
        run.stop()
    assert [report["tables"][0]["files_read"] for report in reports] == [2, 2, 1]
    with running(project, "--continuous", "--full-refresh-all", *SPEED) as run:
        assert run.reports.get(timeout=60)["tables"][0]["files_read"] == 5
        run.land(1)
        assert not run.reports.get(timeout=60)["tables"][0]["full_refresh"]
        run.stop()
    project.write({f"landing/b{n}.json": '{"n": 1}\n' for n in range(5)})
    project.weir("run")
    assert project.table("total") == [{"rows": 11, "sum": 11}]


def test_memory_threads_and_open_files_hold_steady(project):
    project.write({"transformations/p.sql": events()})
    with running(project, "--continuous", *SPEED) as run:
        run.published()
        process = Path(f"/proc/{run.process.pid}")
        samples = []
        for _ in range(CYCLES):
            run.land(1)
            run.published()
            status = (process / "status").read_text()
            kilobytes, threads = re.findall(r"(?:RssAnon|Threads):\s*(\d+)", status)
            samples.append((int(kilobytes), int(threads), len(os.listdir(process / "fd"))))
        run.stop()
    assert project.table("total") == [{"rows": CYCLES, "sum": CYCLES}]
    part = CYCLES // 6
    early, late = (
        [statistics.median_low(values) for values in zip(*some, strict=True)]
        for some in (samples[part : 2 * part], samples[-part:])
    )
    print(f"kB, threads and open files: {early} early, {late} at the end of {CYCLES} cycles")
    # A cycle holds the list of files read, which grows by one each time.
    assert late[0] <= early[0] + 4096 + CYCLES
    assert late[1] <= early[1] + 4
    assert late[2] <= early[2] + 4
