"""Other writers' Parquet files, in forms that DuckDB itself cannot write."""

import math
import os
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from harness import Project

SOURCE = "read_files('data.parquet', format => 'parquet')"


def test_int96_timestamps_do_not_follow_the_machines_zone(project: Project):
    table = pa.table({"at": [datetime(2024, 3, 5, 10, tzinfo=UTC)]})
    pq.write_table(table, project.path / "data.parquet", use_deprecated_int96_timestamps=True)
    query = f"SELECT string(at) AS at FROM {SOURCE}"
    result = project.weir("sql", "--format", "csv", query, env=os.environ | {"TZ": "Asia/Tokyo"})
    assert result.stdout.splitlines() == ["at", "2024-03-05 10:00:00"]


def test_a_nan_that_the_footer_leaves_out_is_found(project: Project):
    pq.write_table(pa.table({"x": [1.0, math.nan]}), project.path / "data.parquet")
    assert project.sql(f"SELECT count(*) AS n FROM {SOURCE} WHERE x > 5D") == [{"n": 1}]
