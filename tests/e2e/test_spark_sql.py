"""Compares `weir sql` with answers recorded from Apache Spark by tools/record_spark.py."""

import json
from pathlib import Path

import pytest

import spark_sql
from harness import ROOT, WEIR

# Of acceptance/spark-sql.jsonl. The rest may be refused, but never answered wrongly.
MINIMUM_SHARE_RIGHT = 0.9


def judge(path: Path) -> dict[str, list[str]]:
    """A line about each case of a file, by verdict."""
    verdicts = {"right": [], "refused": [], "wrong": []}
    for line in filter(None, path.read_text().split("\n")):
        case = json.loads(line)
        verdict, why = spark_sql.judge(WEIR, case)
        verdicts[verdict].append(f"{verdict} {case['id']}: {case['sql']}\n    {why}")
    return verdicts


def test_acceptance_cases_are_mostly_right_and_never_wrong():
    verdicts = judge(ROOT / "acceptance/spark-sql.jsonl")
    assert not verdicts["wrong"], "\n".join(verdicts["wrong"])
    share = len(verdicts["right"]) / sum(map(len, verdicts.values()))
    assert share >= MINIMUM_SHARE_RIGHT, "\n".join(verdicts["refused"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/sql/*.jsonl")), ids=lambda path: path.stem)
def test_every_case_is_right(path):
    verdicts = judge(path)
    if failures := verdicts["wrong"] + verdicts["refused"]:
        pytest.fail("\n".join(failures), pytrace=False)
