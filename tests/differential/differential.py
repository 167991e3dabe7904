#!/usr/bin/env python3
"""Compare weir's functions with those of a real Spark.

examples: the examples that Spark gives for each of its functions
edges:    the signatures in signatures/*.txt on edge values, under each of the modes

A case is right, refused by weir, a known difference (see verdicts.py), or wrong. The exit status is 1
if any is wrong.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "acceptance"), str(ROOT / "tools")]

import edges  # noqa: E402
import examples  # noqa: E402
from oracle import Oracle  # noqa: E402
from signatures import read_signatures  # noqa: E402
from verdicts import KINDS, excuse, read_known  # noqa: E402

MODES = {
    "default": {},
    "legacy": {"spark.sql.ansi.enabled": "false"},
    "zone": {"spark.sql.session.timeZone": "America/Los_Angeles"},
}
ABOUT_TIME = re.compile(r"time|date|\{(ts|ntz)", re.IGNORECASE)


def parse_options(arguments):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="examples|edges", help="default: both")
    add("--only", default="", metavar="REGEX", help="functions or signatures in which it is found")
    add("--family", metavar="A,B", help="files of signatures")
    add("--modes", default=",".join(MODES), metavar="A,B", help="default: %(default)s")
    add("--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting for all modes")
    add("--cases", type=int, default=12, help="for each signature; default: %(default)s")
    add("--seed", type=int, default=1)
    add("--show", type=int, default=2, help="failures to print for each subject")
    add("--weir", type=Path, default=ROOT / "build/bin/weir")
    add("--folder", type=Path, default=ROOT / "build/differential", help="keeps Spark's answers")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - {"examples", "edges"}:
        parser.error(f"there is no part {unknown.pop()}")
    return options


def edge_jobs(options, oracle, mode):
    conf = MODES[mode] | dict(setting.split("=", 1) for setting in options.conf)
    for signature in read_signatures():
        types = " ".join(pool.type for pool, _ in signature.holes)
        if (
            re.search(options.only, signature.text)
            and (not options.family or signature.family in options.family.split(","))
            and (mode != "zone" or ABOUT_TIME.search(f"{signature.text} {types}"))
        ):
            cases = signature.draw(options.cases, options.seed)
            yield from edges.jobs(options.weir.resolve(), oracle, signature, cases, conf)


def report(title, jobs, show):
    """Runs the jobs, prints the failures and a row of the table, and returns the counts."""
    known = read_known()
    with ThreadPoolExecutor(2) as pool:
        verdicts = [excuse(v, known) for found in pool.map(lambda job: job(), jobs) for v in found]
    failures = defaultdict(list)
    for verdict in verdicts:
        if verdict.kind in ("wrong", "refused"):
            failures[verdict.kind, verdict.subject].append(verdict)
    for (kind, subject), found in sorted(failures.items()):
        print(f"{kind} ({title}), {len(found)} of {subject}")
        for verdict in found[:show]:
            why = " ".join(re.split(r"\n +\d+ \|", verdict.why)[0].split())
            print(f"    {verdict.sql}\n      {why[:300]}")
    counts = Counter(verdict.kind for verdict in verdicts)
    shares = (
        f"{counts[kind]} {kind} ({counts[kind] / max(len(verdicts), 1):.1%})" for kind in KINDS
    )
    print(f"== {title}: {len(verdicts)} cases, {', '.join(shares)}", flush=True)
    return counts


def run(options):
    total = Counter()
    parts = options.parts or ["examples", "edges"]
    with Oracle(options.folder) as oracle:
        if "examples" in parts:
            wanted = re.compile(options.only).search
            jobs = examples.jobs(options.weir.resolve(), oracle, wanted)
            total += report("examples", jobs, options.show)
        for mode in options.modes.split(",") if "edges" in parts else ():
            total += report(f"edges, {mode}", edge_jobs(options, oracle, mode), options.show)
    return total


if __name__ == "__main__":
    counts = run(parse_options(sys.argv[1:]))
    sys.exit(1 if counts["wrong"] or not counts["right"] else 0)
