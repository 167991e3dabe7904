#!/usr/bin/env python3
"""The shop workload as a script: DuckDB computes what changed, and `deltalake` appends or merges it.

Files land in the order of their names, so a feed's progress is a count, which its table's commit
records. The script does not recover from a crash between two tables.
"""

import sys
from pathlib import Path

import duckdb
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from deltalake.table import TableMerger

ORDERS = """FROM read_csv({files}, header = true, auto_detect = false, columns = {{
    order_id: 'BIGINT', customer_id: 'BIGINT', product_id: 'INT', ordered_at: 'TIMESTAMP',
    quantity: 'INT', amount: 'DECIMAL(12,2)', currency: 'VARCHAR', status: 'VARCHAR'}})"""

SILVER = """SELECT order_id, customer_id, product_id, ordered_at::DATE AS order_date,
    quantity, amount, currency, upper(status) AS status FROM new_orders_bronze
    WHERE order_id IS NOT NULL AND currency IN ('USD', 'EUR', 'GBP', 'JPY') AND amount > 0"""

DAILY = """SELECT order_date, currency, count(*) AS orders, sum(amount) AS revenue,
    max(amount) AS largest FROM new_orders_silver WHERE status <> 'REFUNDED' GROUP BY ALL"""

CHANGES = """FROM read_ndjson({files}, columns = {{
    customer_id: 'BIGINT', name: 'VARCHAR', email: 'VARCHAR', country: 'VARCHAR',
    segment: 'VARCHAR', operation: 'VARCHAR', change_seq: 'BIGINT'}})"""

# A change may be late, so all the changes of a touched key are put in order again.
VERSIONS = """CREATE TABLE versions AS
    SELECT *, lead(change_seq) OVER timeline AS __END_AT,
           is_new OR lead(is_new) OVER timeline AS is_changed
    FROM (SELECT *, true AS is_new FROM new_customer_changes UNION ALL
          SELECT *, false FROM old_customer_changes
          SEMI JOIN new_customer_changes USING (customer_id))
    WINDOW timeline AS (PARTITION BY customer_id ORDER BY change_seq)"""

HISTORY = """SELECT customer_id, name, email, country, segment, change_seq AS __START_AT, __END_AT
    FROM versions WHERE is_changed AND operation <> 'DELETE'"""

LATEST = """SELECT customer_id, name, email, country, segment, operation = 'DELETE' AS is_deleted
    FROM versions WHERE is_new AND __END_AT IS NULL"""

# New orders count for each customer's present segment, and a changed customer's old orders move.
SEGMENTS = """
    WITH moves AS (
        SELECT customer_id, country, segment, 1 AS sign FROM latest WHERE NOT is_deleted UNION ALL
        SELECT customer_id, country, segment, -1 FROM old_customers
        SEMI JOIN latest USING (customer_id))
    SELECT country, segment, month(order_date) AS order_month,
           sum(sign)::BIGINT AS orders, sum(sign * amount) AS revenue
    FROM (SELECT country, segment, order_date, amount, 1 AS sign
          FROM new_orders_silver JOIN customers USING (customer_id) UNION ALL
          SELECT country, segment, order_date, amount, sign
          FROM old_orders_silver JOIN moves USING (customer_id))
    GROUP BY ALL"""

SUMS = {"orders": "t.orders + s.orders", "revenue": "t.revenue + s.revenue"}


class Lake:
    """Delta tables. Once `t` is written, DuckDB has the views `t`, `old_t` and `new_t` of all its
    files, of those that it had before, and of those that were added."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = duckdb.connect(config={"preserve_insertion_order": False})
        self.tables = {path.name: DeltaTable(path) for path in folder.glob("*")}
        self.old_files = {name: set(table.file_uris()) for name, table in self.tables.items()}

    def expose(self, name: str) -> None:
        files, old = set(self.tables[name].file_uris()), self.old_files.get(name, set())
        nothing = self.db.read_parquet(min(files)).limit(0)
        for view, part in {name: files, f"old_{name}": old, f"new_{name}": files - old}.items():
            (self.db.read_parquet(sorted(part)) if part else nothing).create_view(view)

    def append(self, name: str, query: str, commit: CommitProperties | None = None) -> None:
        rows = self.db.sql(query).to_arrow_reader(122_880)
        if name in self.tables:
            write_deltalake(self.tables[name], rows, mode="append", commit_properties=commit)
        else:
            write_deltalake(self.folder / name, rows, commit_properties=commit)
            self.tables[name] = DeltaTable(self.folder / name)
        self.expose(name)

    def ingest(self, name: str, feed: Path, query: str) -> bool:
        """Appends the files of `feed` that are new, and says whether there were any."""
        files = sorted(map(str, feed.iterdir()))
        done = self.tables[name].transaction_version("files") if name in self.tables else 0
        if done == len(files):
            return False
        commit = CommitProperties(app_transactions=[Transaction("files", len(files))])
        self.append(name, query.format(files=files[done:]), commit)
        return True

    def merge(self, name: str, query: str, *keys: str) -> TableMerger:
        # With all of the source at hand, deltalake skips files by its statistics.
        rows = self.db.sql(query).to_arrow_table()
        on = " AND ".join(f"t.`{key}` = s.`{key}`" for key in keys)
        return self.tables[name].merge(rows, on, "s", "t", streamed_exec=False)


def update_orders(lake: Lake) -> None:
    lake.append("orders_silver", SILVER)
    if "daily_revenue" not in lake.tables:
        lake.append("daily_revenue", DAILY)
        return
    merge = lake.merge("daily_revenue", DAILY, "order_date", "currency")
    merge.when_matched_update(SUMS | {"largest": "greatest(t.largest, s.largest)"})
    merge.when_not_matched_insert_all().execute()


def update_customers(lake: Lake) -> None:
    lake.db.execute(VERSIONS)
    lake.db.execute(f"CREATE VIEW latest AS {LATEST}")
    if "customers" not in lake.tables:
        lake.append("customers_history", HISTORY)
        lake.append("customers", "SELECT * EXCLUDE (is_deleted) FROM latest WHERE NOT is_deleted")
        return
    merge = lake.merge("customers_history", HISTORY, "customer_id", "__START_AT")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    merge = lake.merge("customers", "FROM latest", "customer_id")
    merge.when_matched_delete("s.is_deleted").when_matched_update_all(except_cols=["is_deleted"])
    merge.when_not_matched_insert_all("NOT s.is_deleted", except_cols=["is_deleted"]).execute()


def update_segments(lake: Lake) -> None:
    lake.expose("orders_silver")
    lake.expose("customers")
    lake.db.execute(
        "CREATE VIEW IF NOT EXISTS latest AS SELECT *, true AS is_deleted FROM customers LIMIT 0"
    )
    if "segment_revenue" not in lake.tables:
        lake.append("segment_revenue", SEGMENTS)
        return
    merge = lake.merge("segment_revenue", SEGMENTS, "country", "segment", "order_month")
    merge.when_matched_delete("t.orders + s.orders = 0").when_matched_update(SUMS)
    merge.when_not_matched_insert_all("s.orders > 0").execute()


def main(landing: Path, folder: Path) -> None:
    lake = Lake(folder)
    if new_orders := lake.ingest("orders_bronze", landing / "orders", ORDERS):
        update_orders(lake)
    if new_changes := lake.ingest("customer_changes", landing / "customers", CHANGES):
        update_customers(lake)
    if new_orders or new_changes:
        update_segments(lake)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: merges.py LANDING TABLES")
    main(Path(sys.argv[1]), Path(sys.argv[2]))
