#!/usr/bin/env python3
"""Fill in Apache Spark's answers to the cases that have none yet.

usage: .deps/test/bin/python tools/record_spark.py FILE.jsonl...

Add a line such as {"sql": "SELECT 7 DIV 2 AS r"} to a file. It gains an `id`, an `area` (the file's
name), and either `error` or `columns`, `types`, `rows` and `ordered`: the format that
acceptance/spark_sql.py reads. Answers that are already there are kept. A case may give Spark's
settings as `conf`, such as {"spark.sql.ansi.enabled": "false"}.
"""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from local_spark import local_spark

Case = dict[str, Any]

QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`""", re.DOTALL)
INNERMOST_PARENTHESES = re.compile(r"\([^()]*\)")


def is_ordered(sql: str) -> bool:
    """Whether the outermost query has an ORDER BY."""
    outer, removed = QUOTED.sub(" ", sql), 1
    while removed:
        outer, removed = INNERMOST_PARENTHESES.subn(" ", outer)
    return re.search(r"\bORDER\s+BY\b", outer, re.IGNORECASE) is not None


def answer(spark: SparkSession, sql: str) -> Case:
    try:
        frame = spark.sql(sql)
        names = [f"c{n}" for n in range(len(frame.columns))]
        as_text = frame.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names))
        return {
            "columns": frame.columns,
            "types": [type_name for _, type_name in frame.dtypes],
            "rows": [list(row) for row in as_text.collect()],
            "ordered": is_ordered(sql),
        }
    except PySparkException as error:
        return {"error": error.getCondition() or type(error).__name__}
    except Py4JJavaError as error:
        return {"error": error.java_exception.getClass().getSimpleName()}


@contextmanager
def settings(spark: SparkSession, conf: dict[str, str]) -> Iterator[None]:
    before = {key: spark.conf.get(key) for key in conf}
    try:
        for key, value in conf.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, old in before.items():
            spark.conf.set(key, str(old))


def record(spark: SparkSession, path: Path) -> list[Case]:
    """Returns the cases that it answered."""
    answered = []
    cases: list[Case] = [json.loads(line) for line in path.read_text().split("\n") if line]
    last_id = max((case.get("id", 0) for case in cases), default=0)
    for index, case in enumerate(cases):
        if "rows" in case or "error" in case:
            continue
        if "id" not in case:
            last_id += 1
        with settings(spark, case.get("conf", {})):
            found = answer(spark, case["sql"])
        cases[index] = {"id": last_id, "area": path.stem} | case | found
        answered.append(cases[index])
    path.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases))
    return answered


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    logging.disable()  # PySpark logs each failed query with its Java stack.
    with local_spark() as spark:
        for name in sys.argv[1:]:
            for case in record(spark, Path(name)):
                if "error" in case:  # Shown because it may be a slip in the query.
                    print(f"Spark raises {case['error']}: {case['sql']}")


if __name__ == "__main__":
    main()
