"""The `:` operator on text. Apache Spark lacks it, so the answers follow Databricks' manual."""

import json

from harness import Project

DOCUMENT = """{"owner": "amy", "Zip Code": 94025, "price": 19.950, "none": null, "word": "null",
  "books": [{"title": "A"}, {"title": "B", "isbn": "0-5"}],
  "baskets": [[1, 2, {"b": "y"}], [3, 4]]}"""

ANSWERS = {
    "owner": "amy",
    "OWNER": "amy",
    "['owner']": "amy",
    "['OWNER']": None,
    "`zip code`": "94025",
    "price": "19.950",
    "none": None,
    "word": "null",
    "missing.deeper": None,
    "owner[0]": None,
    "owner[*]": None,
    "books[1]": '{"title":"B","isbn":"0-5"}',
    "books[2]": None,
    "books[*].isbn": '[null,"0-5"]',
    "baskets[0][2].b": "y",
    "baskets[*][0]": "[1,3]",
    "baskets[1][*]": "[3,4]",
    "baskets[*][*]": '[1,2,{"b":"y"},3,4]',
    "price::decimal(4,1)": 20.0,
}


def test_paths(project: Project):
    columns = ", ".join(f"doc:{path} AS c{n}" for n, path in enumerate(ANSWERS))
    [row] = project.sql(f"SELECT {columns} FROM VALUES ('{DOCUMENT}') t(doc)")
    assert dict(zip(ANSWERS, row.values(), strict=True)) == ANSWERS


def test_text_that_is_not_json_gives_null(project: Project):
    rows = project.sql("""SELECT doc:a FROM VALUES ('{"a": 1'), (''), (NULL) t(doc)""")
    assert rows == [{"a": None}] * 3


def test_a_name_that_matches_two_fields_is_refused(project: Project):
    query = """SELECT doc:id FROM VALUES ('{"ID": 1, "Id": 2}') t(doc)"""
    assert "['ID']" in project.weir("sql", query, status=1).stderr


def test_deep_documents_are_read_and_endless_ones_give_null(project: Project):
    def nested(depth: int) -> str:
        return f"""('{{"a": 1, "b": ' || repeat('[', {depth}) || repeat(']', {depth}) || '}}')"""

    rows = project.sql(f"SELECT {nested(900)}:a AS deep, {nested(100_000)}:a AS endless")
    assert rows == [{"deep": "1", "endless": None}]


def test_half_a_surrogate_pair_spoils_only_its_own_character(project: Project):
    text = json.dumps({"a": "x\ud83d", "b": 1})
    [row] = project.sql(f"SELECT doc:a, doc:b FROM (SELECT r'{text}' AS doc)")
    assert row == {"a": "x\ufffd", "b": "1"}


def test_an_unknown_option_is_refused_by_name(project: Project):
    query = "SELECT from_json('{}', 'a INT', map('dateFormt', 'yyyy'))"
    assert "dateFormat" in project.weir("sql", query, status=1).stderr
