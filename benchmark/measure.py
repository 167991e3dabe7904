"""Runs programs and says what they cost.

On Linux a child's peak memory starts at its parent's, so callers leave heavy work to `script`.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # Resident, of the largest process.


def measure(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    beside_server: bool = False,
) -> tuple[Cost, str]:
    """Runs a command that must succeed, and gives what it cost and what it printed.

    It waits for all children of this process, unless it runs `beside_server`, which is one.
    """
    # Spark does not wait for the JVM that does its work. So adopt orphans, and count them too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall_seconds = time.perf_counter() - start
    output = printed.decode(errors="replace")
    if status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
    usages = [usage]
    with suppress(ChildProcessError):
        while not beside_server:
            usages.append(os.wait3(0)[2])
    cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(wall_seconds, cpu_seconds, max(usage.ru_maxrss for usage in usages) / 1024), output


def script(name: str, *args: str | Path) -> tuple[Cost, str]:
    return measure(sys.executable, HERE / name, *args)


def median(costs: Sequence[Cost]) -> Cost:
    """The median times, and the highest peak."""
    return Cost(
        statistics.median(cost.wall_seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        max(cost.peak_megabytes for cost in costs),
    )


def progress(what: str, cost: Cost) -> Cost:
    times = f"{cost.wall_seconds:8.3f} s, CPU {cost.cpu_seconds:6.2f} s"
    print(f"{what:48}{times}, {cost.peak_megabytes:5.0f} MB", file=sys.stderr, flush=True)
    return cost


def figure(value: float) -> str:
    """Three significant digits from 1 up, and two below."""
    if value < 0.995:
        return f"{value:#.2g}" if value >= 0.0001 else "0"
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table that reads as well in a terminal as on a page."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
