"""The examples in Spark's description of each of its functions, read from the installed package.

They are judged by what Spark answers, not by the output that the description shows.
"""

import re

import spark_sql
from verdicts import Verdict

STATEMENT = re.compile(r"^\s*> (.*?);\s*$", re.MULTILINE | re.DOTALL)
SETTING = re.compile(r"SET (\S+?)\s*=\s*(\S+)", re.IGNORECASE)
# Of these, only the names and types can be compared.
VOLATILE = re.compile(
    r"\b(rand|randn|random|randstr|uniform|uuid|shuffle|now|curdate|localtimestamp|version|user"
    r"|session_user|current_(date|time|timestamp|user|catalog)|aes_encrypt)\b"
    r"|unix_timestamp\(\)",
    re.IGNORECASE,
)


def read_examples(oracle, wanted):
    """(function, query, settings) for each example."""
    [listing] = oracle.ask(["SHOW SYSTEM FUNCTIONS"], {})
    names = [name for [name] in listing["rows"] if wanted(name)]
    descriptions = oracle.ask([f"DESCRIBE FUNCTION EXTENDED `{name}`" for name in names], {})
    for name, description in zip(names, descriptions, strict=True):
        conf = {}
        for sql in STATEMENT.findall("\n".join(text for [text] in description.get("rows", []))):
            if setting := SETTING.fullmatch(sql):
                conf = conf | {setting[1]: setting[2]}
            elif re.match(r"SELECT|WITH", sql, re.IGNORECASE):
                yield name, sql, conf


def judge(weir, name, case):
    kind, why = spark_sql.judge(weir, case)
    if why.startswith("rows ") and VOLATILE.search(case["sql"]):
        kind = "right"
    return [Verdict(kind, name, case["sql"], why)]


def jobs(weir, oracle, wanted):
    """Asks Spark now, and gives functions that each ask weir and return verdicts."""
    examples = list(read_examples(oracle, wanted))
    oracle.ask([sql for _, sql, conf in examples if not conf], {})
    for name, sql, conf in examples:
        [case] = oracle.ask([sql], conf)
        yield lambda name=name, case=case: judge(weir, name, case)
