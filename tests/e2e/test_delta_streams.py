"""Streaming tables that read another program's Delta table."""

import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from harness import Project


class Stream:
    """A table `source`, by deltalake, and a pipeline that streams it into `copy`."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.source: Path = project.path / "source"
        self.define()

    def define(self, options: str = "", columns: str = "id") -> None:
        query = f"SELECT {columns} FROM STREAM delta.`source` {options}"
        self.project.write({"transformations/p.sql": f"CREATE STREAMING TABLE copy AS {query}"})

    def append(self, *ids: int) -> None:
        write_deltalake(self.source, pa.table({"id": ids}), mode="append")

    def run(self, *args: str) -> list[int]:
        self.project.weir("run", *args)
        return sorted(row["id"] for row in self.project.table("copy"))

    def refusal(self) -> str:
        before = self.project.table("copy")
        report = self.project.weir("run", status=1).stderr
        assert self.project.table("copy") == before
        return report


@pytest.fixture
def stream(project: Project) -> Stream:
    stream = Stream(project)
    stream.append(1, 2)
    assert stream.run() == [1, 2]
    return stream


def test_v8_appends_arrive_once_and_compaction_adds_nothing(stream: Stream) -> None:
    stream.append(3)
    DeltaTable(stream.source).optimize.compact()
    stream.append(4)
    assert stream.run() == [1, 2, 3, 4]
    DeltaTable(stream.source).optimize.compact()
    assert stream.run() == [1, 2, 3, 4]
    assert stream.run() == [1, 2, 3, 4]


def test_c8_a_delete_is_refused_unless_change_commits_are_skipped(stream: Stream) -> None:
    DeltaTable(stream.source).delete("id = 2")
    stream.append(3)
    report = stream.refusal()
    assert "version 1" in report
    assert "skipChangeCommits" in report
    stream.define("WITH (SKIPCHANGECOMMITS)")
    assert stream.run() == [1, 2, 3]


def test_c8_a_change_feed_carries_the_delete(project: Project) -> None:
    stream = Stream(project)
    stream.append(1, 2)
    DeltaTable(stream.source).alter.set_table_properties({"delta.enableChangeDataFeed": "true"})
    stream.define("WITH (readChangeFeed = true)", "if(_change_type = 'delete', -id, id) AS id")
    assert stream.run() == [1, 2]
    DeltaTable(stream.source).delete("id = 2")
    stream.append(3)
    assert stream.run() == [-2, 1, 2, 3]


def test_b3_a_replaced_table_is_refused_by_identity(stream: Stream) -> None:
    shutil.rmtree(stream.source)
    for value in (10, 11, 12):
        stream.append(value)
    report = stream.refusal()
    assert "SOURCE_REPLACED" in report
    assert "--full-refresh" in report
    assert stream.run("--full-refresh", "copy") == [10, 11, 12]


def test_r5_a_gap_in_the_log_is_not_jumped(stream: Stream) -> None:
    stream.append(3)
    stream.append(4)
    DeltaTable(stream.source).create_checkpoint()
    for version in (0, 1):
        (stream.source / "_delta_log" / f"{version:020}.json").unlink()
    assert "no longer has version 1" in stream.refusal()


def test_r5_a_vacuumed_file_is_not_passed_over(stream: Stream) -> None:
    stream.append(3)
    table = DeltaTable(stream.source)
    table.optimize.compact()
    table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    assert "vacuumed" in stream.refusal()
