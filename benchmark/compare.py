#!/usr/bin/env python3
"""Check that tables hold the same rows as the baseline's Parquet files.

A result is a folder of Delta tables, which delta-rs reads, or dbt's DuckDB database.
"""

import sys
from functools import cache
from pathlib import Path

import duckdb
import pyarrow
from deltalake import DeltaTable, QueryBuilder

# A row counts up for each time that the table has it, and down for each time that it should.
DIFFERENCES = """
SELECT * EXCLUDE (side), sum(side) AS surplus
FROM (SELECT *, 1 AS side FROM actual UNION ALL SELECT *, -1 FROM expected)
GROUP BY ALL HAVING surplus <> 0 LIMIT 5
"""


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"preserve_insertion_order": False})
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def read_delta(table: Path) -> pyarrow.RecordBatchReader:
    # Of the readers in delta-rs, this is the one that applies deletion vectors. It applies them to
    # the wrong rows if it divides a large file among threads.
    reader = QueryBuilder().register("t", DeltaTable(table))
    reader.execute("SET datafusion.execution.target_partitions = 1").read_all()
    return pyarrow.RecordBatchReader.from_stream(reader.execute("SELECT * FROM t"))


def open_both(table: Path, answer: Path) -> duckdb.DuckDBPyConnection:
    """A database with the views `expected` and `actual`, which can be read once."""
    db = connect()
    if table.parent.is_file():
        db.execute("ATTACH '{}' AS dbt (READ_ONLY)".format(str(table.parent).replace("'", "''")))
        columns = "COLUMNS(lambda name: NOT starts_with(name, '_dbt_'))"
        db.sql(f"SELECT {columns} FROM dbt.{table.name}").create_view("actual")
    else:
        db.register("actual", read_delta(table))
    # The baseline has no such column, and the workload has no value to rescue.
    rescued = ", NULL AS _rescued_data" if "_rescued_data" in db.view("actual").columns else ""
    db.read_parquet(str(answer)).select(f"*{rescued}").create_view("expected")
    return db


def digest(db: duckdb.DuckDBPyConnection) -> str:
    """Aggregates for both views that are equal if the rows are, in any order and in any types."""
    common = db.sql("FROM actual UNION ALL FROM expected")
    values = [
        # A cast between the kinds of timestamp would take most of the time.
        f'epoch_us("{name}")' if str(kind).startswith("TIMESTAMP") else f'"{name}"::{kind}'
        for name, kind in zip(common.columns, common.types, strict=True)
        if name != "_rescued_data"
    ]
    return f"count(*), sum(hash(hash({', '.join(values)})))"


@cache
def right_digest(answer: Path, version: int, aggregates: str) -> object:
    del version  # A file that was written again is another key of the cache.
    return connect().read_parquet(str(answer)).aggregate(aggregates).fetchone()


def difference(table: Path, answer: Path) -> str | None:
    """How `table` differs from `answer` as a multiset of rows, if it does."""
    db = open_both(table, answer)
    actual, expected = db.view("actual").columns, db.view("expected").columns
    if actual != expected:
        return f"has the columns {actual}, not {expected}"
    aggregates = digest(db)
    count_rescued = "count(_rescued_data)" if "_rescued_data" in actual else "0"
    [(*found, rescued)] = db.sql(f"SELECT {aggregates}, {count_rescued} FROM actual").fetchall()
    if not rescued and tuple(found) == right_digest(answer, answer.stat().st_mtime_ns, aggregates):
        return None
    db = open_both(table, answer)
    # As text, because Python needs another package for timestamps with a time zone.
    wrong = db.sql(f"SELECT wrong::VARCHAR FROM ({DIFFERENCES}) AS wrong").fetchall()
    return "differs in rows such as:\n" + "\n".join(row for (row,) in wrong)


def main(results: list[Path], answers: Path) -> bool:
    files = sorted(answers.glob("*.parquet"))
    tables = [(result / file.stem, file) for result in results for file in files]
    problems = {table: difference(table, file) for table, file in tables}
    for table, problem in problems.items():
        if problem:
            print(f"{table} {problem}", file=sys.stderr)
    return bool(files) and not any(problems.values())


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: compare.py RESULT... BASELINE_OUT")
    sys.exit(0 if main(list(map(Path, sys.argv[1:-1])), Path(sys.argv[-1])) else 1)
