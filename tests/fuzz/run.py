#!/usr/bin/env python3
"""Run the fuzz targets of build/fuzz side by side. The exit status is 1 if one finds a fault.

Each starts from seeds/NAME, from what earlier runs kept in build/fuzz/NAME, and with the words of
its module's source as a dictionary. The SQL parser also starts from the tests' queries.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/fuzz"
MODULES = {"sql": "sql", "delta_log": "delta", "files": "formats"}


def queries():
    for path in [ROOT / "acceptance/spark-sql.jsonl", *ROOT.glob("tests/sql/*.jsonl")]:
        yield from (json.loads(line)["sql"] for line in path.read_text().split("\n") if line)
    for path in [*ROOT.glob("tests/scenarios/*.yml"), *ROOT.glob("docs/*.md")]:
        yield from re.findall(r"\b(?:CREATE|APPLY) [^;`]{1,2000};", path.read_text())


def start(name, seconds):
    corpus, words = BUILD / name, BUILD / f"{name}.dict"
    corpus.mkdir(exist_ok=True)
    for number, text in enumerate(queries() if name == "sql" else ()):
        (corpus / f"query-{number}").write_text(text)
    source = "".join(path.read_text() for path in (ROOT / "src" / MODULES[name]).iterdir())
    words.write_text("\n".join(sorted(set(re.findall(r'"[\w. ]{2,40}"', source, re.ASCII)))))
    command = [BUILD / f"{name}_fuzz", corpus, Path(__file__).parent / "seeds" / name]
    limits = [f"-max_total_time={seconds}", "-max_len=8192", "-timeout=10", "-rss_limit_mb=2048"]
    with (BUILD / f"{name}.log").open("w") as log:
        return subprocess.Popen(
            [*command, *limits, f"-dict={words}", f"-artifact_prefix={corpus}-"], stderr=log
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODULES), metavar="|".join(MODULES))
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    runs = {name: start(name, options.seconds) for name in options.names}
    for name, run in runs.items():
        shown = 60 if run.wait() else 2
        lines = (BUILD / f"{name}.log").read_text(errors="replace").splitlines()
        print(f"{name}:", *lines[-shown:], sep="\n")
    sys.exit(any(run.returncode for run in runs.values()))
