"""The ODBC layer on a real driver and database: psqlODBC and PostgreSQL."""

import os
import re
import subprocess

from harness import ROOT, WEIR
from postgres_server import PASSWORD


def test_sessions_read_exactly_and_end_their_waits(postgres):
    connection = (
        f"Driver={ROOT / '.deps/servers/lib/psqlodbcw.so'};Server=127.0.0.1;Port={postgres.port};"
        f"Database=postgres;UID=postgres;PWD={PASSWORD};UseDeclareFetch=1;Fetch=1000;"
        "UseServerSidePrepare=0"
    )
    done = subprocess.run(
        [WEIR.parent.parent / "connectors_test", "--gtest_filter=OdbcLive.*"],
        env=os.environ | {"WEIR_ODBC_CONNECTION": connection},
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SKIPPED" not in done.stdout
    assert re.search(r"PASSED  \] [1-9]", done.stdout)
