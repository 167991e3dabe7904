"""The archive of `make package` runs anywhere, on nothing but its own files and glibc."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, WEIR, Project

GLIBC = re.compile(r"ld-linux|lib(c|dl|m|pthread|resolv|rt)\.so")

# The folder that holds a library's licence, where it has another name than the library.
PACKAGES = {
    "bz2": "bzip2",
    "com_err": "krb5",
    "crypto": "openssl",
    "curl": "libcurl",
    "duckdb": "libduckdb",
    "gcc_s": "gcc-libs",
    "gssapi_krb5": "krb5",
    "iconv": "libiconv",
    "icudata": "icu",
    "icui18n": "icu",
    "icuuc": "icu",
    "k5crypto": "krb5",
    "krb5support": "krb5",
    "lber": "openldap",
    "ldap": "openldap",
    "lz4": "lz4-c",
    "lzma": "liblzma",
    "nghttp2": "libnghttp2",
    "odbc": "unixodbc",
    "odbcinst": "unixodbc",
    "pcre2-8": "pcre2",
    "pq": "libpq",
    "psl": "libpsl",
    "rdkafka": "librdkafka",
    "roaring": "croaring",
    "sasl2": "cyrus-sasl",
    "ssh2": "libssh2",
    "ssl": "openssl",
    "stdc++": "libstdc++",
    "tdsodbc": "freetds",
    "xml2": "libxml2-16",
    "z": "libzlib",
    "zip": "libzip",
}

pytestmark = pytest.mark.xdist_group("package")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory) -> Path:
    dist = tmp_path_factory.mktemp("dist")
    config = WEIR.parent.parent / "CPackConfig.cmake"
    subprocess.run([ROOT / ".deps/build/bin/cpack", "--config", config, "-B", dist], check=True)
    [archive] = dist.glob("weir-*.tar.gz")
    elsewhere = tmp_path_factory.mktemp("some where else ☃")
    subprocess.run(["tar", "-xf", archive, "-C", elsewhere, "--strip-components=1"], check=True)
    return elsewhere.resolve()


def own_libraries(log: str, folder: Path) -> set[str]:
    """The names of those that LD_DEBUG=libs shows, which must all be from `folder`."""
    assert ".deps" not in log, "the loader searched the build environment"
    loaded = [Path(path) for path in re.findall(r"calling init: (.+)", log)]
    own = [path for path in loaded if not GLIBC.match(path.name)]
    # A folder whose name is not ASCII is given to unixODBC by its number.
    assert {path.resolve().parent for path in own if path.parts[1] != "proc"} == {folder}
    return {path.name for path in own}


def assert_copies_with_its_own_driver(mssql, folder: Path) -> None:
    mssql.create("tracked", "id int PRIMARY KEY", "(1)")
    mssql.define("tracked")
    assert "libtdsodbc.so" in own_libraries(mssql.sync(env={"LD_DEBUG": "libs"}), folder)
    assert mssql.rows("tracked") == [(1,)]


def test_loads_nothing_from_the_checkout_and_no_client_before_it_is_needed(unpacked, tmp_path):
    project = Project(tmp_path, unpacked / "bin/weir")
    log = project.weir("--version", env={"LD_DEBUG": "libs"}).stderr
    names = {name.split(".")[0] for name in own_libraries(log, unpacked / "lib/weir")}
    assert "libduckdb" in names
    assert not names & {"libcurl", "libodbc", "libpq", "librdkafka"}


def test_no_library_names_the_build_environment(unpacked):
    for library in (unpacked / "lib/weir").iterdir():
        assert b"/.deps/" not in library.read_bytes(), library.name


def test_runs_a_pipeline_with_an_empty_environment(unpacked, tmp_path):
    project = Project(tmp_path, unpacked / "bin/weir")
    project.write({"transformations/a.sql": "CREATE MATERIALIZED VIEW a AS SELECT upper('é') AS e"})
    project.weir("run", env={})
    assert project.table("a") == [{"e": "É"}]


def test_copies_from_sql_server_with_the_driver_that_it_brings(unpacked, mssql):
    mssql.project.program = unpacked / "bin/weir"
    assert_copies_with_its_own_driver(mssql, unpacked / "lib/weir")


def test_python_side_comes_whole_and_without_an_interpreter(unpacked):
    sources = [ROOT / "python/launch.py", *(ROOT / "python/weir").rglob("*")]
    carried = unpacked / "share/weir/python"
    assert {path.relative_to(carried) for path in carried.rglob("*") if path.is_file()} == {
        path.relative_to(ROOT / "python")
        for path in sources
        if path.is_file() and path.suffix != ".pyc"
    }
    assert not os.path.lexists(unpacked / "share/weir/env")


def test_carries_the_licence_of_each_library(unpacked):
    licensed = {path.parent.name for path in unpacked.glob("share/weir/licenses/*/*")}
    for library in (unpacked / "lib/weir").iterdir():
        name = library.name.removeprefix("lib").split(".")[0]
        assert PACKAGES.get(name, name) in licensed
