"""Drives the real program the way a user does."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import scenarios

ROOT = Path(__file__).resolve().parents[2]
WEIR = Path(os.environ.get("WEIR") or ROOT / "build/bin/weir").resolve()

Row = dict[str, Any]


class Project:
    """A folder with a weir.yml that takes transformations/** and sets ${landing}."""

    def __init__(self, path: Path, program: Path = WEIR) -> None:
        self.path = path
        self.program = program
        self.write({"weir.yml": scenarios.PROJECT_FILE})

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Creates or replaces files, and the folders that they are in."""
        scenarios.write_files(self.path, files)

    def start(self, *args: str, **options: Any) -> subprocess.Popen[str]:
        """Starts weir without waiting for it. `options` go to Popen."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.program, *args], cwd=self.path, text=True, **pipes | options)

    def weir(self, *args: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs weir and requires its exit status."""
        with self.start(*args, **options) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == status, f"weir {args} gave {process.returncode}:\n{err}"
        return subprocess.CompletedProcess(args, status, out, err)

    def sql(self, query: str) -> list[Row]:
        lines = self.weir("sql", "--format", "json", query).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def table_path(self, name: str) -> Path:
        return scenarios.table_path(self.path, name)

    def read_with_deltalake(self, name: str) -> list[Row]:
        return scenarios.read_with_deltalake(self.table_path(name))

    def read_with_polars(self, name: str) -> list[Row]:
        return scenarios.read_with_polars(self.table_path(name))

    def table(self, name: str) -> list[Row]:
        """The rows of a table, read by path, on which deltalake and Polars must agree."""
        rows = sorted(self.read_with_deltalake(name), key=repr)
        assert sorted(self.read_with_polars(name), key=repr) == rows
        return rows
