"""What the cases share. tests/differential/dataframes.py runs them on Spark and on weir.

The files here are never imported. In the others, each assignment is a case, and so is each function;
it is cut out with the imports, fixtures and `_helpers` that it uses, and run alone. It gives a
DataFrame or a plain value. Rows may come in any order unless its name starts with `ordered_`, and
it must fail if its name starts with `fails_`. After a change, run that program with --record.
"""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp

from pyspark.sql import SparkSession

spark = SparkSession.active()  # For the linter: a case is given its session.

people = spark.createDataFrame(
    [
        (1, "Ann", 34, 10, 5200.5),
        (2, "Bob", None, 10, 4100.0),
        (3, "Zoë", 28, 20, None),
        (4, "李雷", 34, 20, 6100.25),
        (5, None, 51, None, 4100.0),
        (6, "ann", 19, 40, 900.0),
    ],
    "id int, name string, age int, dept int, pay double",
)
depts = spark.createDataFrame(
    [(10, "Sales", "Oslo"), (20, "R&D", "Lima"), (30, "Legal", None), (None, "Limbo", "Oslo")],
    "dept int, name string, city string",
)
orders = spark.createDataFrame(
    [
        (100, 1, "paid", 2, Decimal("19.99"), date(2024, 1, 31), datetime(2024, 1, 31, 9, 5)),
        (
            101,
            1,
            "open",
            1,
            Decimal("250.00"),
            date(2024, 2, 29),
            datetime(2024, 2, 29, 23, 59, 59),
        ),
        (102, 2, "paid", 5, Decimal("0.10"), date(2024, 1, 31), datetime(2024, 1, 31, 9, 12, 0, 5)),
        (103, 4, "void", None, None, None, None),
        (104, 9, None, 3, Decimal("-7.50"), date(2023, 12, 25), datetime(2023, 12, 25)),
        (105, 1, "paid", 2, Decimal("19.99"), date(2024, 2, 1), datetime(2024, 1, 31, 9, 31)),
    ],
    "no bigint, person int, status string, qty int, price decimal(10,2), day date, at timestamp",
)
nested = spark.createDataFrame(
    [
        (1, [3, 1, 2], {"a": 1, "b": 2}, ("Oslo", (59.9, 10.7)), [("pen", 2), ("ink", 1)]),
        (2, [], {}, ("Lima", None), []),
        (3, None, None, None, None),
        (4, [5, None, 5], {"a": None}, (None, (0.0, -1.5)), [("cap", None), None]),
    ],
    "id int, nums array<int>, tags map<string,int>, home struct<city:string,geo:struct<lat:double,"
    "lon:double>>, items array<struct<sku:string,n:int>>",
)
pairs = spark.createDataFrame(
    [("a", 1), ("a", 1), ("a", 2), ("b", None), ("b", None), (None, 3)], "k string, v int"
)
others = spark.createDataFrame([("a", 1), ("b", None), ("c", 4), ("c", 4)], "k string, v int")
gaps = spark.createDataFrame(
    [
        (1, 1.5, "x", True),
        (None, float("nan"), "", None),
        (3, None, None, False),
        (None, None, None, None),
    ],
    "i int, d double, s string, b boolean",
)
odd = spark.createDataFrame([(1, 2, 3, 4)], "`a.b` int, `Unit Price` int, `é` int, `select` int")


def folder_with(files):
    folder = Path(mkdtemp())
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return str(folder)
