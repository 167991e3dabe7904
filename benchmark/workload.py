"""The shop workload on disk: its landing files, its right answer, and weir's projects over it."""

import json
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from measure import HERE, Cost, measure, script

DEFINED_TABLE = re.compile(r"(?:STREAMING TABLE|MATERIALIZED VIEW|CDC INTO) (\w+)")
STATEMENTS = [
    (found[1], f"{text};")
    for text in (HERE / "pipeline.sql").read_text().split(";")
    if (found := DEFINED_TABLE.search(text))
]
ALL_TABLES = list(dict.fromkeys(table for table, _ in STATEMENTS))
ORDER_TABLES = ["orders_bronze", "orders_silver", "daily_revenue"]


def make_afresh(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


class Shop:
    """Replaces `folder` with one for the landing files and the baseline's tables."""

    def __init__(self, folder: Path, scale: float, tables: Collection[str] = ALL_TABLES) -> None:
        self.folder = folder
        self.scale = scale
        self.tables = tables
        self.landing = folder / "landing"
        self.answers = folder / "baseline"
        make_afresh(folder)

    def land(self, batch: int) -> None:
        script("generate.py", self.landing, f"--scale={self.scale}", f"--batch={batch}")

    def rebuild(self) -> Cost:
        """Runs the baseline. Its wall time is that of its statements, without Python's start."""
        make_afresh(self.answers)
        os.sync()
        cost, output = script("baseline.py", self.landing, self.answers, *self.tables)
        return replace(cost, wall_seconds=float(output.split()[-1]))

    def check(self, *results: Path) -> Cost:
        """Ends the program unless each of `results` has the tables of the last `rebuild`."""
        return script("compare.py", *results, self.answers)[0]

    def project(self, name: str, weir: Path, **settings: object) -> "Project":
        sql = "".join(text for table, text in STATEMENTS if table in self.tables)
        return Project(
            self.folder / name, weir, sql, configuration={"landing": "../landing"}, **settings
        )


class Project:
    """Replaces `folder` with a project of weir's. `settings` are keys of weir.yml."""

    def __init__(
        self, folder: Path, weir: Path, code: str, file: str = "pipeline.sql", /, **settings: object
    ) -> None:
        self.weir = weir
        self.spec = folder / "weir.yml"
        self.warehouse = folder / "warehouse"
        self.tables = self.warehouse / "main/default"
        make_afresh(folder)
        libraries = [{"glob": {"include": file}}]
        self.spec.write_text(json.dumps({"name": "shop", "libraries": libraries, **settings}))
        (folder / file).write_text(code)

    def command(self, *args: str) -> tuple[Cost, str]:
        return measure(self.weir, *args, "--spec", self.spec)

    def update(self, *args: str) -> Cost:
        return self.command("run", *args)[0]

    def load(self) -> Cost:
        """An update of an empty warehouse."""
        shutil.rmtree(self.warehouse, ignore_errors=True)
        os.sync()  # Or weir's first sync would pay for what others wrote.
        return self.update()
