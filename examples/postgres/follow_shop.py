"""Copies a small shop from PostgreSQL, changes it, and follows the changes.

It starts a server of its own, from what `make test` installs, and leaves the project in
build/demo-postgres or in the folder that is given.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WEIR = Path(os.environ.get("WEIR") or ROOT / "build/bin/weir").resolve()

sys.path.append(str(ROOT / "tests/e2e"))

from postgres_server import PASSWORD, Server, running  # noqa: E402

SHOP = """
CREATE SCHEMA weir_demo;
SET search_path = weir_demo;
CREATE TABLE customers (id int PRIMARY KEY, name text, city text, card text);
CREATE TABLE orders (id bigint PRIMARY KEY, customer int REFERENCES customers, amount numeric(8,2));
INSERT INTO customers VALUES
  (1, 'Ada', 'London', '4111'), (2, 'Blaise', 'Paris', '5500'), (3, 'Emmy', 'Berlin', '3400');
INSERT INTO orders SELECT i, i % 3 + 1, i % 100 + 0.5 FROM generate_series(1, 30000) i;
"""
CHANGES = """\
UPDATE weir_demo.customers SET city = 'Paris' WHERE name = 'Ada';
DELETE FROM weir_demo.orders WHERE amount > 90;
ALTER TABLE weir_demo.orders ADD currency text DEFAULT 'EUR';
ALTER TABLE weir_demo.customers RENAME name TO full_name;"""


def weir(project: Path, *args: str, status: int = 0) -> None:
    print("$ weir", *(f'"{arg}"' if " " in arg else arg for arg in args), flush=True)
    if subprocess.run([WEIR, *args], cwd=project, check=False).returncode != status:
        sys.exit("The demo failed.")


def main(project: Path, server: Server) -> None:
    shutil.copytree(HERE / "transformations", project / "transformations")
    shutil.copy(HERE / "weir.yml", project)
    server.run(SHOP)
    os.environ.update(PGHOST="127.0.0.1", PGPORT=str(server.port), PGDATABASE="postgres")
    os.environ.update(PGUSER="postgres", PGPASSWORD=PASSWORD)

    print("1. Is the server ready?")
    weir(project, "connection", "test", "db")

    print("\n2. The first update takes a snapshot.")
    weir(project, "run")
    weir(project, "sql", "SELECT * FROM revenue ORDER BY city")

    print(f"\n3. The shop changes.\n{CHANGES}")
    server.run(CHANGES)
    weir(project, "drift", status=1)

    print("\n4. The next update follows, and keeps the customers' history.")
    weir(project, "run")
    weir(project, "sql", "SELECT * FROM revenue ORDER BY city")
    weir(project, "sql", "SELECT * FROM customers ORDER BY id, __START_AT")

    print("\n5. A slot that nobody reads would fill the server's disk.")
    weir(project, "connection", "drop", "db", "--force")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "build/demo-postgres"
    if len(sys.argv) == 1:
        shutil.rmtree(folder, ignore_errors=True)
    with running(max_slot_wal_keep_size="1GB") as postgres:
        main(folder, postgres)
