#!/usr/bin/env python3
"""Time weir against the baseline on the shop workload, and check that their tables are equal.

Exits with 1 if a program fails or a table differs. See docs/performance.md.
"""

# Everything heavy runs in other processes: on Linux, a child's peak memory starts at its parent's.

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
ORDER_TABLES = ["orders_bronze", "orders_silver", "daily_revenue"]
DEFINED_TABLE = re.compile(r"(?:STREAMING TABLE|MATERIALIZED VIEW|CDC INTO) (\w+)")
COLUMNS = "{:9}{:10}{:>8}{:>8}{:>9}"


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(*command: str | Path) -> tuple[Cost, str]:
    """Runs a command that must succeed, and gives what it cost and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024), output


def script(name: str, *args: str | Path) -> tuple[Cost, str]:
    return measure(sys.executable, HERE / name, *args)


def median(costs: list[Cost]) -> Cost:
    """The run with the median wall time, and the highest peak of all."""
    middle = sorted(costs, key=lambda cost: cost.wall_seconds)[len(costs) // 2]
    return replace(middle, peak_megabytes=max(cost.peak_megabytes for cost in costs))


class Shop:
    """A project that holds the workload's landing files, weir's tables and the baseline's."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.weir: Path = options.weir
        self.scale: float = options.scale
        self.folder: Path = options.folder.resolve() / "shop"
        statements = (HERE / "pipeline.sql").read_text().split(";")
        defined = [(found[1], text) for text in statements if (found := DEFINED_TABLE.search(text))]
        self.tables = sorted({table for table, _ in defined}) if options.all else ORDER_TABLES
        properties = {"delta.enableDeletionVectors": "true"} if options.deletion_vectors else {}
        project = {
            "name": "shop",
            "libraries": [{"glob": {"include": "pipeline.sql"}}],
            "configuration": {"landing": "landing"},
            "table_properties": properties,
        }
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        (self.folder / "weir.yml").write_text(json.dumps(project))
        (self.folder / "pipeline.sql").write_text(
            "".join(f"{text};" for table, text in defined if table in self.tables)
        )

    def land(self, batch: int) -> None:
        script("generate.py", self.folder / "landing", f"--scale={self.scale}", f"--batch={batch}")
        os.sync()  # Or weir's first sync would pay for writing these files.

    def rebuild_baseline(self) -> Cost:
        """Its wall time is that of its statements alone, without Python's start."""
        cost, output = script(
            "baseline.py", self.folder / "landing", self.folder / "baseline", *self.tables
        )
        os.sync()
        return replace(cost, wall_seconds=float(output.split()[-1]))

    def update(self) -> Cost:
        return measure(self.weir, "run", "--spec", self.folder / "weir.yml")[0]

    def load(self) -> Cost:
        """An update of an empty warehouse."""
        shutil.rmtree(self.folder / "warehouse", ignore_errors=True)
        os.sync()
        return self.update()

    def compare(self) -> None:
        script("compare.py", self.folder / "warehouse/main/default", self.folder / "baseline")


def print_cost(step: str, program: str, cost: Cost) -> None:
    seconds = f"{cost.wall_seconds:.2f}", f"{cost.cpu_seconds:.2f}"
    print(COLUMNS.format(step, program, *seconds, f"{cost.peak_megabytes:.0f}"), flush=True)


def print_comparison(step: str, baseline: Cost, weir: Cost) -> None:
    print_cost(step, "baseline", baseline)
    print_cost("", "weir", weir)
    ratios = weir.wall_seconds / baseline.wall_seconds, weir.cpu_seconds / baseline.cpu_seconds
    print(COLUMNS.format("", "ratio", *(f"{ratio:.2f}" for ratio in ratios), ""), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--scale", type=float, default=1.0, help="1, the default, is 10 million orders")
    add("--all", action="store_true", help=f"all the tables, not only {', '.join(ORDER_TABLES)}")
    add("--batches", type=int, default=0, help="how many small batches follow the first load")
    add("--deletion-vectors", action="store_true", help="enable them on every table")
    add("--runs", type=int, default=3, help="the first load is the median of so many; default 3")
    add("--weir", type=Path, default=BUILD / "bin/weir", help="default build/bin/weir")
    add("--folder", type=Path, default=BUILD / "bench", help="where to replace the folder shop/")
    options = parser.parse_args()
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")
    return options


def main() -> None:
    options = parse_options()
    shop = Shop(options)
    print(f"Scale {options.scale:g}, load average {os.getloadavg()[0]:.1f}, in {shop.folder}")
    print(COLUMNS.format("", "", "wall s", "CPU s", "peak MB"), flush=True)

    shop.land(batch=0)
    # In turns, so that a change in the machine's load falls on both.
    runs = [(shop.rebuild_baseline(), shop.load()) for _ in range(options.runs)]
    print_comparison("load", median([run[0] for run in runs]), median([run[1] for run in runs]))
    shop.compare()

    for batch in range(1, options.batches + 1):
        shop.land(batch)
        print_comparison(f"batch {batch}", shop.rebuild_baseline(), shop.update())
        shop.compare()

    print_cost("idle", "weir", shop.update())
    print(f"Equal to the baseline: {', '.join(shop.tables)}")


if __name__ == "__main__":
    main()
