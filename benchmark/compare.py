#!/usr/bin/env python3
"""Check that Delta tables, read by delta-rs, hold the same rows as the baseline's Parquet files."""

import sys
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


def read_delta(table: Path) -> pyarrow.RecordBatchReader:
    # Of the readers in delta-rs, this is the one that applies deletion vectors. It applies them to
    # the wrong rows if it divides a large file among threads.
    reader = QueryBuilder().register("t", DeltaTable(table))
    reader.execute("SET datafusion.execution.target_partitions = 1").read_all()
    return pyarrow.RecordBatchReader.from_stream(reader.execute("SELECT * FROM t"))


def difference(table: Path, answer: Path) -> str | None:
    """How `table` differs from `answer` as a multiset of rows, if it does."""
    db = duckdb.connect(config={"preserve_insertion_order": False})
    db.execute("SET TimeZone = 'UTC'")
    db.register("actual", read_delta(table))
    actual = db.view("actual").columns
    # The baseline has no such column, and the workload has no value to rescue.
    rescued = ", NULL AS _rescued_data" if "_rescued_data" in actual else ""
    db.read_parquet(str(answer)).select(f"*{rescued}").create_view("expected")
    expected = db.view("expected").columns
    if actual != expected:
        return f"has the columns {actual}, not {expected}"
    # As text, because Python needs another package for timestamps with a time zone.
    wrong = db.sql(f"SELECT wrong::VARCHAR FROM ({DIFFERENCES}) AS wrong").fetchall()
    return "differs in rows such as:\n" + "\n".join(row for (row,) in wrong) if wrong else None


def main(schema: Path, answers: Path) -> bool:
    files = sorted(answers.glob("*.parquet"))
    problems = {file.stem: difference(schema / file.stem, file) for file in files}
    for table, problem in problems.items():
        if problem:
            print(f"{table} {problem}", file=sys.stderr)
    return bool(files) and not any(problems.values())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: compare.py SCHEMA_FOLDER BASELINE_OUT")
    sys.exit(0 if main(Path(sys.argv[1]), Path(sys.argv[2])) else 1)
