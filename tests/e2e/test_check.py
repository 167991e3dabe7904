"""`weir check`, which needs no project and no data."""

import json

import pytest

from harness import ROOT

SUPPORTED = {
    "unknown tables and columns": "SELECT a + 1, upper(b.c), d[0] FROM other JOIN live.more USING (id)",
    "parameters": "SELECT ${column}, :name FROM ${catalog}.s.t WHERE t > now() - INTERVAL ${n} DAYS",
    "files that are not there": "SELECT * FROM read_files('/Volumes/a/b/${c}', format => 'csv')",
    "a generator on an unknown column": "SELECT explode(items) AS item, item.id FROM orders",
    "a pattern in a parameter": "SELECT date_format(t, '${pattern}') FROM t",
    "a star in a call": "SELECT hash(*), to_json(struct(*)) FROM t",
    "the name of a file": "SELECT input_file_name(), _metadata.file_size FROM json.`/data`",
    "one name in two tables": "SELECT * FROM t WHERE t.day = (SELECT max(day) FROM u)",
    "triple quotes": 'SELECT * FROM read_files("x", format => "csv", schema => """a INT""")',
    "a collation": "SELECT * FROM t WHERE a COLLATE UTF8_LCASE = 'x' ORDER BY b COLLATE UNICODE",
    "a lambda": "SELECT transform(a, x -> x + 1) FROM t",
}

REFUSED = {
    "SELEC 1": "SYNTAX",
    "SELECT * FROM STREAM a ANTI JOIN STREAM b ON a.k = b.k": "UNSUPPORTED",
    "SELECT k FROM STREAM a EXCEPT SELECT k FROM b": "UNSUPPORTED",
    "SELECT k FROM STREAM a UNION ALL SELECT 1": "UNSUPPORTED",
    "SELECT a.b.c + 1, no_such_function(a) FROM t": "UNKNOWN_FUNCTION",
    "SELECT * FROM t WHERE a IN (SELECT ai_query('m', b) FROM u)": "UNSUPPORTED",
    "SELECT * FROM t WHERE t.day = (SELECT max(t.day) FROM u)": "UNSUPPORTED",
    "SELECT upper(a, b) FROM t": "WRONG_ARGUMENT_COUNT",
    "SELECT * FROM read_files('x', format => 'csv', no_such_option => 1)": "INVALID_OPTION",
    "SELECT * FROM t TABLESAMPLE (1 PERCENT) REPEATABLE (1)": "UNSUPPORTED",
}


def check(project, *args, status):
    return json.loads(project.weir("check", "--json", *args, status=status).stdout)


@pytest.fixture(autouse=True)
def no_project_file(project):
    (project.path / "weir.yml").unlink()


@pytest.mark.parametrize("query", SUPPORTED.values(), ids=SUPPORTED)
def test_what_a_file_does_not_define_is_left_aside(project, query):
    project.write({"a.sql": f"CREATE MATERIALIZED VIEW v AS {query}"})
    before = sorted(project.path.rglob("*"))
    assert project.weir("check", "a.sql").stdout == "weir supports 1 of 1 file.\n"
    assert sorted(project.path.rglob("*")) == before


@pytest.mark.parametrize(("query", "code"), REFUSED.items())
def test_what_no_table_would_make_right_is_refused_with_its_line(project, query, code):
    project.write({"a.sql": f"CREATE MATERIALIZED VIEW v AS\n{query}"})
    report = project.weir("check", "a.sql", status=1).stderr
    assert f"error[{code}]" in report
    assert "a.sql:2:" in report


def test_rules_and_flows_are_checked_too_and_every_fault_is_given(project):
    sql = """CREATE STREAMING TABLE t (CONSTRAINT c EXPECT (nothing(a) > 0));
        APPLY CHANGES INTO t FROM STREAM s KEYS (id) SEQUENCE BY never(b);"""
    project.write({"src/bad.sql": sql, "src/good.sql": "CREATE STREAMING TABLE u"})
    bad, good = check(project, "src", status=1)["files"]
    assert (bad["path"], good["path"], good["errors"]) == ("src/bad.sql", "src/good.sql", [])
    assert [error["line"] for error in bad["errors"]] == [1, 2]


def test_a_materialized_view_cannot_read_a_stream(project):
    project.write({"a.sql": "CREATE MATERIALIZED VIEW v AS SELECT k FROM STREAM s"})
    assert "reads a stream" in project.weir("check", "a.sql", status=1).stderr


def test_a_function_may_be_defined_in_another_of_the_files(project):
    project.write(
        {
            "use.sql": "CREATE MATERIALIZED VIEW v AS SELECT twice(a) AS b FROM t",
            "define.sql": "CREATE FUNCTION twice(x INT) RETURNS INT RETURN x * 2",
        }
    )
    project.weir("check", "use.sql", status=1)
    project.weir("check", "use.sql", "define.sql")


def test_a_parameter_that_is_given_is_checked(project):
    project.write({"a.sql": "CREATE MATERIALIZED VIEW v AS SELECT ${f}(a) FROM t"})
    project.weir("check", "a.sql", "--conf", "f=upper")
    project.weir("check", "a.sql", "--conf", "f=nothing", status=1)


def test_a_missing_file_is_named(project):
    assert "gone.sql" in project.weir("check", "gone.sql", status=1).stderr


def test_the_benchmark_is_supported(project):
    project.weir("check", str(ROOT / "benchmark/pipeline.sql"))
