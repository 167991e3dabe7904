"""The process that runs a pipeline's Python: its start, its failures and its end."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import scenarios
from harness import ROOT

TABLE = "import dlt\nfrom pyspark.sql import functions as F\n\n@dlt.table\ndef t():\n"
PYTHON = ROOT / ".deps/python/bin/python"


def define(project, body, settings=""):
    """The body starts on line 6."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    files = {"transformations/a.py": TABLE + lines, "weir.yml": scenarios.PROJECT_FILE + settings}
    project.write(files)


def environment(**variables):
    return {key: value for key, value in os.environ.items() if key != "VIRTUAL_ENV"} | variables


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_sql_alone_never_starts_python(project):
    trap = project.path / "trap"
    project.write({"trap": "#!/bin/sh\ntouch started\n"})
    trap.chmod(0o755)
    project.write({"transformations/a.sql": "CREATE MATERIALIZED VIEW s AS SELECT 1 AS n"})
    project.weir("run", env=environment(WEIR_PYTHON=str(trap)))
    project.weir("check", "transformations", env=environment(WEIR_PYTHON=str(trap)))
    assert not (project.path / "started").exists()

    define(project, "return spark.range(1)")
    failure = project.weir("run", status=1, env=environment(WEIR_PYTHON=str(trap))).stderr
    assert "Python exited with status 0" in failure
    assert (project.path / "started").exists()


def test_the_projects_environment_lends_packages_or_supplies_the_interpreter(project):
    venv = project.path / ".venv"
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "lent.py").write_text("import sys\ndef prefix(_=None): return sys.prefix\n")
    define(
        project, "import lent\nreturn spark.range(1).select(F.udf(lent.prefix)('id').alias('p'))"
    )
    project.weir("run", env=environment())
    assert project.table("t")[0]["p"] != str(venv)

    failure = project.weir("run", status=1, env=environment(WEIR_PYTHON=".venv")).stderr
    assert "PYTHON_UNAVAILABLE" in failure
    assert "No module named 'pyspark'" in failure

    for package in next(PYTHON.parents[1].glob("lib/*/site-packages")).iterdir():
        (packages / package.name).symlink_to(package)
    project.weir("run", "--full-refresh-all", env=environment())
    assert project.table("t") == [{"p": str(venv)}]
    assert not list((project.path / "transformations").rglob("__pycache__"))


def test_an_exception_shows_the_users_frames_and_none_of_ours(project):
    project.write({"helpers.py": "def rate(code):\n    return {'EUR': 1}[code]\n"})
    define(project, "from helpers import rate\nreturn spark.range(rate('NOK'))")
    assert project.weir("run", status=1).stderr.startswith(
        "helpers.py:2: error[PYTHON_ERROR]: KeyError: 'NOK'\n"
        "  2 |     return {'EUR': 1}[code]\n"
        "  Traceback (most recent call last):\n"
        '    File "transformations/a.py", line 7, in t\n'
        "      return spark.range(rate('NOK'))\n"
        '    File "helpers.py", line 2, in rate\n'
        "      return {'EUR': 1}[code]\n"
        "  help: "
    )


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("return (spark.range(1)\n  .select('idd')\n  .limit(1))", 7, "did you mean 'id'?"),
        ("return spark.range(2).select(\n  F.udf(lambda n: 1 // n)('id'))", 7, "ZeroDivisionError"),
        ("return spark.range(1).select(\n  (1 / F.col('id')).alias('x'))", 7, "DIVIDE_BY_ZERO"),
        ("return spark.range(1", 6, "not valid Python"),
        ("spark.range(1)", 4, "returns nothing"),
        ("return spark.conf.get('absent')", 6, "--conf absent=VALUE"),
        ("spark.sql('DELETE FROM x')", 6, "DELETE in spark.sql"),
        ("spark.range(1).write.save('x')", 6, "only the function of a foreach_batch_sink"),
        ("import sys; sys.exit(0)", 6, "SystemExit"),
        ("import ctypes; ctypes.string_at(0)", 6, "segmentation fault"),
        ("import os\nreturn spark.range(1).select(F.udf(lambda: os.abort())())", 7, "signal 6"),
    ],
)
def test_a_failure_names_the_users_line_and_publishes_nothing(project, body, line, words):
    define(project, body)
    failure = project.weir("run", status=1).stderr
    assert f"transformations/a.py:{line}: error[" in failure
    assert words in failure
    assert "pyspark" not in failure
    assert not (project.table_path("t") / "_delta_log").exists()


SLEEPER = (
    "import os, subprocess, time\n"
    "child = subprocess.Popen(['sleep', '600'])\n"
    "open('new', 'w').write(f'{os.getpid()} {child.pid}'); os.rename('new', 'pids')\n"
    "time.sleep(600)"
)


@pytest.mark.parametrize("ending", ["timeout", signal.SIGINT, signal.SIGKILL])
def test_python_that_hangs_is_ended_with_all_that_it_started(project, ending):
    define(project, SLEEPER, "python: {timeout: 1s}\n" if ending == "timeout" else "")
    with project.start("run") as weir:
        wait_until((project.path / "pids").exists)
        if ending != "timeout":
            weir.send_signal(ending)
        failure = weir.communicate(timeout=30)[1]
    assert weir.returncode != 0
    if ending == "timeout":
        assert "a.py:9: error[TIMED_OUT]" in failure
    pids = (project.path / "pids").read_text().split()
    wait_until(lambda: not any(map(is_running, pids)))


def test_secrets_come_from_variables_or_files_and_are_never_shown(project):
    project.write({".secrets/shop/db-password": "hunter2/x\r\n"})
    define(
        project,
        "token, password = (dbutils.secrets.get('shop', key) for key in ('token', 'db-password'))\n"
        "assert (token, password) == ('t0' + 'ken', 'hunter2' + '/x')\n"
        "print([each.key for each in dbutils.secrets.list('shop')], token)\n"
        "def leak(n):\n"
        "    print(password)\n"
        "    raise ValueError(token + password)\n"
        "return spark.range(1).select(F.udf(leak)('id').alias('x'))",
    )
    variables = environment(WEIR_SECRET_SHOP_TOKEN="t0ken")
    done = project.weir("run", "--json", status=1, env=variables)
    assert "['db-password', 'token'] [REDACTED]" in done.stderr
    assert "ValueError: [REDACTED][REDACTED]" in done.stderr
    assert json.loads(done.stdout)["errors"]
    stored = [path.read_bytes() for path in project.path.glob("warehouse/**/*") if path.is_file()]
    for text in (done.stdout.encode(), done.stderr.encode(), *stored):
        assert b"t0ken" not in text
        assert b"hunter2" not in text
    assert "WEIR_SECRET_SHOP_TOKEN" in project.weir("run", status=1, env=environment()).stderr


def test_a_secret_file_loses_only_what_an_editor_adds_to_text(project):
    files = {
        "blank": (b"\xef\xbb\xbfword\r\n\r\n  \n", b"word"),
        "spaces": (b" two words \n", b" two words "),
        "lines": (b"first\n\nlast\n", b"first\n\nlast"),
        "binary": (b"\xff\x00\r\n", b"\xff\x00\r\n"),
    }
    project.write({f".secrets/s/{key}": saved for key, (saved, _) in files.items()})
    define(
        project,
        "rows = [(each.key, dbutils.secrets.getBytes('s', each.key)) for each in dbutils.secrets.list('s')]\n"
        "return spark.createDataFrame(rows, 'key STRING, value BINARY')",
    )
    project.weir("run")
    read = {row["key"]: row["value"] for row in project.table("t")}
    assert read == {key: value for key, (_, value) in files.items()}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [(b"", "is empty"), (b"\r\n", "is empty"), ("word".encode("utf-16"), "not text in UTF-8")],
)
def test_a_secret_file_that_holds_no_text_is_refused(project, saved, cause):
    project.write({".secrets/s/k": saved})
    define(project, "dbutils.secrets.get('s', 'k')\nreturn spark.range(1)")
    assert cause in project.weir("run", status=1).stderr


@pytest.mark.parametrize("command", [["run"], ["check", "transformations"]])
def test_a_nul_in_a_source_file_is_shown_at_its_line(project, command):
    define(project, "return spark.range(1)\0")
    report = project.weir(*command, status=1).stderr
    assert "a.py:6: error[SYNTAX]: this is not valid Python: it holds a NUL" in report


def test_a_continuous_run_follows_new_columns(project):
    project.write({"landing/1.json": '{"A": "1"}'})
    define(
        project,
        "rows = spark.readStream.format('cloudFiles').option('cloudFiles.format', 'json')"
        ".load('landing').drop('_rescued_data')\n"
        "return rows.toDF(*[name.lower() for name in rows.columns])",
    )
    with project.start("run", "--continuous") as weir:
        try:
            log = project.table_path("t") / "_delta_log"
            wait_until((log / f"{0:020}.json").exists)
            project.write({"new": '{"A": "2", "B": "3"}'})
            (project.path / "new").rename(project.path / "landing/2.json")
            wait_until((log / f"{1:020}.json").exists)
        finally:
            weir.terminate()
    assert project.table("t") == [{"a": "1", "b": None}, {"a": "2", "b": "3"}]


def test_check_needs_no_project_and_lets_no_code_write(project):
    unknowns = (
        "import dlt, absent_package\n"
        "from pyspark.sql import functions as F\n"
        "open('written', 'w')\n"
        "spark.sparkContext.setLogLevel('WARN')\n"
        "@dlt.table(name=spark.conf.get('prefix') + '_t')\n"
        "def t():\n"
        "    rows = spark.read.table('elsewhere').where(F.col('k') == dbutils.secrets.get('a', 'b'))\n"
        "    return rows.select(rows.x, *rows.columns).withColumn('n', F.udf(len)('x'))\n"
    )
    refused = {
        "function": (TABLE + "    return dlt.read('x').select(F.expr('ai_query(1)'))", 6),
        "source": (TABLE + "    return spark.readStream.format('kinesis').load()", 6),
        "state": (TABLE + "    return dlt.read_stream('x').limit(3)", 6),
        "argument": ("import dlt\nspark.conf.get('x')\ndlt.table(nmae='x')", 3),
        "unreached": (TABLE + "    n = dlt.read('x').count()\n    return spark.range(n).rdd", 7),
    }
    project.write({"fine.py": unknowns} | {f"{name}.py": t for name, (t, _) in refused.items()})
    done = project.weir("check", ".", status=1)
    assert "supports 1 of 6 files" in done.stdout
    for name, (_, line) in refused.items():
        assert f"{name}.py:{line}: error[" in done.stderr
    assert not (project.path / "written").exists()


@pytest.mark.parametrize("kind", ["BINARYFILE", "text", "xml", "avro", "excel"])
def test_check_accepts_a_stream_of_each_kind_of_file(project, kind):
    define(
        project,
        f"reader = spark.readStream.format('cloudFiles').option('cloudFiles.format', '{kind}')\n"
        "files = reader.option('rowTag', 'r').load(spark.conf.get('inbox'))\n"
        "return files.select('_metadata.file_name').mapInPandas(lambda each: each, 'file_name STRING')",
    )
    assert "supports 1 of 1 file" in project.weir("check", "transformations").stdout
