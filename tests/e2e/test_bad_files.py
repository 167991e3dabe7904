"""Files that are unfinished, damaged or beyond the limits are named, and never half read."""

import bz2
import gzip
import io
import os
import resource
import time
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest
import zstandard

from test_file_formats import avro, by_openpyxl

COUNT = 3000


def stream(project, options):
    query = f"CREATE STREAMING TABLE t AS SELECT n FROM STREAM read_files('landing', {options})"
    project.write({"transformations/t.sql": query})


def count(project):
    return project.sql("SELECT count(*) AS n FROM t")[0]["n"]


def parquet(numbers):
    pyarrow.parquet.write_table(pa.table({"n": numbers}), out := io.BytesIO())
    return out.getvalue()


def csv(numbers):
    return ("n,text\n" + "".join(f'{n},"x{n}"\n' for n in numbers)).encode()


WRITERS = {
    "csv": ("csv", csv),
    "gzip": ("csv", lambda numbers: gzip.compress(csv(numbers))),
    "bzip2": ("csv", lambda numbers: bz2.compress(csv(numbers))),
    "zstd": ("csv", lambda numbers: zstandard.compress(csv(numbers))),
    "json": ("json", lambda numbers: "".join(f'{{"n": {n}}}\n' for n in numbers).encode()),
    "xml": (
        "xml",
        lambda numbers: f"<a>{''.join(f'<r><n>{n}</n></r>' for n in numbers)}</a>".encode(),
    ),
    "avro": (
        "avro",
        lambda numbers: avro({"n": "long"}, [{"n": n} for n in numbers], sync_interval=99),
    ),
    "excel": ("excel", lambda numbers: by_openpyxl([["n"], *([n] for n in numbers)])),
    "parquet": ("parquet", parquet),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_truncated_file_fails_or_is_set_aside_and_loads_once_it_is_whole(project, kind):
    name, write = WRITERS[kind]
    whole = write(list(range(COUNT)))
    options = f"format => '{name}', rowTag => 'r'"
    stream(project, options)
    project.write({"landing/first": write([1])})
    project.weir("run")
    project.write({"landing/cut": whole[:-3], "landing/good": write([2]), "landing/empty": b""})
    assert "landing/cut" in project.weir("run", "--development", status=1).stderr
    assert count(project) == 1

    stream(project, options + ", ignoreCorruptFiles => true")
    for _ in range(2):
        assert "landing/cut is set aside" in project.weir("run").stderr
        assert count(project) == 2
    project.write({"landing/cut": whole, "landing/empty": write([3])})
    assert "set aside" not in project.weir("run").stderr
    assert count(project) == COUNT + 3


def test_a_file_with_another_header_is_set_aside_in_a_view_too(project):
    query = "SELECT n FROM read_files('landing', schema => 'n INT', ignoreCorruptFiles => true)"
    files = {"landing/a.csv": "n\n1\n", "landing/b.csv": "other\n2\n", "landing/c.csv": b"%PDF-1"}
    project.write({"transformations/t.sql": f"CREATE MATERIALIZED VIEW t AS {query}", **files})
    said = project.weir("run").stderr
    assert "names none of the columns" in said
    assert "a PDF document" in said
    assert project.table("t") == [{"n": 1}]


def test_a_file_that_is_still_being_written_waits(project):
    stream(project, "schema => 'n INT', format => 'csv', minFileAge => '1 hour'")
    names = ["old.csv", "open.csv", "young.csv", "upload.csv.part", "~$old.csv"]
    project.write({f"landing/{name}": "n\n1\n" for name in names})
    landing = project.path / "landing"

    def age(*chosen):
        for name in chosen:
            os.utime(landing / name, (time.time() - 7200,) * 2)

    age(*set(names) - {"young.csv"})
    with (landing / "open.csv").open("a") as file:
        said = project.weir("run").stderr
        assert (
            "may still be written: landing/open.csv, landing/upload.csv.part, landing/young.csv"
            in said
        )
        assert count(project) == 1
        file.write("2\n")
    age("open.csv", "young.csv")
    (landing / "upload.csv.part").rename(landing / "upload.csv")
    project.weir("run")
    assert count(project) == 5


def test_a_file_is_deleted_once_it_has_been_read_for_its_retention(project):
    stream(project, "cleanSource => 'DELETE', `cleanSource.retentionDuration` => '2 seconds'")
    project.write({"landing/1.csv": "n\n1\n"})
    os.utime(project.path / "landing/1.csv", (1000, 1000))
    project.write({"landing/2.csv": "n\n2\n"})
    project.weir("run")
    assert len(list((project.path / "landing").iterdir())) == 2
    time.sleep(2.1)
    project.write({"landing/2.csv": "n\n22\n", "landing/3.csv": "n\n3\n"})
    project.weir("run")
    assert sorted(path.name for path in (project.path / "landing").iterdir()) == ["2.csv", "3.csv"]
    assert count(project) == 3


def repeated(start, piece, megabytes):
    return (
        zstandard.compress(start)
        + zstandard.compress(piece * ((1 << 20) // len(piece))) * megabytes
    )


def workbook_of_spaces():
    source = zipfile.ZipFile(io.BytesIO(by_openpyxl([["n"], [1]])))
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        for name in source.namelist():
            with book.open(name, "w") as part:
                start, mark, end = source.read(name).partition(b"<sheetData>")
                part.writelines([start, mark, *[b" " * (1 << 20)] * (300 if mark else 0), end])
    return out.getvalue()


BEYOND_LIMITS = {
    "line.csv": (lambda: repeated(b"n\n", b"x", 4000), "longer than 128 MiB"),
    "rows.csv": (lambda: repeated(b"n\n", b"x" * 1023 + b"\n", 100_000), "over 500 times its size"),
    "wide.csv": (lambda: b"a," * 30_000 + b"\n", "more than 20480 columns"),
    "keys.json": (lambda: b"".join(b'{"k%d": 1}\n' % n for n in range(30_000)), "20,480 columns"),
    "deep.xml": (lambda: b"<r>" * 100_000, "more than 256 levels"),
    "text.xml": (lambda: repeated(b"<r><n>", b"x", 4000), "longer than 128 MiB"),
    "comment.xml": (lambda: repeated(b"<r><!--", b"x", 4000), "longer than 128 MiB"),
    "spaces.xlsx": (workbook_of_spaces, "over 500 times its size"),
    "nulls.avro": (
        lambda: (
            avro({"a": {"type": "array", "items": "null"}}, [], sync_marker=b"m" * 16)
            + b"\2\x10\xfe\xff\xff\xff\xff\xff\x7f\0"
            + b"m" * 16
        ),
        "longer than 128 MiB",
    ),
}


@pytest.mark.parametrize("name", BEYOND_LIMITS)
def test_a_file_beyond_a_limit_is_refused_quickly_in_little_memory(project, name):
    make, cause = BEYOND_LIMITS[name]
    project.write({name: make()})

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    query = f"SELECT count(*) FROM read_files('{name}', rowTag => 'r')"
    said = project.weir("sql", query, status=1, preexec_fn=cap).stderr
    assert name in said
    assert cause in said
