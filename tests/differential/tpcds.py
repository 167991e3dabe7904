#!/usr/bin/env python3
"""Compare weir's answers to the 99 TPC-DS queries with those of a real Spark.

DuckDB's extension gives the queries and generates the data. Spark reads that as Parquet, and weir as
the tables of a pipeline. Each query's last ORDER BY is extended by all of its columns, so that ties
leave neither the order nor the rows under a LIMIT open. The exit status is 1 unless all are right.
"""

import argparse
import json
import logging
import math
import re
import shutil
import subprocess
import sys
import zlib
from collections import Counter
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools"))

from local_spark import local_spark  # noqa: E402

LAST_ORDER = re.compile(r"(.*\bORDER\s+BY\b)(.*?)(\s+LIMIT \d+)?", re.DOTALL | re.IGNORECASE)

# At a small scale, the values that a fifth of the queries look for would be missing.
PLANTED = """
UPDATE store SET s_store_sk = 4, s_market_id = 8, s_zip = '24128';
UPDATE store_sales SET ss_store_sk = 4 WHERE ss_store_sk = 1;
UPDATE store_returns SET sr_store_sk = 4 WHERE sr_store_sk = 1;
UPDATE reason SET r_reason_desc = 'reason 28' WHERE r_reason_sk = 1;
UPDATE web_page SET wp_char_count = 5100 WHERE wp_web_page_sk < 4;
UPDATE customer_address SET ca_zip = '24128', ca_county = 'Williamson County', ca_state = 'TN'
  WHERE ca_address_sk % 10 = 0;
UPDATE customer_address SET ca_gmt_offset = -7, ca_state = 'OH' WHERE ca_address_sk % 10 IN (1, 2, 3);
UPDATE customer_demographics SET cd_marital_status = 'M', cd_education_status = 'Unknown'
  WHERE cd_demo_sk % 11 = 0;
UPDATE web_returns SET wr_returning_cdemo_sk = wr_refunded_cdemo_sk;
UPDATE item SET i_manufact_id = [977, 677, 129, 350, 740][i_item_sk % 50 + 1], i_current_price = 70
  WHERE i_item_sk % 50 < 5;
UPDATE item SET i_category = 'Women', i_class = 'maternity', i_color = 'powder', i_units = 'Oz',
  i_size = 'medium' WHERE i_item_sk % 50 IN (4, 5, 6);
UPDATE item SET i_color = ['peach', 'purple'][i_item_sk % 2 + 1], i_current_price = 66
  WHERE i_item_sk % 50 > 39;
UPDATE store_sales SET ss_sales_price = ss_sales_price / 20 WHERE ss_item_sk % 100 = 7;
UPDATE store_sales SET ss_ticket_number = ss_ticket_number + 1000000 WHERE ss_item_sk % 50 = 9;
UPDATE web_sales SET ws_bill_customer_sk = ws_bill_customer_sk % 3000;
UPDATE catalog_sales SET cs_bill_customer_sk = cs_bill_customer_sk % 3000;
INSERT INTO catalog_sales BY NAME SELECT sr_customer_sk AS cs_bill_customer_sk, sr_item_sk AS cs_item_sk,
  sr_returned_date_sk AS cs_sold_date_sk, sr_return_quantity AS cs_quantity,
  sr_net_loss AS cs_net_profit, 1000000 + sr_ticket_number AS cs_order_number
  FROM store_returns WHERE sr_ticket_number % 10 = 0;
"""


def with_total_order(sql, columns):
    found = LAST_ORDER.fullmatch(sql)
    if not found or found[2].count(")") != found[2].count("("):
        return sql
    positions = ", ".join(str(n + 1) for n in range(columns))
    return f"{found[1]}{found[2]}, {positions}{found[3] or ''}"


def generate(folder, scale):
    """Writes data/TABLE.parquet, and then queries.json."""
    shutil.rmtree(folder / "data", ignore_errors=True)
    (folder / "data").mkdir(parents=True)
    [extension] = Path(str(files("duckdb_extension_tpcds"))).rglob("*.duckdb_extension")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.load_extension(str(extension))
        database.execute(f"CALL dsdgen(sf = {scale})")
        database.execute(PLANTED)
        for [table] in database.sql("SHOW TABLES").fetchall():
            database.table(table).write_parquet(str(folder / "data" / f"{table}.parquet"))
        queries = {}
        for number, text in database.sql("FROM tpcds_queries()").fetchall():
            sql = with_total_order(text.strip("; \n"), len(database.sql(text).columns))
            queries[number] = sql.replace('"', "`")
    (folder / "queries.json").write_text(json.dumps(queries))


def as_text(sql, columns):
    names = [f"c{n}" for n in range(columns)]
    items = ", ".join(f"CAST({name} AS STRING) AS {name}" for name in names)
    return f"SELECT {items} FROM (\n{sql}\n) AS q({', '.join(names)})"


def record(folder, queries):
    """Keeps Spark's answer to each of `queries` in answers/NUMBER.json."""
    (folder / "answers").mkdir(exist_ok=True)
    logging.disable()
    with local_spark() as spark:
        spark.conf.set("spark.sql.adaptive.enabled", "false")
        for path in (folder / "data").glob("*.parquet"):
            spark.read.parquet(str(path)).createOrReplaceTempView(path.stem)
        for number, sql in queries.items():
            schema = spark.sql(sql).dtypes
            rows = spark.sql(as_text(sql, len(schema))).collect()
            partial = folder / "answers" / "partial"
            partial.write_text(json.dumps({"schema": schema, "rows": rows}))
            partial.rename(answer_path(folder, number))


def answer_path(folder, number):
    return folder / "answers" / f"{number}.json"


def load_tables(weir, folder, project):
    definitions = (
        f"CREATE MATERIALIZED VIEW {path.stem} AS SELECT * FROM parquet.`{path}`;\n"
        for path in (folder / "data").glob("*.parquet")
    )
    (project / "tables.sql").write_text("".join(definitions))
    (project / "weir.yml").write_text("name: tpcds\nlibraries:\n  - glob: {include: tables.sql}\n")
    subprocess.run([weir, "run"], cwd=project, check=True, capture_output=True)


def ask(weir, project, sql):
    command = [weir, "sql", "--format", "json", "--", sql]
    done = subprocess.run(
        command, cwd=project, check=True, capture_output=True, text=True, timeout=300
    )
    return [list(json.loads(line).values()) for line in done.stdout.split("\n") if line]


def same_value(ours, theirs, kind):
    if kind != "double" or ours is None or theirs is None:
        return ours == theirs
    return ours == theirs or math.isclose(float(ours), float(theirs), rel_tol=1e-12)


def judge(weir, project, sql, answer):
    try:
        schema = ask(weir, project, f"DESCRIBE QUERY {sql}")
        rows = ask(weir, project, as_text(sql, len(schema)))
    except subprocess.CalledProcessError as error:
        return "refused" if error.returncode == 1 else "wrong", error.stderr
    if schema != answer["schema"]:
        return "wrong", f"schema {schema}, not {answer['schema']}"
    if len(rows) != len(answer["rows"]):
        return "wrong", f"{len(rows)} rows, not {len(answer['rows'])}"
    kinds = [kind for _, kind in schema]
    for ours, theirs in zip(rows, answer["rows"], strict=True):
        if not all(map(same_value, ours, theirs, kinds)):
            return "wrong", f"row {ours}, not {theirs}"
    return "right", ""


def run(options):
    recipe = version("pyspark") + version("duckdb-extension-tpcds") + PLANTED
    folder = options.folder.resolve() / f"tpcds-{options.scale}-{zlib.crc32(recipe.encode()):08x}"
    if not (folder / "queries.json").exists():
        generate(folder, options.scale)
    queries = json.loads((folder / "queries.json").read_text())
    if options.only:
        queries = {number: queries[number] for number in options.only.split(",")}
    if missing := {n: sql for n, sql in queries.items() if not answer_path(folder, n).exists()}:
        record(folder, missing)

    weir, counts, empty = options.weir.resolve(), Counter(), []
    with TemporaryDirectory() as project:
        load_tables(weir, folder, Path(project))
        for number, sql in queries.items():
            answer = json.loads(answer_path(folder, number).read_text())
            kind, why = judge(weir, project, sql, answer)
            counts[kind] += 1
            if not any(value is not None for row in answer["rows"] for value in row):
                empty.append(number)
            if kind != "right":
                print(f"{kind}: query {number}: {' '.join(why.split())[:600]}", flush=True)
    shares = ", ".join(f"{counts[kind]} {kind}" for kind in ("right", "refused", "wrong"))
    print(f"== TPC-DS at scale {options.scale}: {len(queries)} queries, {shares}")
    print(f"   {len(empty)} have no value in their answer: {' '.join(empty)}")
    return counts["right"] == len(queries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", metavar="N,N", help="numbers of queries")
    add("--scale", type=float, default=0.1, help="in gigabytes; default: %(default)s")
    add("--weir", type=Path, default=ROOT / "build/bin/weir")
    add("--folder", type=Path, default=ROOT / "build/differential", help="keeps data and answers")
    sys.exit(0 if run(parser.parse_args()) else 1)
