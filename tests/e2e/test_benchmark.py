"""The benchmark's results at a small scale. Its times are for `make bench` to report."""

import json
import subprocess
import sys
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import pyarrow
import pyarrow.parquet
import pytest
from deltalake import write_deltalake

import baseline
import compare
import generate
from chart import Chart
from harness import ROOT, WEIR
from measure import Cost
from results import Results


def run_script(name: str, *args: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, ROOT / "benchmark" / name, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def run_shop(folder: Path, options: str, weir: Path = WEIR) -> subprocess.CompletedProcess[str]:
    small = ["--scale=0.005", "--runs=1", f"--weir={weir}", f"--folder={folder}"]
    return run_script("run.py", *small, *options.split())


def cells(output: str) -> dict[str, list[str]]:
    rows = [line.strip("|").split("|") for line in output.splitlines() if line.startswith("| ")]
    return {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows}


def weir_that_then(folder: Path, condition: str, statement: str) -> Path:
    """weir, but an update is followed by `statement` if the shell's `condition` holds."""
    wrapper = folder / "weir"
    wrapper.write_text(
        f"""#!/bin/bash
        '{WEIR}' "$@" || exit
        [[ $1 == run ]] || exit 0
        cd "$(dirname "${{@: -1}}")"
        if {condition}; then '{WEIR}' sql --force '{statement}'; fi
        """
    )
    wrapper.chmod(0o755)
    return wrapper


def test_the_shop_is_measured_beside_a_peer(tmp_path: Path) -> None:
    done = run_shop(tmp_path, "--all --batches=2 --peers=merges")
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("shop/baseline/*.parquet"))) == 7
    programs = json.loads((tmp_path / "results.json").read_text())["programs"]
    assert {name: {k: len(runs) for k, runs in of.items()} for name, of in programs.items()} == {
        "weir": {"load": 1, "batch": 2, "vectors": 2, "idle": 1},
        "DuckDB with deltalake": {"load": 1, "batch": 2, "idle": 1},
    }
    assert list(map(bool, cells(done.stdout)["DuckDB with deltalake"])) == [True, True, False, True]
    assert list(tmp_path.glob("shop/weir-vectors/**/deletion_vector_*"))
    assert not list(tmp_path.glob("shop/weir/**/deletion_vector_*"))

    again = run_script("chart.py", tmp_path / "results.json", tmp_path / "again.svg")
    assert again.stdout.strip() == done.stdout.strip()
    assert (tmp_path / "again.svg").read_text() == (tmp_path / "results.svg").read_text()


@pytest.mark.parametrize(
    ("options", "tables", "filled"),
    [
        ("--orders-only --batches=0 --runs=2", 3, [True, False, False, True]),
        ("--peers=none --batches=1 --deletion-vectors", 7, [True, False, True, True]),
    ],
)
def test_options_choose_what_is_measured(
    tmp_path: Path, options: str, tables: int, filled: list[bool]
) -> None:
    done = run_shop(tmp_path, options)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("shop/baseline/*.parquet"))) == tables
    assert list(map(bool, cells(done.stdout)["weir"])) == filled


@pytest.mark.parametrize(
    "when", ["true", "[[ -e ../landing/orders/batch0001-00.csv && $PWD == *vectors ]]"]
)
def test_a_wrong_table_fails_the_run(tmp_path: Path, when: str) -> None:
    weir = weir_that_then(tmp_path, when, "DELETE FROM orders_silver WHERE order_id = 7")
    done = run_shop(tmp_path, "--orders-only --batches=1", weir)
    assert done.returncode == 1
    assert "orders_silver differs in rows" in done.stderr
    assert not done.stdout
    assert not (tmp_path / "results.json").exists()


def test_the_merges_take_one_feed_at_a_time(tmp_path: Path) -> None:
    landing, tables, held = tmp_path / "landing", tmp_path / "tables", tmp_path / "held"
    generate.generate(landing, 0.001, batch=0)
    generate.generate(held, 0.001, batch=1)
    for file in [None, *held.glob("*/*")]:
        if file:
            file.rename(landing / file.relative_to(held))
        done = run_script("peers/merges.py", landing, tables)
        assert done.returncode == 0, done.stderr
    baseline.rebuild(landing, tmp_path / "answers")
    assert compare.main([tables], tmp_path / "answers")


def test_targets_and_leads_follow_from_the_medians() -> None:
    def runs(*seconds: float) -> list[Cost]:
        return [Cost(wall, 0, 100 * wall) for wall in seconds]

    weir = {"load": runs(30, 10.5, 9), "batch": runs(2.5), "vectors": runs(0.9), "idle": runs(0.2)}
    peer = {"load": runs(200), "batch": runs(2), "idle": runs(0.1)}
    results = Results(1, [], "", {}, runs(9, 10, 50), {"weir": weir, "a <peer>": peer})
    table = cells(results.report())
    assert table["weir"][0] == "10.5 s, 1.05×, 3000 MB"
    targets = ["1.1×: met", "0.2×: missed", "0.1×: met", "0.01×: missed"]
    assert table["weir's target at scale 1"] == targets
    assert table["weir ahead of these peers"] == ["met", "missed", "met", "missed"]

    page, *bars = ElementTree.fromstring(Chart(results).svg()).findall("{*}rect")
    widths = [float(bar.attrib["width"]) for bar in bars]
    assert len(widths) == 7
    assert all(0 < width < float(page.attrib["width"]) for width in widths)
    # 200 s is a hundred times 2 s, which is ten times 0.2 s.
    assert widths[1] - widths[3] == pytest.approx(2 * (widths[3] - widths[5]), abs=0.5)


def test_growth_reports_every_line_and_cleans_up(tmp_path: Path) -> None:
    small = ["--scale=0.01", "--updates=10", "--files=50", "--tables=10", "--runs=1"]
    done = run_script("growth.py", *small, f"--weir={WEIR}", f"--folder={tmp_path}")
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["growth.json"]
    lines = json.loads((tmp_path / "growth.json").read_text())
    assert [line["limit"] for line in lines] == [4, 12, 1.5, 1.5, 2, 1, 1, 2, 1, 1.1]
    assert all(line["what"] in done.stdout for line in lines)


def test_a_wrong_table_fails_growth(tmp_path: Path) -> None:
    weir = weir_that_then(tmp_path, "true", "DELETE FROM orders_silver WHERE order_id = 7")
    small = ["files", "--files=20", "--runs=1"]
    done = run_script("growth.py", *small, f"--weir={weir}", f"--folder={tmp_path}")
    assert done.returncode == 1
    assert "orders_silver differs in rows" in done.stderr
    assert not (tmp_path / "growth").exists()


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"n": [None, 1, 2, 1]}, None),
        ({"n": [1, 2, 2, None]}, "differs in rows"),
        ({"n": [1, 1, 2]}, "differs in rows"),
        ({"n": [1, 1, 2, None, 3, 3]}, "differs in rows"),
        ({"n": [1, 1, 2, 0]}, "differs in rows"),
        ({"n": [1.0, 1.0, 2.1, None]}, "differs in rows"),
        ({"n": [1, 1, 2, None], "_rescued_data": [None, None, "{}", None]}, "differs in rows"),
        ({"m": [1, 1, 2, None]}, "has the columns"),
    ],
)
def test_tables_are_compared_as_multisets(
    tmp_path: Path, columns: dict[str, list[object]], complaint: str | None
) -> None:
    pyarrow.parquet.write_table(pyarrow.table({"n": [1, 1, 2, None]}), tmp_path / "t.parquet")
    write_deltalake(tmp_path / "t", pyarrow.table(columns))
    done = run_script("compare.py", tmp_path, tmp_path)
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert (complaint or "") in done.stderr


@pytest.mark.parametrize(
    ("hours", "amounts", "equal"),
    [((1, 2), "12", True), ((2, 1), "21", True), ((1, 2), "21", False), ((1, 3), "12", False)],
)
def test_whole_rows_are_compared_in_any_types(
    tmp_path: Path, hours: tuple[int, int], amounts: str, equal: bool
) -> None:
    answer = tmp_path / "t.parquet"
    duckdb.sql(
        """SELECT TIMESTAMP '2025-01-01' + to_hours(n) AS t, n::DECIMAL(38, 2) AS amount
        FROM range(1, 3) AS r(n)"""
    ).write_parquet(str(answer))
    times = [datetime(2025, 1, 1, hour, tzinfo=timezone.utc) for hour in hours]
    rows = pyarrow.table({"t": times, "amount": list(map(Decimal, amounts))})
    write_deltalake(tmp_path / "delta/t", rows)
    with duckdb.connect(tmp_path / "dbt.duckdb") as db:
        db.from_arrow(rows).select("*, 5 AS _dbt_files").create("t")
    for result in ("delta", "dbt.duckdb"):
        assert (compare.difference(tmp_path / result / "t", answer) is None) == equal, result


def test_ingestion_is_measured_and_a_wrong_copy_fails(tmp_path: Path) -> None:
    small = ["--rows=2000", "--changes=500", "--runs=1", f"--folder={tmp_path}"]
    done = run_script("ingestion.py", *small, f"--weir={WEIR}")
    assert done.returncode == 0, done.stderr
    assert cells(done.stdout)["100,000 changes"][0].startswith("500 in")

    wrapper = tmp_path / "weir"
    erase = "DELETE FROM orders WHERE order_id = 2001"
    wrapper.write_text(
        f"#!/bin/bash\n'{WEIR}' \"$@\" || exit\n[[ $2 != --json ]] || '{WEIR}' sql '{erase}'"
    )
    wrapper.chmod(0o755)
    done = run_script("ingestion.py", *small, f"--weir={wrapper}")
    assert done.returncode == 1
    assert "differs in rows" in done.stderr
