# Pipelines in Python. tests/dataframes/ has what DataFrames compute, and tests/e2e/test_python.py
# the process that runs them.

- name: every kind of dataset, rule and flow, under both imports
  steps:
    - write:
        transformations/a.py: |
          import dlt
          from pyspark import pipelines as dp
          from pyspark.sql import functions as F
          from pyspark.sql.types import LongType, StringType, StructField, StructType

          @dp.expect_or_drop("positive", F.col("n") > 0)
          @dp.table(comment="raw", table_properties={"quality": "bronze"}, partition_cols=["op"])
          @dlt.expect_all({"named": "name IS NOT NULL"})
          def events():
              return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
                      .schema("id INT, name STRING, n INT, op STRING").load("landing"))

          @dlt.view
          def marked():
              return dlt.read_stream("LIVE.events").withColumn("name", F.upper("name"))

          dlt.create_target_table("latest", expect_all_or_fail={"keyed": "id IS NOT NULL"})
          dlt.apply_changes("latest", "marked", ["id"], F.col("n"), apply_as_deletes="op = 'del'",
                            except_column_list=["op"])
          dp.create_streaming_table(name="history")
          dp.create_auto_cdc_flow(target="history", source="events", keys=[F.col("id")],
                                  sequence_by="n", stored_as_scd_type="2", column_list=["id", "name"])

          dp.create_streaming_table("merged", schema="id BIGINT, src STRING COMMENT 'whence'")
          @dp.append_flow(target="merged")
          def fresh():
              return spark.sql("SELECT id, 'new' AS src FROM STREAM events WHERE n > :least", {"least": 2})
          @dp.append_flow(target="merged", name="past", once=True)
          def _():
              return spark.createDataFrame([("old", 0)], ["src", "id"])

          # The schema matches columns by name, where a column list in SQL would rename them.
          @dp.materialized_view(schema=StructType([StructField("total", LongType()), StructField("op", StringType(), False)]))
          def totals():
              return spark.read.table("hidden").groupBy("op").agg(F.sum("n").alias("total"))
          @dlt.table(temporary=True)
          def hidden():
              return dlt.read("events")
        landing/1.json: |
          {"id": 1, "name": "a", "n": 1, "op": "set"}
          {"id": 2, "n": 2, "op": "set"}
          {"id": 3, "name": "c", "n": -1, "op": "set"}
    - weir: run
    - write:
        landing/2.json: |
          {"id": 1, "name": "b", "n": 3, "op": "set"}
          {"id": 2, "n": 4, "op": "del"}
    - weir: run
    - {table: latest, columns: [id, name, n], rows: ["1|B|3"]}
    - {sql: "SELECT name, __START_AT, __END_AT FROM history WHERE id = 1", rows: ["a|1|3", "b|3|NULL"]}
    - {table: merged, columns: [id, src], rows: ["0|old", "1|new", "2|new"]}
    - {table: totals, columns: [op, total], rows: ["set|6", "del|4"]}
    - {sql: SELECT id FROM quarantine(TABLE(events)), rows: [3]}
    - {weir: sql "SELECT * FROM hidden", exit: 1, says: [private]}
    - {weir: sql "SHOW TABLES" --format csv, says: ["events,streaming table", "totals,materialized view"]}

- name: a function sees the columns and the rows that its inputs have in this update
  steps:
    - write:
        transformations/a.py: |
          import dlt
          from pyspark.sql import functions as F

          @dlt.table
          def names():
              return spark.createDataFrame([(c,) for c in dlt.read("in_sql").columns], "name string")

          @dlt.table
          def counted():
              return spark.range(1).select(F.lit(dlt.read("bronze").count()).alias("rows"))

          @dlt.view
          def files():
              rows = spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv").load("landing")
              return rows.toDF(*[c.lower().replace(" ", "_") for c in rows.columns])

          @dlt.table
          def bronze():
              rows = dlt.read_stream("files")
              return rows.where(rows.order_id.isNotNull()).drop("_rescued_data")
        transformations/b.sql: CREATE MATERIALIZED VIEW in_sql AS SELECT * FROM bronze
        landing/1.csv: "Order Id,City\n1,Oslo\n"
    - weir: run
    - {table: names, columns: [name], rows: [order_id, city]}
    - {table: counted, columns: [rows], rows: [1]}
    # The stream remembers columns that no file has any more.
    - remove: [landing/1.csv]
    - write: {landing/2.csv: "Order Id,Unit Price\n2,9\n"}
    - weir: run
    - {table: bronze, columns: [order_id, city, unit_price], rows: ["1|Oslo|NULL", "2|NULL|9"]}
    - {table: names, columns: [name], rows: [order_id, city, unit_price]}
    - {table: counted, columns: [rows], rows: [2]}
    - remove: [landing/2.csv]
    - {weir: run, never_says: [published]}

- name: a source that a function asks about is missing, and only its own tables fail
  steps:
    - write:
        transformations/a.py: |
          import dlt

          @dlt.table
          def absent():
              rows = spark.read.json("nowhere")
              return rows.select(rows.columns[0])

          @dlt.table
          def below():
              return dlt.read("absent").select(dlt.read("absent").columns)

          @dlt.table
          def apart():
              return spark.range(1)
    - {weir: run, exit: 1, says: ["a.py:5", PATH_NOT_FOUND]}
    - {table: apart, columns: [id], rows: [0]}
    - write:
        transformations/a.py: |
          import dlt

          @dlt.table
          def egg():
              return spark.range(len(dlt.read("hen").columns))

          @dlt.table
          def hen():
              return spark.range(len(dlt.read("egg").columns))
    - {weir: run, exit: 1, says: [CYCLE, "egg -> hen -> egg"]}

- name: functions run in SQL files, streams and views, and a view follows their code
  steps:
    - write:
        weir.yml: |
          name: shop
          root_path: src
          libraries: [{glob: {include: transformations/**}}]
        src/rules/__init__.py: ""
        src/rules/tax.py: "from rules.rates import RATE\n\ndef gross(net):\n    return net * RATE\n"
        src/rules/rates.py: "RATE = 2\n"
        transformations/a.py: |
          import dlt
          import pandas as pd
          from pyspark.sql import functions as F
          from rules import tax

          spark.udf.register("gross", tax.gross, "long")

          @F.pandas_udf("double")
          def middle(values: pd.Series) -> float:
              return values.median()
          spark.udf.register("middle", middle)

          def twice(batches):
              for batch in batches:
                  yield pd.concat([batch, batch.assign(net=-batch.net)])

          @dlt.table
          def doubled():
              return spark.readStream.schema("shop STRING, net LONG").json("landing").mapInPandas(twice, "shop STRING, net LONG")

          @dlt.table
          def spread():
              def one(key, rows):
                  return pd.DataFrame([(key[0], rows.net.max() - rows.net.min())])
              return dlt.read("doubled").groupBy("shop").applyInPandas(one, "shop STRING, spread LONG")
        transformations/b.sql: |
          CREATE MATERIALIZED VIEW gross (CONSTRAINT small EXPECT (gross(total) < 100) ON VIOLATION FAIL UPDATE)
          AS SELECT shop, sum(gross(net)) AS total, middle(net) AS middle FROM doubled WHERE net > 0 GROUP BY shop
        landing/1.json: '{"shop": "a", "net": 1}'
        landing/2.json: '{"shop": "a", "net": 4}'
    - weir: run
    - {table: gross, columns: [shop, total, middle], rows: ["a|10|2.5"]}
    - {table: spread, columns: [shop, spread], rows: ["a|8"]}
    - {weir: run, never_says: [published]}
    - write: {src/rules/rates.py: "RATE = 3\n"}
    - weir: run
    - {table: gross, columns: [total], rows: [15]}
    # Rows keep their file through mapInPandas.
    - write: {landing/2.json: '{"shop": "b", "net": 5}'}
    - weir: replay landing/2.json
    - {table: doubled, columns: [shop, net], rows: ["a|1", "a|-1", "b|5", "b|-5"]}
    - {table: gross, columns: [shop, total], rows: ["a|3", "b|15"]}

- name: a function gives each snapshot once, from a mounted folder
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          mounts: {/Volumes/main/raw: dumps, "s3://bucket/lists": lists}
        transformations/a.py: |
          import json
          import dlt

          with open("/Volumes/main/raw/keys.json") as file:
              KEYS = json.load(file)

          def next_snapshot(last):
              print("asked after", last)
              days = sorted(int(f.name[:-4]) for f in dbutils.fs.ls("dbfs:/Volumes/main/raw/days/"))
              for day in days:
                  if last is None or day > last:
                      return spark.read.csv(f"/Volumes/main/raw/days/{day}.csv", header=True), day

          dlt.create_streaming_table("people")
          dlt.create_auto_cdc_from_snapshot_flow("people", next_snapshot, KEYS, stored_as_scd_type=2)

          @dlt.table
          def listed():
              return spark.read.json([f.path for f in dbutils.fs.ls("s3://bucket/lists")])
        dumps/keys.json: '["id"]'
        dumps/days/1.csv: "id,city\n1,Oslo\n2,Lima\n"
        dumps/days/2.csv: "id,city\n1,Bergen\n2,Lima\n"
        lists/a,1.json: '{"n": 1}'
        lists/b.json: '{"n": 2}'
    - {weir: run, says: [asked after None, asked after 2]}
    - write: {dumps/days/10.csv: "id,city\n1,Bergen\n"}
    - {weir: run, says: [asked after 10], never_says: [after None]}
    - {table: people, columns: [id, city, __START_AT, __END_AT], rows: ["1|Oslo|1|2", "1|Bergen|2|NULL", "2|Lima|1|10"]}
    - {table: listed, columns: [n], rows: [1, 2]}
    - write:
        transformations/a.py: |
          import dlt
          dlt.create_streaming_table("people")
          dlt.apply_changes_from_snapshot("people", lambda last: (spark.range(1), 3), ["id"], 2)
    - {weir: run, exit: 1, says: ["a.py:3", "not after the last one, 10"]}

- name: sinks are written after the release, and a batch that failed is given again
  steps:
    - write:
        transformations/a.py: |
          import os
          from pyspark import pipelines as dp
          from pyspark.sql import functions as F

          @dp.table
          @dp.expect_or_fail("small", "n < 100")
          def numbers():
              return spark.readStream.schema("n INT").json("landing")

          dp.create_sink("copy", "delta", {"tableName": "main.out.copy"})

          @dp.foreach_batch_sink(name="log")
          def log(rows, batch):
              if os.path.exists("down"):
                  raise ConnectionError("the service is down")
              rows.withColumn("batch", F.lit(batch)).write.mode("append").saveAsTable("main.out.log")
              rows.write.mode("append").csv("export", header=True)
              rows.write.mode("append").parquet("parts")

          for target in ("copy", "log"):
              dp.append_flow(target=target, name="all")(lambda: spark.readStream.table("numbers"))
        landing/1.json: '{"n": 1}'
    - weir: run
    - write: {landing/2.json: '{"n": 200}'}
    - {weir: run, exit: 1, says: [small]}
    - {table: main.out.copy, columns: [n], rows: [1]}
    - write: {landing/2.json: '{"n": 2}', down: ""}
    - {weir: run, exit: 1, says: ["a.py:15", "the service is down", "the tables are published"]}
    - {table: numbers, columns: [n], rows: [1, 2]}
    - {table: main.out.copy, columns: [n], rows: [1, 2]}
    - weir: maintain
    - remove: [down]
    - write: {landing/3.json: '{"n": 3}'}
    - weir: run
    - {table: main.out.log, columns: [n, batch], rows: ["1|0", "2|1", "3|2"]}
    - {sql: "SELECT n FROM read_files('export') UNION ALL SELECT n FROM parquet.`./parts`", rows: [1, 2, 3, 1, 2, 3]}
    # A full refresh empties no sink, and numbers the batches anew.
    - weir: run --full-refresh-all
    - {table: main.out.copy, columns: [n], rows: [1, 2, 3, 1, 2, 3]}
    - {sql: "SELECT batch, count(*) FROM main.out.log GROUP BY 1", rows: ["0|4", "1|1", "2|1"]}

- name: a sink keeps to its own table's schema, and out of pipelines' tables
  steps:
    - write:
        transformations/a.py: |
          import dlt

          @dlt.table
          def raw():
              return spark.readStream.format("cloudFiles").option("cloudFiles.format", "json").load("landing")

          dlt.create_sink("out", "delta", {"tableName": spark.conf.get("to", "out"), "mergeSchema": spark.conf.get("merge", "false")})
          dlt.append_flow(target="out", name="f")(lambda: dlt.read_stream("raw").drop("_rescued_data"))

          @dlt.foreach_batch_sink
          def tally(rows, batch):
              rows.write.mode("overwrite").saveAsTable("tallies")
          dlt.update_flow(target="tally", name="g")(lambda: dlt.read_stream("raw").groupBy("a").count())
        landing/1.json: '{"a": "x"}'
    - {weir: run --conf to=raw, exit: 1, says: [NOT_OWNER]}
    - weir: run
    - write: {landing/2.json: '{"a": "x", "b": "y"}'}
    - {weir: run, exit: 1, says: [mergeSchema, "'b'"]}
    - weir: run --conf merge=true
    - {table: out, columns: [a, b], rows: ["x|NULL", "x|y"]}
    - {table: tallies, columns: [a, count], rows: ["x|2"]}

- name: hooks get the events, and one that keeps failing is turned off
  steps:
    - write:
        transformations/a.py: |
          import dlt

          dlt.table(name="t")(lambda: spark.range(3))

          @dlt.on_event_hook
          def report(event):
              progress = event["details"].get("flow_progress", {})
              if progress.get("status") == "COMPLETED":
                  print("hook saw", event["origin"]["flow_name"], progress["metrics"]["num_output_rows"])

          @dlt.on_event_hook(max_allowable_consecutive_failures=1)
          def broken(event):
              raise KeyError("oops")
    - {weir: run, says: ["hook saw main.default.t 3", "the hook 'broken' failed", "a.py:13"]}
    - sql: SELECT details:hook_progress.state FROM event_log(TABLE(t)) WHERE event_type = 'hook_progress'
      rows: [FAILED, DISABLED]

- name: a Python data source streams from its offset
  steps:
    - write:
        transformations/a.py: |
          import dlt
          from pyspark.sql.datasource import DataSource, DataSourceReader, SimpleDataSourceStreamReader

          class Lines(DataSource):
              def schema(self):
                  return "line STRING"
              def reader(self, schema):
                  return All(self.options["path"])
              def simpleStreamReader(self, schema):
                  return New(self.options["path"])

          class All(DataSourceReader):
              def __init__(self, path):
                  self.path = path
              def read(self, partition):
                  return [(line,) for line in open(self.path).read().split()]

          class New(SimpleDataSourceStreamReader):
              def __init__(self, path):
                  self.lines = All(path).read(None)
              def initialOffset(self):
                  return {"at": 0}
              def read(self, start):
                  return iter(self.lines[start["at"]:]), {"at": len(self.lines)}

          spark.dataSource.register(Lines)
          dlt.table(name="streamed")(lambda: spark.readStream.format("lines").load("feed"))
          dlt.table(name="whole")(lambda: spark.read.format("Lines").load("feed"))
        feed: a b
    - weir: run
    - write: {feed: x y c}
    - weir: run
    - {table: streamed, columns: [line], rows: [a, b, c]}
    - {table: whole, columns: [line], rows: [x, y, c]}
    - {weir: run --full-refresh streamed, exit: 1, says: [WOULD_LOSE_DATA]}
    - write:
        transformations/b.sql: |
          CREATE STREAMING TABLE kept TBLPROPERTIES (pipelines.reset.allowed = false)
          AS SELECT * FROM STREAM streamed
    - weir: run
    - {weir: run --full-refresh-all --force, exit: 1, says: [SOURCE_ROWS_CHANGED]}
    - {table: kept, columns: [line], rows: [a, b, c]}

- name: dropDuplicates on a stream remembers keys for as long as a watermark says
  steps:
    - write:
        transformations/a.py: |
          import dlt

          def clicks():
              return spark.readStream.schema("id INT, at TIMESTAMP, n INT").json("landing")

          dlt.table(name="forever")(lambda: clicks().dropDuplicates(["id"]))
          dlt.table(name="within")(lambda: clicks().withWatermark("at", "1 hour").dropDuplicatesWithinWatermark(["id"]))
          dlt.table(name="timed")(lambda: clicks().withWatermark("at", "1 hour").dropDuplicates(["id", "at"]))
        landing/1.json: |
          {"id": 1, "at": "2026-01-01T10:00:00", "n": 1}
          {"id": 2, "at": "2026-01-01T12:30:00", "n": 2}
    - weir: run
    - write:
        landing/2.json: |
          {"id": 1, "at": "2026-01-01T12:40:00", "n": 3}
          {"id": 2, "at": "2026-01-01T12:30:00", "n": 4}
          {"id": 2, "at": "2026-01-01T12:50:00", "n": 5}
          {"id": 3, "at": "2026-01-01T09:00:00", "n": 6}
    - {weir: run, says: [too late]}
    - {table: forever, columns: [n], rows: [1, 2, 6]}
    - {table: within, columns: [n], rows: [1, 2, 3]}
    - {table: timed, columns: [n], rows: [1, 2, 3, 5]}

- name: notebooks run as they were saved, and errors name their real lines
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{notebook: {path: first}}, {notebook: {path: second}}, {file: {path: third.ipynb}}]
        first.py: "\uFEFF# Databricks notebook source\r\n%pip install faker\r\n\r\n# COMMAND ----------\r\n\r\n# MAGIC %md Größe\r\n\r\n# COMMAND ----------\r\n\r\nimport dlt\r\ndlt.table(name='a')(lambda: spark.sql(\"SELECT 'Größe' AS x\"))\r\n"
        second.ipynb: |
          {"cells": [
            {"cell_type": "markdown", "source": ["not code"]},
            {"cell_type": "code", "source": ["%sql\n", "SELECT 1"], "outputs": [{"source": 1}]},
            {"cell_type": "code", "source": "%python\nimport dlt"},
            {"cell_type": "code", "source": []},
            {"cell_type": "code", "source": [
              "@dlt.table\n",
              "def b():\n",
              "    return dlt.read('a').select(spark.conf.get('column', 'x'))"
            ]}
          ], "metadata": {"kernelspec": {"language": "python"}}, "nbformat": 4}
        third.ipynb: |
          {"metadata": {"application/vnd.databricks.v1+notebook": {"language": "sql"}}, "cells": [
            {"cell_type": "code", "source": "CREATE MATERIALIZED VIEW c AS SELECT * FROM b"},
            {"cell_type": "code", "source": "CREATE MATERIALIZED VIEW d AS SELECT * FROM c"}]}
    - {weir: run, says: ["first.py:2: a pipeline does not run this %pip cell", "this %sql cell"]}
    - {table: d, columns: [x], rows: [Größe]}
    - {weir: run --conf column=y, exit: 1, says: ["second.ipynb:", "return dlt.read('a').select", "no column 'y'"]}
    - write: {third.ipynb: '{"cells": [{"cell_type": "code", "sou'}
    - {weir: run, exit: 1, says: ["third.ipynb:1", not a Jupyter notebook]}
    - write: {third.ipynb: '{"metadata": {"language_info": {"name": ""}}, "cells": [{"cell_type": "Code", "source": "x = 1"}]}'}
    - {weir: run, exit: 1, says: [third.ipynb, "unknown type 'Code'"]}

- name: a function that cannot do without its inputs' rows waits for them
  steps:
    - write:
        transformations/a.py: |
          import dlt
          from pyspark.sql import functions as F

          @dlt.table
          def sales():
              return spark.readStream.schema("shop STRING, day INT").json("landing")

          @dlt.table
          def recent():
              last = dlt.read("sales").agg(F.max("day")).first()[0]
              return dlt.read("sales").where(F.col("day") >= last - 1)

          @dlt.table
          def wide():
              return dlt.read("recent").groupBy("day").pivot("shop").count()
        transformations/b.sql: CREATE MATERIALIZED VIEW of_b AS SELECT day, b FROM wide
        landing/1.json: '[{"shop": "a", "day": 1}, {"shop": "a", "day": 5}, {"shop": "b", "day": 6}]'
    - {weir: dry-run, says: ["'recent' and what reads it can be checked only in an update"]}
    - {weir: plan, says: [rows that the update will bring]}
    - weir: run
    - {table: of_b, columns: [day, b], rows: ["5|NULL", "6|1"]}
    - weir: run --full-refresh-all
    - {table: of_b, columns: [day, b], rows: ["5|NULL", "6|1"]}
    # A real fault still fails, and publishes nothing.
    - write: {landing/2.json: '{"shop": "a", "day": 9}'}
    - {weir: run, exit: 1, says: ["b.sql:1", "no column 'b'"]}
    - {sql: SELECT count(*) FROM sales, rows: [3]}

- name: a view follows the data that a module of its function has read
  steps:
    - write:
        transformations/a.py: |
          import enum
          import dlt
          import fx
          from pyspark.sql import functions as F

          class Sign(enum.Enum):
              PLUS = 1

          @dlt.table
          def priced():
              return spark.range(1, 2).select(F.udf(lambda n: fx.convert(n) * Sign.PLUS.value, "long")("id").alias("n"))
        fx.py: |
          import json
          RATES = json.load(open("rates.json"))
          def convert(n):
              return n * RATES["eur"]
        rates.json: '{"eur": 2}'
    - weir: run
    - {weir: run, never_says: [published]}
    - write: {rates.json: '{"eur": 3}'}
    - weir: run
    - {table: priced, columns: [n], rows: [3]}

- name: a pipeline's file may be imported, but no two modules may share a name
  steps:
    - write:
        transformations/a/bronze.py: |
          import dlt
          from pyspark import SparkContext
          spark.sparkContext.setLogLevel("WARN") if "spark" in globals() else None
          NAME = "b"
          from pyspark.sql import SparkSession
          dlt.table(name=NAME)(lambda: SparkSession.active().range(1))
        transformations/a/silver.py: |
          import dlt
          from bronze import NAME
          dbutils.library.restartPython()
          dlt.table(name="s")(lambda: dlt.read(NAME))
    - weir: run
    - {table: s, columns: [id], rows: [0]}
    - write:
        transformations/z/bronze.py: "NAME = 'other'"
        transformations/z/gold.py: "from bronze import NAME"
    - {weir: run, exit: 1, says: [gold.py, "its folder's 'bronze'"]}

- name: the flows of one sink number their batches together
  steps:
    - write:
        transformations/a.py: |
          import os
          import dlt

          @dlt.foreach_batch_sink
          def out(rows, batch):
              rows.write.mode("append").options(txnAppId="me", txnVersion=batch).saveAsTable("copy")
              if os.path.exists("down") and rows.first().n == 20:
                  raise ConnectionError("after the write")

          for name in "ab":
              dlt.append_flow(target="out", name=name)(lambda name=name: spark.readStream.schema("n INT").json(name))
        a/1.json: '{"n": 1}'
        b/1.json: '{"n": 10}'
    - weir: run
    - weir: status
    - write: {b/2.json: '{"n": 20}', down: ""}
    - {weir: run, exit: 1, says: [after the write]}
    - remove: [down]
    - write: {a/2.json: '{"n": 2}'}
    - weir: run
    - {table: copy, columns: [n], rows: [1, 2, 10, 20]}

- name: what a sink cannot do is refused before it loses rows
  steps:
    - write:
        transformations/a.py: |
          import dlt
          dlt.create_sink("out", "delta", {"tableName": "copy", "nope": "1"})
          dlt.append_flow(target="out", name="f")(lambda: spark.readStream.schema("n INT").json("landing"))
        landing/1.json: '{"n": 1}'
    - {weir: dry-run, exit: 1, says: ["a.py:2", "`nope` is not known"]}
    - write:
        transformations/a.py: |
          import dlt
          @dlt.foreach_batch_sink
          def out(rows, batch):
              spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
              rows.write.mode("overwrite").partitionBy("n").saveAsTable("copy")
          dlt.append_flow(target="out", name="f")(lambda: spark.readStream.schema("n INT, m INT").json("landing"))
    - {weir: run, exit: 1, says: ["a.py:5", "partitionOverwriteMode = dynamic"]}

- name: history from a function's snapshots can be rebuilt while the function still gives them all
  steps:
    - write:
        transformations/a.py: |
          import os
          import dlt

          def after(last):
              days = sorted(int(name[0]) for name in os.listdir("days") if last is None or int(name[0]) > last)
              return (spark.read.json(f"days/{days[0]}.json"), days[0]) if days else None

          dlt.create_streaming_table("p")
          dlt.apply_changes_from_snapshot("p", after, ["id"], 2)
        days/1.json: '{"id": 1, "v": "a"}'
    - weir: run
    - write: {days/2.json: '{"id": 1, "v": "b"}'}
    - weir: run
    - weir: run --full-refresh p
    - {table: p, columns: [v, __END_AT], rows: ["a|2", "b|NULL"]}
    - remove: [days/1.json]
    - {weir: run --full-refresh p, exit: 1, says: [WOULD_LOSE_DATA]}

- name: a secret stays out of names, comments and prints
  steps:
    - write:
        .secrets/s/k: "p@ss'w\\ord-é-0123456789-0123456789"
        transformations/a.py: |
          import dlt
          from pyspark.sql import functions as F
          key = dbutils.secrets.get("s", "k")
          print({"key": key}, key.encode())
          spark.range(1).select(F.lit(key).alias("k")).show()

          @dlt.table(comment=key, table_properties={"note": key})
          def hashed():
              digest = F.sha2(F.concat("id", F.lit(key)), 256)
              inside = F.udf(lambda: __import__("weir.dbutils").dbutils.DBUtils().secrets.get("s", "k"))()
              return spark.range(1).select({"bare": digest, "udf": inside.alias("h")}.get(spark.conf.get("how", ""), digest.alias("h")))
    - {weir: run --conf how=bare, exit: 1, says: [holds a secret, alias], never_says: [p@ss]}
    - {weir: run --conf how=udf, exit: 1, says: [a UDF cannot use], never_says: [p@ss]}
    - {weir: run, never_says: [p@ss]}
    - {sql: "SELECT count_if(value LIKE '%p@ss%'), count_if(value LIKE '%REDACTED%') FROM read_files('warehouse/main/default/hashed/_delta_log/00000000000000000000.json', format => 'text')", rows: ["0|1"]}

- name: partition columns start at the basePath
  steps:
    - write:
        landing/year=2025/month=1/a.csv: "n\n1\n"
        landing/year=2026/month=2/a.csv: "n\n2\n"
        transformations/a.py: |
          import dlt

          paths = {"folder": "year=2026", "pattern": "year=2026/month=*", "file": "year=2026/month=2/a.csv"}
          for name, path in paths.items():
              @dlt.table(name=name)
              def read(path=path):
                  base = spark.conf.get("base", "landing/")
                  return spark.read.option("basePath", base).csv(f"landing/{path}", header=True)
    - weir: run
    - {table: folder, columns: [n, year, month], rows: ["2|2026|2"]}
    - {table: pattern, columns: [n, year, month], rows: ["2|2026|2"]}
    - {table: file, columns: [n, year, month], rows: ["2|2026|2"]}
    - {weir: run --conf base=landing/year=2025, exit: 1, says: ["`basePath`", does not hold]}
