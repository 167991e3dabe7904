"""What the functions on text refuse, and what they must never do."""

import pytest


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("reflect('java.util.UUID', 'randomUUID')", "no JVM"),
        ("hll_sketch_agg(1)", "count(DISTINCT"),
        ("ai_query('model', 'prompt')", "call the service"),
        ("st_srid(1)", "coordinates"),
    ],
)
def test_a_function_that_is_left_out_is_refused_by_name(project, call, remedy):
    report = project.weir("sql", f"SELECT {call}", status=1).stderr
    assert f"error[UNSUPPORTED]: the function '{call.split('(')[0]}'" in report
    assert remedy in report


def test_xml_reads_no_file_that_it_names(project):
    project.write({"other.txt": "outside"})
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{project.path}/other.txt">]><a><b>[&e;]</b></a>'
    query = f"SELECT xpath_string('{xml}', 'a/b') AS x, from_xml('{xml}', 'b STRING').b AS y"
    assert project.sql(query) == [{"x": "[]", "y": None}]


def test_nesting_past_the_limits_is_an_error(project):
    def nested(start, end, depth):
        return f"concat(repeat('{start}', {depth}), repeat('{end}', {depth}))"

    within = f"""SELECT length(to_json(parse_json({nested("[", "]", 1000)}))) AS json,
        xpath_int({nested("<a>", "</a>", 250)}, 'count(//a)') AS xml"""
    assert project.sql(within) == [{"json": 2000, "xml": 250}]
    for call in (
        f"parse_json({nested('[', ']', 100_000)})",
        f"xpath({nested('<a>', '</a>', 100_000)}, 'a')",
    ):
        assert "INVALID_VALUE" in project.weir("sql", f"SELECT {call}", status=1).stderr


def test_encryption_draws_a_vector_for_each_row(project):
    query = "SELECT count(DISTINCT aes_encrypt('a', '0000111122223333')) AS n FROM range(50)"
    assert project.sql(query) == [{"n": 50}]
