#!/usr/bin/env python3
"""Measure a first load from PostgreSQL against psql's COPY, and then its changes.

Exits with 1 if a program fails or the copy is wrong, but not if a limit is missed.
See docs/performance.md.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from growth import Line, multiple
from measure import BUILD, HERE, Cost, markdown, measure, median, progress

sys.path.append(str(HERE.parent / "tests/e2e"))

import postgres_server

ROWS_PER_TRANSACTION = 100
COLUMNS = """order_id BIGINT, customer_id BIGINT, product_id INT, ordered_at TIMESTAMPTZ,
    quantity INT, amount DECIMAL(12,2), currency TEXT, status TEXT"""
ORDERS = """
SELECT n, hashint8(n) & 1048575, hashint8(n + 1) & 8191,
  TIMESTAMPTZ '2026-01-01Z' + n * INTERVAL '3 s', 1 + n % 9, (hashint8(n + 2) & 65535) / 100.0,
  (ARRAY['EUR', 'USD', 'GBP'])[1 + n % 3], (ARRAY['new', 'paid', 'shipped', 'returned'])[1 + n % 4]
FROM generate_series({first}::bigint, {last}::bigint) n
"""
# Of each transaction's 100 changes, 60 are updates and 10 deletes, of keys all over the table.
CHANGES = """
DO $$ BEGIN
  FOR t IN 0..{transactions} - 1 LOOP
    UPDATE orders SET amount = amount + 1, status = 'changed' WHERE order_id = ANY (ARRAY(
      SELECT 1 + (({done} + t) * 70::bigint + i) * 7919 % {rows} FROM generate_series(0, 59) i));
    DELETE FROM orders WHERE order_id = ANY (ARRAY(
      SELECT 1 + (({done} + t) * 70::bigint + i) * 7919 % {rows} FROM generate_series(60, 69) i));
    INSERT INTO orders {inserts};
    COMMIT;
  END LOOP;
END $$
"""
TO_PARQUET = """
import sys, duckdb
db = duckdb.connect()
db.execute(f"CREATE TABLE t ({sys.argv[1]})")
db.execute("INSERT INTO t FROM read_csv(?, header = false, all_varchar = true)", [sys.argv[2]])
db.table("t").write_parquet(sys.argv[3])
"""


class Benchmark:
    def __init__(self, server: postgres_server.Server, options: argparse.Namespace) -> None:
        self.server = server
        self.options = options
        self.folder: Path = options.folder
        connection = {"type": "postgresql", "host": "127.0.0.1", "port": server.port}
        connection |= {"database": "postgres", "user": "postgres"}
        table = {"source_schema": "public", "source_table": "orders"}
        project = {
            "name": "bench",
            "memory_limit": "1GB",
            "connections": {"db": connection | {"password": postgres_server.PASSWORD}},
            "ingestion_definition": {
                "connection_name": "db",
                "connector_type": "CDC",
                "objects": [{"table": table}],
            },
        }
        (self.folder / "weir.yml").write_text(json.dumps(project))
        orders = ORDERS.format(first=1, last=options.rows)
        server.run(f"""CREATE TABLE orders ({COLUMNS}); INSERT INTO orders {orders};
            ALTER TABLE orders ADD PRIMARY KEY (order_id); VACUUM ANALYZE orders; CHECKPOINT""")

    def measure(self, *command: str | Path) -> tuple[Cost, str]:
        return measure(*command, cwd=self.folder, beside_server=True)

    def weir(self, *args: str) -> tuple[Cost, str]:
        return self.measure(self.options.weir, *args)

    def copy(self, how: str = "") -> Cost:
        command = f"\\copy orders TO 'orders.txt' {how}"
        return self.measure(*self.server.psql(), "-c", command)[0]

    def first_load(self) -> Cost:
        self.weir("connection", "drop", "db", "--force")
        shutil.rmtree(self.folder / "warehouse", ignore_errors=True)
        return self.weir("run")[0]

    def changes(self, batch: int) -> tuple[Cost, int]:
        transactions = self.options.changes // ROWS_PER_TRANSACTION
        rows, done = self.options.rows, batch * transactions
        first = f"({rows + 1} + ({done} + t) * 30)"
        inserts = ORDERS.format(first=first, last=f"({first} + 29)")
        self.server.run(
            CHANGES.format(transactions=transactions, done=done, rows=rows, inserts=inserts)
        )
        self.server.run("VACUUM orders; CHECKPOINT")
        cost, printed = self.weir("run", "--json")
        report = next(json.loads(line) for line in printed.splitlines() if line.startswith("{"))
        return cost, report["tables"][0]["rows_read"]

    def check(self) -> None:
        self.copy("CSV")
        answers = self.folder / "answers"
        answers.mkdir(exist_ok=True)
        paths = self.folder / "orders.txt", answers / "orders.parquet"
        self.measure(sys.executable, "-c", TO_PARQUET, COLUMNS, *paths)
        self.measure(sys.executable, HERE / "compare.py", "warehouse/main/default", answers)

    def run(self) -> list[Line]:
        copies, loads = [], []
        for _ in range(self.options.runs):
            copies.append(progress("psql's COPY to a file", self.copy()))
            loads.append(progress("weir's first load", self.first_load()))
        batches = [self.changes(batch) for batch in range(self.options.runs)]
        costs = [progress(f"{count:,} changes", cost) for cost, count in batches]
        self.check()
        count, cost = min(count for _, count in batches), median(costs)
        rate = f"{count:,} in {cost.wall_seconds:.2f} s: {count / cost.wall_seconds:,.0f} a second"
        peak = median(loads + costs).peak_megabytes
        return [
            multiple("The first load, against psql's COPY", median(loads), median(copies), 2),
            Line("100,000 changes", rate, cost.wall_seconds * 100_000 / count, 1, "s"),
            Line("Peak memory", "", peak, 1000, "MB"),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--changes", type=int, default=1_000_000, help="in each update")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--weir", type=Path, default=BUILD / "bin/weir")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench")
    options = parser.parse_args()
    options.weir = options.weir.resolve()
    options.folder = options.folder.resolve() / "ingestion"
    shutil.rmtree(options.folder, ignore_errors=True)
    options.folder.mkdir(parents=True)
    with postgres_server.running(max_wal_size="8GB", autovacuum="off") as server:
        lines = Benchmark(server, options).run()
    shutil.rmtree(options.folder)
    print(markdown(["What", "Detail", "Result", "Limit", "Verdict"], map(Line.cells, lines)))


if __name__ == "__main__":
    main()
