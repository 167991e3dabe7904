"""Runs DataFrame programs and describes their results. Both Spark and weir's pipeline import this.

A program is Python that sees `spark` and sets `result`. Its answer is one of
{"columns": [[name, type], ...], "rows": [...]}, {"value": ...} and {"error": ...}.
"""

import datetime
import json
import re
import tempfile
import warnings
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, VariantVal

SETTING = re.compile(r"""spark\.conf\.set\(['"]([^'"]+)""")


def plain(value):
    """`value` as JSON. The entries of a map have no order, so they are sorted."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {"map": sorted((plain(entry) for entry in value.items()), key=json.dumps)}
        case bytes() | bytearray():
            return value.hex()
        case Decimal():
            return format(value, "f")
        case datetime.date() | datetime.time() | datetime.timedelta():
            return str(value)
        case VariantVal():
            return value.toJson()
        case DataType():
            return value.simpleString()
    raise TypeError(f"a {type(value).__name__} cannot be compared")


def describe(result):
    if not isinstance(result, DataFrame):
        return {"value": plain(result)}
    columns = [[field.name, field.dataType.simpleString()] for field in result.schema]
    return {"columns": columns, "rows": plain(result.collect())}


@contextmanager
def settings_restored(spark, keys):
    before = {key: spark.conf.get(key, None) for key in keys}
    try:
        yield
    finally:
        for key, value in before.items():
            if value is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, value)


def answer(spark, program, folder):
    """The temporary files of `program` go into `folder`."""
    scope = {"__name__": "__main__", "spark": spark}  # Its functions are then pickled by value.
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        with warnings.catch_warnings(), settings_restored(spark, SETTING.findall(program)):
            warnings.simplefilter("ignore")
            exec(compile(program, "<case>", "exec"), scope)
            return describe(scope["result"])
    except Exception as error:  # noqa: BLE001  Any failure is an answer.
        return {"error": f"{type(error).__name__}: {str(error).strip()[:2000]}"}
    finally:
        tempfile.tempdir = usual


def answer_all(spark, folder):
    """Answers programs.json in answers.jsonl, whose lines outlive a crash."""
    folder = Path(folder)
    with (folder / "answers.jsonl").open("a") as answers:
        for program in json.loads((folder / "programs.json").read_text()):
            print(json.dumps(answer(spark, program, folder)), file=answers, flush=True)
