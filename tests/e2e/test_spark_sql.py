"""Compares `weir sql` with answers recorded from Apache Spark by tools/record_spark.py."""

import json
from pathlib import Path

import pytest

import spark_sql
from harness import ROOT, WEIR

FILES = [ROOT / "acceptance/spark-sql.jsonl", *sorted(ROOT.glob("tests/sql/*.jsonl"))]


def judge(path: Path) -> dict[str, list[str]]:
    """A line about each case of a file, by verdict."""
    verdicts = {"right": [], "refused": [], "wrong": []}
    for line in filter(None, path.read_text().split("\n")):
        case = json.loads(line)
        verdict, why = spark_sql.judge(WEIR, case)
        verdicts[verdict].append(f"{verdict} {case['id']}: {case['sql']}\n    {why}")
    return verdicts


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_case_is_right(path):
    verdicts = judge(path)
    if failures := verdicts["wrong"] + verdicts["refused"]:
        pytest.fail("\n".join(failures), pytrace=False)
