"""pip installs a weir that needs nothing outside its virtual environment but glibc.

The tests marked `install` use a package index, and belong to `make test-install`.
"""

import base64
import csv
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import warnings
import zipfile
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import quote

import pytest

import build_backend
from harness import ROOT, WEIR, Project
from test_package import assert_copies_with_its_own_driver, own_libraries

pytestmark = pytest.mark.xdist_group("package")


def run(*command: str | Path, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def pip(venv: Path, *args: str | Path) -> None:
    """Manages an environment from outside, which saves installing pip in it."""
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", *args)


def site_packages(prefix: Path) -> Path:
    [folder] = prefix.glob("lib/python3.*/site-packages")
    return folder


def files_in(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def empty_venv(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder.resolve()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory) -> Path:
    dist = tmp_path_factory.mktemp("dist")
    return build_backend.pack_wheel(WEIR.parent.parent, dist, compression=zipfile.ZIP_STORED)


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory) -> Path:
    folder = empty_venv(tmp_path_factory.mktemp("venv") / "some where")
    pip(folder, "install", "--no-index", wheel)
    return folder


@pytest.fixture
def linked(venv, tmp_path) -> Project:
    """A project that reaches the program through a link, as pipx makes one."""
    (tmp_path / "weir").symlink_to(venv / "bin/weir")
    return Project(tmp_path / "project", tmp_path / "weir")


def test_record_lists_every_file_with_its_hash(wheel):
    with zipfile.ZipFile(wheel) as archive:
        *names, record = archive.namelist()
        assert record.endswith(".dist-info/RECORD")
        expected = []
        for name in names:
            content = archive.read(name)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
            expected.append([name, f"sha256={digest.rstrip('=')}", str(len(content))])
        rows = list(csv.reader(archive.read(record).decode().splitlines()))
    assert rows == [*expected, [record, "", ""]]
    assert len({name for name, _, _ in rows}) == len(rows)


def test_needs_no_newer_glibc_than_its_tag_says(wheel, venv):
    promised = int(re.search(r"-py3-none-manylinux_2_(\d+)_x86_64\.whl$", wheel.name)[1])
    for binary in [venv / "bin/weir", *(venv / "lib/weir").iterdir()]:
        versions = run(ROOT / ".deps/build/bin/x86_64-conda-linux-gnu-readelf", "-V", binary)
        needed = [int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", versions)]
        assert max(needed, default=0) <= promised, binary.name


def test_is_the_native_program_and_loads_just_the_libraries_that_it_brings(venv, linked):
    assert (venv / "bin/weir").read_bytes().startswith(b"\x7fELF")
    # Only a connection would load these.
    clients = "libcurl.so.4 libodbc.so.2 libpq.so.5 librdkafka.so.1 libtdsodbc.so"
    log = linked.weir(
        "sql", "SELECT exp(1)", env={"LD_DEBUG": "libs", "LD_PRELOAD": clients}
    ).stderr
    assert own_libraries(log, venv / "lib/weir") == set(os.listdir(venv / "lib/weir"))


def test_copies_from_sql_server_with_the_driver_that_it_brings(venv, mssql):
    mssql.project.program = venv / "bin/weir"
    assert_copies_with_its_own_driver(mssql, venv / "lib/weir")


def test_runs_a_sql_pipeline_without_the_extra(linked):
    linked.write({"transformations/a.sql": "CREATE MATERIALIZED VIEW a AS SELECT upper('é') AS e"})
    linked.weir("run", env={})
    assert linked.table("a") == [{"e": "É"}]


def test_python_pipeline_runs_with_the_interpreter_of_its_environment(venv, linked):
    (site_packages(venv) / "extra.pth").write_text(f"{site_packages(ROOT / '.deps/python')}\n")
    source = """
import sys
import dlt

@dlt.table
def a():
    return spark.sql(f"SELECT '{sys.prefix}' AS prefix")
"""
    linked.write({"transformations/a.py": source})
    linked.weir("run", env={})
    assert linked.table("a") == [{"prefix": str(venv)}]


def test_describes_itself_and_carries_its_notices(venv, linked):
    [info] = site_packages(venv).glob("weir_pipelines-*.dist-info")
    installed = Distribution.at(info)
    assert installed.version in linked.weir("--version").stdout.split()
    assert installed.metadata.get_all("Provides-Extra") == ["python"]
    assert all(each.endswith('; extra == "python"') for each in installed.requires)

    notices = files_in(venv / "share/weir/licenses")
    assert Path("libduckdb/LICENSE") in notices
    assert files_in(info / "licenses") == notices
    assert set(map(Path, installed.metadata.get_all("License-File"))) == notices


def test_python_package_and_stubs_are_where_editors_look(venv):
    stubs = {path for path in files_in(ROOT / "python/stubs") if path.suffix != ".pyc"}
    assert stubs
    assert {Path("weir/__init__.py"), *stubs} <= files_in(site_packages(venv))


def test_uninstalling_leaves_nothing(wheel, tmp_path):
    venv = empty_venv(tmp_path / "venv")
    before = files_in(venv)
    pip(venv, "install", "--no-index", wheel)
    pip(venv, "uninstall", "--yes", "weir-pipelines")
    assert files_in(venv) == before


def test_installs_for_one_user(wheel, tmp_path):
    env = os.environ | {"PYTHONUSERBASE": str(tmp_path / "a user")}
    run(sys.executable, "-m", "pip", "install", "--user", "--no-index", wheel, env=env)
    project = Project(tmp_path / "project", tmp_path / "a user/bin/weir")
    assert project.sql("SELECT exp(0) AS one") == [{"one": 1}]


def test_source_archive_holds_its_own_backend(tmp_path):
    with tarfile.open(tmp_path / build_backend.build_sdist(str(tmp_path))) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    [source] = (tmp_path / "unpacked").iterdir()
    assert os.access(source / "tools/setup", os.X_OK)
    assert files_in(source / "src") == files_in(ROOT / "src")

    plan = run(sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", source)
    assert f"Would install weir-pipelines-{build_backend.version()}" in plan


def without_the_checkout(program: Path, folder: Path) -> Path:
    """A script that runs `program` with an empty folder mounted over the checkout."""
    hide = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(ROOT)]
    if not shutil.which("unshare") or subprocess.call([*hide, "true"]) != 0:
        warnings.warn("users may not mount here, so the checkout stays in reach", stacklevel=1)
        return program
    run(*hide, "test", "!", "-e", ROOT / ".deps")
    script = folder / "weir-alone"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([*hide, str(program)])} "$@"\n')
    script.chmod(0o755)
    return script


def path_without_conda(folder: Path) -> str:
    """A PATH with every program of the present one but those that tools/setup prefers."""
    folder.mkdir()
    programs = {}
    for entry in reversed(os.get_exec_path()):
        programs |= {path.name: path.absolute() for path in Path(entry).glob("*")}
    for name in programs.keys() - {"micromamba", "mamba", "conda"}:
        (folder / name).symlink_to(programs[name])
    return str(folder)


@pytest.fixture(scope="module", params=["from_wheel", "from_git"])
def installed(request, tmp_path_factory) -> Path:
    """The program as a user installs it: from the wheel in dist/, or from the last commit, whose
    clone and build environment pip then deletes."""
    folder = tmp_path_factory.mktemp(request.param)
    venv = folder / "some where"
    # The system's Python, since those under .deps/ go out of reach with the checkout.
    run("python3", "-m", "venv", venv)
    requirement = {
        "from_wheel": f"{ROOT / 'dist' / build_backend.wheel_name()}[python]",
        # Without a host, older versions of pip take the URL for a mistake.
        "from_git": f"weir-pipelines[python] @ git+file://localhost{quote(str(ROOT))}",
    }[request.param]
    env = os.environ | {"PATH": path_without_conda(folder / "programs")}
    run(venv / "bin/pip", "install", requirement, env=env)
    run(venv / "bin/pip", "check")
    run(venv / "bin/python", "-I", "-c", "import pandas, pyspark.sql.connect.session")
    return without_the_checkout(venv / "bin/weir", folder)


def play(program: Path, *names: str) -> None:
    files = [ROOT / "acceptance" / name for name in names]
    run(sys.executable, ROOT / "acceptance/scenarios.py", program, *files)


@pytest.mark.install
def test_sql_scenarios_pass(installed):
    play(installed, "first-pipeline.yml", "cdc.yml")


@pytest.mark.install
def test_python_scenarios_pass(installed):
    play(installed, "python.yml")
