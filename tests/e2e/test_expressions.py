"""What recorded answers cannot show: errors, guards over real files, and the cost of a query."""

import decimal
import json
import random
from functools import reduce

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import ROOT

# Spark's names for errors in a row's values, which weir shares.
SHARED_CODES = {
    "ARITHMETIC_OVERFLOW",
    "CAST_INVALID_INPUT",
    "CAST_OVERFLOW",
    "DIVIDE_BY_ZERO",
    "DUPLICATED_MAP_KEY",
    "INVALID_ARRAY_INDEX",
    "INVALID_INDEX_OF_ZERO",
    "INVALID_PARAMETER_VALUE",
    "NULL_MAP_KEY",
    "NUMERIC_VALUE_OUT_OF_RANGE",
    "REMAINDER_BY_ZERO",
    "USER_RAISED_EXCEPTION",
}


def test_errors_have_sparks_names(project):
    seen = set()
    for line in filter(None, (ROOT / "tests/sql/expressions.jsonl").read_text().split("\n")):
        case = json.loads(line)
        code = case.get("error", "").split(".")[0]
        if code in SHARED_CODES:
            assert f"error[{code}]" in project.weir("sql", case["sql"], status=1).stderr, case
            seen.add(code)
    assert seen == SHARED_CODES


def test_an_error_shows_its_line_its_value_and_a_remedy(project):
    query = """SELECT CASE WHEN s = 'never' THEN 1 / 0 END,
        CAST(s AS INT)
        FROM VALUES ('1'), ('n/a') t(s)"""
    error = project.weir("sql", query, status=1).stderr
    assert ":2:9: error[CAST_INVALID_INPUT]: cannot cast 'n/a' to INT" in error
    assert "try_cast" in error


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n FROM {t} WHERE kind = 'number' AND int(s) > 9",
        "SELECT count(*) AS n FROM {t} WHERE kind LIKE '%um%' AND int(s) > 9 AND int(s) < 99",
        "SELECT count(*) AS n FROM {t} WHERE NOT (kind <> 'number' OR int(s) <= 9)",
        "SELECT count(*) AS n FROM (SELECT * FROM {t} WHERE length(kind) = 6) WHERE int(s) > 9",
        "SELECT count(*) AS n FROM (SELECT int(s) AS v FROM {t} WHERE kind = 'number') WHERE v > 9",
        "SELECT count_if(kind = 'number' AND int(s) > 9) AS n FROM {t}",
        "SELECT count_if(int(s) > 9) FILTER (WHERE kind = 'number') AS n FROM {t}",
        "SELECT count(*) AS n FROM {t} JOIN range(10, 99) ON kind = 'number' AND int(s) = id",
    ],
)
def test_a_guard_holds_over_dictionary_encoded_files(project, query):
    each = 50_000
    rows = pa.table({"kind": ["number", "text", "number"] * each, "s": ["12", "x", "3"] * each})
    write_deltalake(project.path / "mixed", rows)
    assert project.sql(query.format(t=f"delta.`{project.path}/mixed`")) == [{"n": each}]


@pytest.mark.parametrize(
    "source",
    [
        "{a} a JOIN {a} b ON a.id >= 0 AND a.id + 1 = b.id * 2",
        "{a} a, {a} b WHERE a.id >= 0 AND a.id + 1 = b.id * 2",
        "{a} a, {a} b, {a} c WHERE a.id + 1 = b.id * 2 AND c.id = b.id - 1",
        "{a} a WHERE EXISTS (SELECT 1 FROM {a} b WHERE b.id >= 0 AND a.id + 1 = b.id * 2)",
    ],
)
def test_a_key_that_can_fail_is_still_joined_by_hashing(project, source):
    """Comparing every pair of rows would take far longer than the time allowed."""
    query = "SELECT count(*) AS n FROM " + source.format(a="range(1000001)")
    assert project.sql(query) == [{"n": 500_000}]


@pytest.mark.parametrize(
    ("wrapper", "start", "result"),
    [
        ("nullif({}, -1)", "id", 0),
        ("nanvl({}, 1D)", "double(id)", 0),
        ("({} AND id + 1 > 0)", "id = 0", True),
        ("array_contains(array(true), {})", "id = 0", True),
        ("transform(array({}), x -> x)[0]", "id", 0),
    ],
)
def test_nesting_does_not_multiply_the_work(project, wrapper, start, result):
    expression = start
    for _ in range(40):
        expression = wrapper.format(expression)
    assert project.sql(f"SELECT {expression} AS r FROM range(1)") == [{"r": result}]


def test_wide_decimal_arithmetic_is_exact(project):
    draw = random.Random(7)
    with decimal.localcontext(prec=200, rounding=decimal.ROUND_HALF_UP):

        def number(scale):
            digits = draw.randrange(1, 10 ** draw.randint(1, 38))
            return decimal.Decimal(draw.choice([digits, -digits])).scaleb(-scale)

        def as_text(value, scale):
            rounded = value.quantize(decimal.Decimal(1).scaleb(-scale)) + 0
            return f"{rounded:f}" if abs(rounded) < 10 ** (38 - scale) else None

        pairs = [(number(30), number(10)) for _ in range(300)]
        scales = {"add": 9, "subtract": 9, "multiply": 6, "divide": 20, "mod": 30}
        expected = [
            {"i": i}
            | {
                name: as_text(value, scale)
                for (name, scale), value in zip(
                    scales.items(), [a + b, a - b, a * b, a / b, a % b], strict=True
                )
            }
            for i, (a, b) in enumerate(pairs)
        ]
    calls = ", ".join(
        f"string(try_{name}(a::DECIMAL(38,30), b::DECIMAL(38,10))) AS {name}" for name in scales
    )
    values = ", ".join(f"({i}, '{a}', '{b}')" for i, (a, b) in enumerate(pairs))
    assert project.sql(f"SELECT i, {calls} FROM VALUES {values} t(i, a, b) ORDER BY i") == expected


@pytest.mark.parametrize(
    "level", ["(SELECT {})", "transform(array(1), x -> {})[0]", "int({} BETWEEN 0 AND 1)"]
)
def test_nesting_that_would_take_too_long_to_plan_is_refused(project, level):
    def nested(depth):
        return f"SELECT {reduce(lambda inner, _: level.format(inner), range(depth), '1')} AS n"

    assert project.sql(nested(8)) == [{"n": 1}]
    assert "LIMIT_EXCEEDED" in project.weir("sql", nested(60), status=1).stderr


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 'a' COLLATE UTF8_LCASE",
        "SELECT count(*) FROM VALUES ('a'), ('A') AS t(s) GROUP BY s COLLATE UTF8_LCASE",
        "SELECT upper('a' COLLATE UTF8_LCASE) = 'a'",
        "SELECT 'a' COLLATE de = 'a'",
    ],
)
def test_a_collation_that_would_be_lost_is_refused(project, query):
    assert "UNSUPPORTED" in project.weir("sql", query, status=1).stderr
