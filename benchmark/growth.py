#!/usr/bin/env python3
"""Measure how weir's costs grow with rows, updates, files and tables, a new file's wait, and Python.

Exits with 1 if a program fails or a table is wrong, but not if a limit is missed.
See docs/performance.md.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import duckdb

import generate
from measure import BUILD, Cost, figure, markdown, measure, median, progress
from workload import ORDER_TABLES, Project, Shop

GIGABYTES_PER_SCALE = 1.7  # Landing files, weir's tables and the baseline's.
BATCH_ORDERS = 10_000
UPDATES_SCALE = 0.01
EARLY_UPDATE = 10
AROUND = 5  # Updates on each side of the one that is measured.

# Five tables. The last one joins the next group's, so that the whole pipeline is one graph.
GROUP = """
CREATE OR REFRESH STREAMING TABLE raw_{n}
AS SELECT * FROM STREAM read_files('landing/{n}', format => 'csv', header => true,
  schema => 'id BIGINT, seq BIGINT, kind STRING, at TIMESTAMP, amount DECIMAL(12,2)');

CREATE OR REFRESH STREAMING TABLE clean_{n} (
  CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION FAIL UPDATE,
  CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)
AS SELECT id, seq, upper(kind) AS kind, to_date(at) AS day, amount FROM STREAM(raw_{n});

CREATE OR REFRESH STREAMING TABLE latest_{n};
CREATE FLOW changes_{n} AS AUTO CDC INTO latest_{n}
FROM STREAM(clean_{n}) KEYS (id) SEQUENCE BY seq;

CREATE OR REFRESH MATERIALIZED VIEW daily_{n}
AS SELECT day, kind, count(*) AS n, sum(amount) AS total FROM clean_{n} GROUP BY day, kind;

CREATE OR REFRESH MATERIALIZED VIEW joined_{n}
AS SELECT l.kind, sum(c.amount) AS total
FROM clean_{n} c JOIN latest_{following} l ON c.id = l.id GROUP BY l.kind;
"""
ORDERS_IN_PYTHON = """
from pyspark import pipelines as dp
from pyspark.sql import functions as F

COLUMNS = '''order_id BIGINT, customer_id BIGINT, product_id INT, ordered_at TIMESTAMP,
    quantity INT, amount DECIMAL(12,2), currency STRING, status STRING'''

@dp.table
def orders_bronze():
    files = spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv")
    files = files.option("header", True).option("rescuedDataColumn", "_rescued_data")
    return files.schema(COLUMNS).load("../landing/orders")

@dp.table
@dp.expect_or_fail("has_id", "order_id IS NOT NULL")
@dp.expect_or_drop("known_currency", "currency IN ('USD', 'EUR', 'GBP', 'JPY')")
@dp.expect_or_drop("positive_amount", "amount > 0")
@dp.expect("modest_quantity", "quantity < 9")
def orders_silver():
    return spark.readStream.table("orders_bronze").select(
        "order_id", "customer_id", "product_id", F.to_date("ordered_at").alias("order_date"),
        "quantity", "amount", "currency", F.upper("status").alias("status"))

@dp.materialized_view
def daily_revenue():
    orders = spark.read.table("orders_silver").where(F.col("status") != "REFUNDED")
    return orders.groupBy("order_date", "currency").agg(
        F.count("*").alias("orders"), F.sum("amount").alias("revenue"),
        F.max("amount").alias("largest"))
"""
GROUP_TABLE = re.compile(r"\b(?:raw|clean|latest|daily|joined)_\d+\b")


@dataclass(frozen=True)
class Line:
    what: str
    detail: str
    value: float
    limit: float
    unit: str

    def cells(self) -> list[str]:
        result = [f"{figure(self.value)} {self.unit}", f"{self.limit:g} {self.unit}"]
        return [self.what, self.detail, *result, "met" if self.value <= self.limit else "missed"]


def multiple(what: str, cost: Cost, of: Cost, limit: float) -> Line:
    detail = f"{figure(cost.wall_seconds)} s against {figure(of.wall_seconds)} s"
    return Line(what, detail, cost.wall_seconds / of.wall_seconds, limit, "times")


def land_orders(shop: Shop, batch: int) -> None:
    """The orders that follow the history, as many at every scale."""
    orders, customers = int(10_000_000 * shop.scale), int(1_000_000 * shop.scale)
    first = orders + (batch - 1) * BATCH_ORDERS
    rows = generate.ORDERS.format(
        first=first, last=first + BATCH_ORDERS, orders=orders, customers=customers
    )
    path = shop.folder / "next.csv"
    duckdb.execute(f"COPY ({rows}) TO ? (FORMAT csv)", [str(path)])
    path.rename(shop.landing / f"orders/batch{batch:04}-00.csv")


def run_at_scale(options: argparse.Namespace, scale: float, loads: int) -> tuple[Cost, Cost]:
    """The cost of the first load of all the tables, and of a batch of orders through three."""
    shop = Shop(options.folder / f"scale-{scale:g}", scale)
    project = shop.project("weir", options.weir, memory_limit=f"{options.memory}GB")
    shop.land(batch=0)
    load = median([progress(f"scale {scale:g}, load", project.load()) for _ in range(loads)])
    batches = []
    for batch in range(1, options.runs + 1):
        land_orders(shop, batch)
        os.sync()
        cost = project.update("--refresh", ",".join(ORDER_TABLES))
        batches.append(progress(f"scale {scale:g}, batch {batch}", cost))
    project.update()  # The join has yet to see those batches.
    shop.rebuild()
    shop.check(project.tables)
    return load, median(batches)


def rows(options: argparse.Namespace) -> Iterator[Line]:
    large, small = options.scale, options.scale / 10
    needed = GIGABYTES_PER_SCALE * (large + small)
    if (free := shutil.disk_usage(options.folder).free / 1e9) < needed:
        sys.exit(
            f"scale {large:g} needs {needed:.0f} GB, and {options.folder} has {free:.0f} GB free:"
            " give another --folder or a smaller --scale"
        )
    small_load, small_batch = run_at_scale(options, small, loads=options.runs)
    load, batch = run_at_scale(options, large, loads=1)
    peak = max(load.peak_megabytes, batch.peak_megabytes) / 1024
    setting = f"`memory_limit: {options.memory}GB`"
    yield Line(f"Peak memory at scale {large:g}", setting, peak, options.memory, "GB")
    scales = f"scale {large:g} against {small:g}"
    yield multiple(f"First load, {scales}", load, small_load, 12)
    yield multiple(f"{BATCH_ORDERS:,} orders, {scales}", batch, small_batch, 1.5)


def updates_around(options: argparse.Namespace, name: str, middle: int) -> Iterator[Cost]:
    """Ages a new project, one batch an update, and yields the costs around update `middle`."""
    shop = Shop(options.folder / name, UPDATES_SCALE)
    project = shop.project("weir", options.weir)
    for update in range(1, middle + AROUND + 1):
        generate.generate(shop.landing, shop.scale, batch=update - 1)
        cost = project.update()
        if update == middle or update % 100 == 0:
            progress(f"update {update}", cost)
        if update >= middle - AROUND:
            yield cost
    shop.rebuild()
    shop.check(project.tables)


def updates(options: argparse.Namespace) -> Iterator[Line]:
    # In turns, so that a change in the machine's load falls on both.
    old = updates_around(options, "old", options.updates)
    young = updates_around(options, "young", EARLY_UPDATE)
    turns = list(zip(old, young, strict=True))
    late, early = median([cost for cost, _ in turns]), median([cost for _, cost in turns])
    yield multiple(f"Update {options.updates:,} against update {EARLY_UPDATE}", late, early, 1.5)


def files(options: argparse.Namespace) -> Iterator[Line]:
    shop = Shop(options.folder / "files", scale=0, tables=ORDER_TABLES)
    project = shop.project("weir", options.weir)
    (folder := shop.landing / "orders").mkdir(parents=True)
    header = "order_id,customer_id,product_id,ordered_at,quantity,amount,currency,status"
    for n in range(options.files):
        order = f"{n},{n % 997},{n % 89},2025-01-{1 + n % 28:02} 12:00:00,1,9.99,USD,paid"
        (folder / f"orders-{n:07}.csv").write_text(f"{header}\n{order}\n")
    progress(f"{options.files:,} files, load", project.load())
    # With sizes and times, as an object store lists them.
    find = ("find", folder, "-type", "f", "-fprintf", os.devnull, r"%p %s %T@\n")
    turns = [(project.update(), measure(*find)[0]) for _ in range(options.runs)]
    idle = progress(f"{options.files:,} files, nothing new", median([run for run, _ in turns]))
    shop.rebuild()
    shop.check(project.tables)
    what = f"Nothing new in {options.files:,} files, against listing them"
    yield multiple(what, idle, median([listing for _, listing in turns]), 2)


def tables(options: argparse.Namespace) -> Iterator[Line]:
    groups = options.tables // 5
    folder = options.folder / "tables"
    sql = "".join(GROUP.format(n=n, following=(n + 1) % groups) for n in range(groups))
    project = Project(folder, options.weir, sql)

    def land(batch: int) -> None:
        for n in range(groups):
            (folder / f"landing/{n}").mkdir(parents=True, exist_ok=True)
            text = f"id,seq,kind,at,amount\n1,{batch},sale,2025-01-01 12:00:00,9.99\n"
            (folder / f"landing/{n}/{batch}.csv").write_text(text)

    def plan(state: str) -> Line:
        runs = [project.command("plan") for _ in range(options.runs)]
        if (named := len(set(GROUP_TABLE.findall(runs[0][1])))) != options.tables:
            sys.exit(f"the plan names {named} tables, not {options.tables}:\n{runs[0][1]}")
        cost = progress(f"{options.tables} tables, plan", median([cost for cost, _ in runs]))
        return Line(f"`weir plan` of {options.tables} tables", state, cost.wall_seconds, 1, "s")

    land(batch=0)
    yield plan("none built")
    progress(f"{options.tables} tables, load", project.load())
    land(batch=1)
    yield plan("all built, and with new input")


def latency(options: argparse.Namespace) -> Iterator[Line]:
    shop = Shop(options.folder / "latency", options.scale / 10)
    project = shop.project("weir", options.weir)
    shop.land(batch=0)
    command = (options.weir, "run", "--continuous", "--json", "--spec", project.spec)
    waits = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        assert run.stdout
        releases = (line for line in run.stdout if json.loads(line)["release"] is not None)
        try:
            next(releases)
            for batch in range(1, (batches := 5 * options.runs) + 1):
                time.sleep(batch / batches)  # So that files land at every point between two looks.
                land_orders(shop, batch)
                start = time.perf_counter()
                next(releases)
                waits.append(time.perf_counter() - start)
        except StopIteration:
            sys.exit("the continuous run ended by itself")
        finally:
            run.terminate()
    shop.rebuild()
    shop.check(project.tables)
    what = f"A new file's wait in a continuous run at scale {shop.scale:g}"
    yield Line(what, f"the longest of {len(waits)}", max(waits), 2, "s")


def python(options: argparse.Namespace) -> Iterator[Line]:
    shop = Shop(options.folder / "python", options.scale / 10, ORDER_TABLES)
    shop.land(batch=0)
    in_sql = shop.project("sql", options.weir)
    in_python = Project(shop.folder / "python", options.weir, ORDERS_IN_PYTHON, "pipeline.py")
    turns = [(in_sql.load(), in_python.load(), in_python.update()) for _ in range(options.runs)]
    sql, load, idle = (median(costs) for costs in zip(*turns, strict=True))
    shop.rebuild()
    shop.check(in_sql.tables, in_python.tables)
    yield Line("Nothing new in a Python pipeline", "its start", idle.wall_seconds, 1, "s")
    work = replace(load, wall_seconds=load.wall_seconds - idle.wall_seconds)
    yield multiple("A first load in Python, less its start, against SQL", work, sql, 1.1)


PARTS: dict[str, Callable[[argparse.Namespace], Iterator[Line]]] = {
    part.__name__: part for part in (rows, updates, files, tables, latency, python)
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default all")
    add("--scale", type=float, default=10, help="rows; latency and python take a tenth; default 10")
    add("--memory", type=int, default=4, help="rows: memory_limit in GB; default 4")
    add("--updates", type=int, default=1000, help="default 1000")
    add("--files", type=int, default=100_000, help="default 100000")
    add("--tables", type=int, default=500, help="a multiple of 5; default 500")
    add("--runs", type=int, default=3, help="short times are the median of so many; default 3")
    add("--weir", type=Path, default=BUILD / "bin/weir", help="default build/bin/weir")
    add("--folder", type=Path, default=BUILD / "bench", help="where to replace the folder growth/")
    add("--keep", action="store_true", help="leave the projects in growth/, to profile them")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}': choose from {', '.join(PARTS)}")
    if min(options.memory, options.files, options.tables, options.runs) < 1:
        parser.error("--memory, --files, --tables and --runs must be positive")
    if options.scale < 0.001 or options.updates < EARLY_UPDATE or options.tables % 5:
        parser.error("--scale starts at 0.001 and --updates at 10; --tables is a multiple of 5")
    options.weir = options.weir.resolve()
    options.folder = options.folder.resolve() / "growth"
    return options


def main() -> None:
    options = parse_options()
    lines: list[Line] = []
    for part in options.parts or PARTS:
        options.folder.mkdir(parents=True, exist_ok=True)
        try:
            lines += PARTS[part](options)
        finally:
            if not options.keep:
                shutil.rmtree(options.folder)
    results = [asdict(line) for line in lines]
    options.folder.with_suffix(".json").write_text(json.dumps(results, indent=2) + "\n")
    print(markdown(["What", "Detail", "Result", "Limit", "Verdict"], map(Line.cells, lines)))


if __name__ == "__main__":
    main()
