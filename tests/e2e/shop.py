"""The benchmark's shop workload at a small scale, with the right answer after each batch."""

import json
import os
import re
from pathlib import Path

import duckdb
from deltalake import DeltaTable

import baseline
import compare
import generate
from harness import ROOT, Project

SCALE = 0.002
# For each table, a number to sum that a lost, doubled or stale row would change.
CHECKSUMS = {
    "orders_bronze": "order_id + amount",
    "orders_silver": "order_id + amount",
    "customer_changes": "change_seq",
    "customers": "customer_id + CAST(substr(name, 10) AS BIGINT)",
    "customers_history": "__START_AT + coalesce(__END_AT, 0)",
    "daily_revenue": "orders + revenue",
    "segment_revenue": "orders * (order_month + length(segment)) + revenue",
}

Digests = dict[str, tuple[int, int]]


def digest_query(table: str) -> str:
    checksum = f"CAST(sum({CHECKSUMS[table]}) * 100 AS BIGINT)"
    return f"SELECT '{table}' AS name, count(*) AS n, {checksum} AS checksum FROM {table}"


class Batches:
    """The landing files, and the baseline's tables after each batch, made when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: list[Digests] = []

    def answers(self, batch: int) -> Path:
        return self.folder / f"answers{batch}"

    def files(self, batch: int) -> list[Path]:
        while (made := len(self.digests)) <= batch:
            generate.generate(self.folder / "landing", SCALE, made)
            baseline.rebuild(self.folder / "landing", self.answers(made))
            db = duckdb.connect()
            for table in CHECKSUMS:
                db.read_parquet(str(self.answers(made) / f"{table}.parquet")).create_view(table)
            rows = db.sql(" UNION ALL ".join(map(digest_query, CHECKSUMS))).fetchall()
            self.digests.append({name: (n, checksum) for name, n, checksum in rows})
        return sorted(self.folder.glob(f"landing/*/batch{batch:04}-*"))


class Shop(Project):
    """Follows which batches have landed and which of them releases have held."""

    def __init__(self, path: Path, batches: Batches) -> None:
        super().__init__(path)
        self.write({"transformations/shop.sql": (ROOT / "benchmark/pipeline.sql").read_text()})
        self.batches = batches
        self.landed = -1
        self.released: list[int] = []
        self.last_read: dict[str, tuple[set[Path], list[str]]] = {}

    def land(self) -> None:
        self.landed += 1
        for file in self.batches.files(self.landed):
            self.write({str(file.relative_to(self.batches.folder)): file.read_bytes()})

    def releases(self) -> int:
        folder = self.path / "warehouse/_weir/releases"
        return max((int(path.stem) for path in folder.glob("[0-9]*.json")), default=0)

    def check_readers(self) -> None:
        """weir sees one whole release, never an older one, and a path shows only released rows."""
        if self.releases() > 0:
            rows = self.sql(" UNION ALL ".join(map(digest_query, CHECKSUMS)))
            seen = {row["name"]: (row["n"], row["checksum"]) for row in rows}
            assert seen in self.batches.digests[: self.landed + 1], f"not a whole release: {seen}"
            self.released.append(self.batches.digests.index(seen))
            assert self.released[-1] == max(self.released), "a release was lost"
        for table in CHECKSUMS:
            folder = self.table_path(table)
            log = set(folder.glob("_delta_log/*.json"))
            # With the same log and all the files that it had, a table reads as it did.
            last_log, last_files = self.last_read.get(table, (set(), []))
            if log == last_log and all(map(os.path.exists, last_files)):
                continue
            delta = DeltaTable(folder)
            self.last_read[table] = log, delta.file_uris()
            duckdb.register(table, delta.to_pyarrow_table())
            [(_, *digest)] = duckdb.sql(digest_query(table)).fetchall()
            duckdb.unregister(table)
            released = [self.batches.digests[batch][table] for batch in self.released]
            assert tuple(digest) in released, f"{table} shows rows that were never released"

    def check_exact(self) -> None:
        """Every table has the baseline's rows, by path too."""
        self.check_readers()
        assert self.released[-1] == self.landed
        for table in CHECKSUMS:
            answer = self.batches.answers(self.landed) / f"{table}.parquet"
            assert compare.difference(self.table_path(table), answer) is None, table

    def unlogged_data_files(self) -> list[str]:
        """Data files that no commit or checkpoint of their Delta table names."""
        found = []
        for log in (self.path / "warehouse").rglob("_delta_log"):
            named = {Path(uri).name for uri in DeltaTable(log.parent).file_uris()}
            for commit in log.glob("*.json"):
                for action in map(json.loads, commit.read_text().splitlines()):
                    named |= {action[kind]["path"] for kind in ("add", "remove") if kind in action}
            found += [str(file) for file in log.parent.glob("*.parquet") if file.name not in named]
        return found

    def scraps(self) -> list[str]:
        """Temporary files and commit bodies, which no finished command needs."""
        scrap = re.compile(r"\.tmp$|/_weir/commits/")
        walk = os.walk(self.path / "warehouse")
        paths = (os.path.join(folder, name) for folder, _, names in walk for name in names)
        return [path for path in paths if scrap.search(path)]
