"""The benchmark's results at a small scale. Its times are for `make bench` to report."""

import subprocess
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from deltalake import write_deltalake

from harness import ROOT, WEIR


def run_script(name: str, *args: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, ROOT / "benchmark" / name, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


@pytest.mark.parametrize(
    ("options", "tables"),
    [("", 3), ("--all --batches=2", 7), ("--all --batches=2 --deletion-vectors", 7)],
)
def test_the_shop_equals_its_baseline(tmp_path: Path, options: str, tables: int) -> None:
    small = ["--scale=0.005", "--runs=1", f"--weir={WEIR}", f"--folder={tmp_path}"]
    done = run_script("run.py", *small, *options.split())
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("shop/baseline/*.parquet"))) == tables


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"n": [None, 1, 2, 1]}, None),
        ({"n": [1, 2, 2, None]}, "differs in rows"),
        ({"n": [1, 1, 2]}, "differs in rows"),
        ({"n": [1, 1, 2, None], "_rescued_data": [None, None, "{}", None]}, "differs in rows"),
        ({"m": [1, 1, 2, None]}, "has the columns"),
    ],
)
def test_tables_are_compared_as_multisets(
    tmp_path: Path, columns: dict[str, list[object]], complaint: str | None
) -> None:
    pyarrow.parquet.write_table(pyarrow.table({"n": [1, 1, 2, None]}), tmp_path / "t.parquet")
    write_deltalake(tmp_path / "t", pyarrow.table(columns))
    done = run_script("compare.py", tmp_path, tmp_path)
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert (complaint or "") in done.stderr
