#!/usr/bin/env python3
"""Compare weir's DataFrames with those of a real PySpark: column names, types and rows.

corpus:     the programs in tests/dataframes/, whose answers are recorded beside them
docstrings: the examples in the docstrings of the installed PySpark

right     the same answer, or both fail
refused   weir fails, and Spark does not
wrong     another answer, silently
accepted  Spark fails, and weir does not
crashed   weir died or hung
known     not right, for a reason in dataframes_known.txt

That file has a reason on a line that starts with `#`, and under it regular expressions, which are
looked for in `VERDICT AREA/NAME => WHY`. The exit status is 0 if all cases are right or known.
"""

import argparse
import json
import logging
import math
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path += [str(ROOT / "acceptance"), str(ROOT / "tools")]

import dataframes_run  # noqa: E402
import scenarios  # noqa: E402
from dataframes_cases import CORPUS, read_corpus, read_docstrings  # noqa: E402
from local_spark import local_spark  # noqa: E402
from verdicts import Verdict  # noqa: E402

KINDS = ("right", "known", "refused", "wrong", "accepted", "crashed")
PARTS = {"corpus": read_corpus, "docstrings": read_docstrings}
RECORDED = CORPUS / "answers.jsonl"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir"
SECONDS_PER_CASE = 60

PIPELINE = """\
import sys

import dlt

sys.path.append({here!r})
import dataframes_run

dataframes_run.answer_all(spark, {folder!r})


@dlt.table
def trivial():
    return spark.range(1)
"""


class NoAnswersError(Exception):
    """weir failed outside any case."""


def read_lines(path):
    """The whole lines of a JSONL file that may be missing, or cut short."""
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def read_answers(path):
    return {line["key"]: line["answer"] for line in read_lines(path)}


def line_of(case, answer):
    line = {"case": str(case), "key": case.key, "answer": answer}
    return json.dumps(line, separators=(",", ":")) + "\n"


def ask_spark(cases, cache):
    """Appends Spark's answer for each case to `cache`."""
    print(f"asking Spark about {len(cases)} cases", flush=True)
    logging.disable()  # PySpark logs each failed query with its Java stack.
    cache.parent.mkdir(parents=True, exist_ok=True)
    with local_spark() as spark, TemporaryDirectory() as folder, cache.open("a") as out:
        for case in cases:
            answer = dataframes_run.answer(spark, case.program, folder)
            if "error" in answer:  # The rest of a message has paths and ids that change.
                condition = re.search(r"\[[A-Z][A-Z_.]{5,}\]", answer["error"])
                answer = {"error": condition[0] if condition else answer["error"].split(":")[0]}
            print(line_of(case, answer), end="", file=out, flush=True)
            spark.range(0).count()  # If the JVM has died, its failures are not answers.


def spark_answers(cases, options):
    """By key. Starts Spark only when an answer is missing."""
    cache = options.folder / f"dataframes-spark-{version('pyspark')}.jsonl"
    answers = {} if options.afresh else read_answers(RECORDED) | read_answers(cache)
    if missing := [case for case in cases if case.key not in answers]:
        ask_spark(missing, cache)
    return answers | read_answers(cache)


def wait_while_it_grows(process, path):
    size, deadline = 0, time.monotonic() + SECONDS_PER_CASE
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return f"exit status {process.wait(1)}"
        if path.exists() and path.stat().st_size > size:
            size, deadline = path.stat().st_size, time.monotonic() + SECONDS_PER_CASE
    return f"no answer in {SECONDS_PER_CASE} s"


def dry_run(weir, cases):
    """The answers of one process, up to and including the case that it died at."""
    with TemporaryDirectory() as folder:
        project = Path(folder)
        files = {
            "weir.yml": scenarios.PROJECT_FILE,
            "transformations/cases.py": PIPELINE.format(here=str(HERE), folder=folder),
            "programs.json": json.dumps([case.program for case in cases]),
        }
        scenarios.write_files(project, files)
        with (project / "output").open("w") as output:
            process = subprocess.Popen(
                [weir, "dry-run"],
                cwd=project,
                env=os.environ | {"TZ": "UTC"},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            ending = wait_while_it_grows(process, project / "answers.jsonl")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        ending += f": {(project / 'output').read_text(errors='replace')[-2000:]}"
        if not (project / "answers.jsonl").exists():
            raise NoAnswersError(f"weir did not reach the first case, {ending}")
        answers = read_lines(project / "answers.jsonl")
    if len(answers) < len(cases):
        return [*answers, {"crash": ending}]
    if process.returncode != 0:
        raise NoAnswersError(f"weir failed after the last case, {ending}")
    return answers


def ask_weir(weir, cases):
    answers = []
    while len(answers) < len(cases):
        answers += dry_run(weir, cases[len(answers) :])
    return answers


def same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, float):
        return math.isclose(a, b, rel_tol=1e-11, abs_tol=1e-14) or (math.isnan(a) and math.isnan(b))
    if isinstance(a, dict):
        return same(a["map"], b["map"])
    if isinstance(a, list):
        return len(a) == len(b) and all(map(same, a, b))
    return a == b


def unmatched(rows, others):
    """The rows of each side that the other lacks."""
    extra, missing = [], list(others)
    for row in rows:
        at = next((i for i, other in enumerate(missing) if same(row, other)), None)
        if at is None:
            extra.append(row)
        else:
            del missing[at]
    return extra, missing


def difference(case, got, expected):
    if "value" in got or "value" in expected:
        agree = got.keys() == expected.keys() and same(got["value"], expected["value"])
        return "" if agree else f"{got}, not {expected}"
    for index, what in enumerate(("named", "typed")):
        ours, theirs = ([column[index] for column in side["columns"]] for side in (got, expected))
        if ours != theirs:
            return f"{what} {ours}, not {theirs}"
    extra, missing = unmatched(got["rows"], expected["rows"])
    if extra or missing:
        return f"rows {extra}, not {missing}"
    if case.ordered and not same(got["rows"], expected["rows"]):
        return f"ordered {got['rows']}, not {expected['rows']}"
    return ""


def compare(case, got, expected):
    if "crash" in got:
        return "crashed", got["crash"]
    if "error" in expected:
        return ("right", got["error"]) if "error" in got else ("accepted", expected["error"])
    if "error" in got:
        return "refused", got["error"]
    why = difference(case, got, expected)
    return "wrong" if why else "right", why


def read_known():
    known, reason = [], ""
    for line in filter(None, (HERE / "dataframes_known.txt").read_text().split("\n")):
        if line.startswith("#"):
            reason = line.lstrip("# ")
        else:
            known.append((re.compile(line), reason))
    return known


def excuse(verdict, known):
    for pattern, reason in known if verdict.kind not in ("right", "crashed") else ():
        if pattern.search(f"{verdict.kind} {verdict.subject} => {verdict.why}"):
            return replace(verdict, kind="known", why=f"{reason}: {verdict.why}")
    return verdict


def judge(weir, cases, answers):
    """A verdict for each case, given Spark's `answers` by key."""
    known = read_known()
    for case, got in zip(cases, ask_weir(weir, cases), strict=True):
        kind, why = compare(case, got, answers[case.key])
        yield excuse(Verdict(kind, str(case), case.program, " ".join(why.split())), known)


def report(verdicts, options):
    counts = defaultdict(Counter)
    for verdict in verdicts:
        counts[verdict.subject.split("/")[0]][verdict.kind] += 1
        if verdict.kind in options.show.split(",") or options.show == "all":
            why = verdict.why if options.programs else verdict.why[:300]
            print(f"{verdict.kind} {verdict.subject} => {why}")
            if options.programs:
                print(textwrap.indent(verdict.sql, "    "), end="\n\n")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{'':16}{'cases':>9}", *(f"{kind:>9}" for kind in KINDS))
    for area, found in counts.items():
        print(f"{area:16}{found.total():9}", *(f"{found[kind]:9}" for kind in KINDS))


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse_options(arguments):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="corpus|docstrings", help="default: both")
    add(
        "--only",
        default="",
        type=pattern,
        metavar="REGEX",
        help="cases in whose AREA/NAME it is found",
    )
    add("--show", default=",".join(KINDS[1:]), metavar="A,B|all", help="default: %(default)s")
    add("--programs", action="store_true", help="print the program of each case that is shown")
    add("--spark-only", action="store_true", help="get Spark's answers, and do not run weir")
    add("--record", action="store_true", help=f"write {RECORDED.name}, and do not run weir")
    add("--afresh", action="store_true", help="ask Spark even if its answer is kept")
    add("--weir", type=Path, default=os.environ.get("WEIR") or ROOT / "build/bin/weir")
    add("--folder", type=Path, default=CACHE, help="keeps Spark's answers")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if unknown := set(options.show.split(",")) - {*KINDS, "all"}:
        parser.error(f"there is no verdict {unknown.pop()}")
    if options.record and (options.parts or options.only.pattern):
        parser.error("--record takes the whole corpus")
    return options


def run(options):
    parts = ["corpus"] if options.record else options.parts or PARTS
    cases = [case for part in parts for case in PARTS[part]() if options.only.search(str(case))]
    answers = spark_answers(cases, options)
    broken = [case for case in cases if case.fails != ("error" in answers[case.key])]
    if options.record or options.spark_only:
        for case in broken:
            print(f"broken {case} => {answers[case.key].get('error', 'it does not fail')}")
    print(f"{len(cases) - len(broken)} cases, and {len(broken)} that Spark does not run as written")
    if options.record and not broken:
        RECORDED.write_text("".join(line_of(case, answers[case.key]) for case in cases))
    if options.record or options.spark_only:
        return options.spark_only or not broken
    cases = [case for case in cases if case not in broken]
    verdicts = list(judge(options.weir.resolve(), cases, answers))
    report(verdicts, options)
    return bool(verdicts) and all(verdict.kind in ("right", "known") for verdict in verdicts)


if __name__ == "__main__":
    try:
        sys.exit(0 if run(parse_options(sys.argv[1:])) else 1)
    except NoAnswersError as error:
        sys.exit(str(error))
