"""Spark's answers, each asked for once and then kept in a folder."""

import json
import logging
import uuid
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import record_spark
from local_spark import local_spark


def key_of(case):
    return case["sql"], tuple(sorted(case["conf"].items()))


class Oracle(ExitStack):
    """Starts Spark only when an answer is missing."""

    def __init__(self, folder: Path):
        super().__init__()
        self.folder = folder / f"spark-{version('pyspark')}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.spark = None
        self.known = {}
        for path in self.folder.glob("*.jsonl"):
            self.load(path)

    def load(self, path):
        for line in filter(None, path.read_text().split("\n")):
            case = json.loads(line)
            self.known[key_of(case)] = case

    def record(self, path):
        if self.spark is None:
            logging.disable()  # PySpark logs each failed query with its Java stack.
            self.spark = self.enter_context(local_spark())
        record_spark.record(self.spark, path)

    def ask(self, queries, conf):
        """A case in the format of acceptance/spark_sql.py for each query."""
        cases = [{"sql": sql, "conf": conf} for sql in queries]
        missing = list({key_of(c): c for c in cases if key_of(c) not in self.known}.values())
        if missing:
            path = self.folder / f"{uuid.uuid4()}.part"
            path.write_text("".join(json.dumps(case) + "\n" for case in missing))
            self.record(path)
            self.load(path.rename(path.with_suffix(".jsonl")))
        return [self.known[key_of(case)] for case in cases]
