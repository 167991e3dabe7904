"""spark.read, on files that the case writes."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from fixtures import folder_with, spark
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

_csv = folder_with(
    {"a.csv": 'id,name,pay,day\n1,"Ann, B",1.5,2024-01-31\n2,,NA,2024-02-29\n3,Zoë,7,\n'}
)
_json = folder_with(
    {"a.json": '{"id": 1, "u": {"n": "é"}, "l": [1, 2.5]}\n{"id": 2, "b": true, "u": null}\n'}
)
_broken = folder_with({"a.json": '{"id": 1}\n{oops\n{"id": "x"}\n'})
_parts = folder_with({"y=2023/a.csv": "1\n", "y=2024/b.csv": "2\n3\n", "y=2024/c.txt": "4\n"})


def _parquet(*tables):
    folder = folder_with({})
    for number, table in enumerate(tables):
        pq.write_table(pa.table(table), f"{folder}/{number}.parquet")
    return folder


csv_plain = spark.read.csv(_csv)
csv_header = spark.read.option("header", True).csv(_csv)
csv_inferred = spark.read.csv(_csv, header=True, inferSchema=True, nullValue="NA")
csv_ddl = spark.read.schema("id INT, name STRING, pay DECIMAL(4,1), day DATE").csv(
    _csv, header=True
)
csv_struct_type = (
    spark.read.format("csv")
    .options(HEADER="true")
    .schema(StructType().add("a", "long").add("b", "string"))
    .load(_csv)
)
csv_separator = spark.read.csv(
    folder_with({"a.csv": "# note\n1;'a;b'\n"}), sep=";", quote="'", comment="#"
)
csv_multiline = spark.read.csv(
    folder_with({"a.csv": 'a,b\n1,"x\n""y"""\n'}), header=True, multiLine=True, escape='"'
)
csv_date_format = spark.read.csv(
    folder_with({"a.csv": "31/01/2024\n"}), "d DATE", dateFormat="dd/MM/yyyy"
)
csv_drop_malformed = spark.read.csv(
    _csv, "id INT, name STRING, pay DOUBLE, day DATE", header=True, mode="DROPMALFORMED"
)
csv_partitions = spark.read.csv(_parts, "n INT")
csv_list_of_paths = spark.read.csv([f"{_parts}/y=2023/a.csv", f"{_parts}/y=2024/b.csv"])
csv_glob = spark.read.csv(f"{_parts}/*/*.csv")
csv_glob_filter = spark.read.csv(_parts, pathGlobFilter="*.txt", recursiveFileLookup=True)
file_metadata = spark.read.csv(_parts).select(
    "_c0", "_metadata.file_name", F.col("_metadata.file_size")
)
file_metadata_after_steps = (
    spark.read.csv(_parts)
    .filter("y = 2024")
    .withColumn("x", F.lit(1))
    .withColumn("f", F.col("_metadata.file_name"))
)
json_inferred = spark.read.json(_json)
json_schema = spark.read.schema("u STRUCT<n: STRING>, id INT, nope DATE").json(_json)
json_as_text = spark.read.json(_json, primitivesAsString=True)
json_multiline = spark.read.option("multiLine", True).json(
    folder_with({"a.json": '[\n{"a": 1},\n{"a": 2}\n]'})
)
json_corrupt_record = spark.read.json(_broken, "id INT, _corrupt_record STRING")
text = spark.read.text(_csv)
text_whole = spark.read.text(_csv, wholetext=True)
binary_file = spark.read.format("binaryFile").load(_broken).select("length", "content")
parquet = spark.read.parquet(
    _parquet(
        {
            "n": [1, None],
            "m": [Decimal("1.50"), None],
            "d": [date(2024, 1, 1), None],
            "l": [[{"x": "a"}], None],
        }
    )
)
parquet_schema = spark.read.schema("s STRING, nope INT").parquet(_parquet({"n": [1], "s": ["a"]}))
parquet_merged = spark.read.option("mergeSchema", True).parquet(
    _parquet({"a": [1]}, {"a": [2], "b": ["x"]})
)
fails_missing_path = spark.read.csv(f"{_csv}/nope")
fails_json_failfast = spark.read.json(_broken, "id INT", mode="FAILFAST")
fails_unknown_format = spark.read.format("nope").load(_csv)
