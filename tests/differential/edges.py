"""Runs each signature on edge values, in Spark and in weir.

Cases share a query where they can. A query that fails is taken apart, so each case has its own verdict.
"""

import math
import re
import subprocess
from collections import defaultdict

import spark_sql
from verdicts import Verdict

FLOAT = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


def by_expression(cases):
    groups = defaultdict(list)
    for case in cases:
        groups[case.expression].append(case)
    return list(groups.values())


def by_case(rows):
    results = defaultdict(list)
    for case, *result in rows:
        results[int(case)].append([None if value is None else str(value) for value in result])
    return defaultdict(list, {case: sorted(found, key=repr) for case, found in results.items()})


def ask_spark(oracle, signature, cases, conf):
    """For each case, its rows or the name of its error."""
    answers, groups = {}, by_expression(cases)
    while groups:
        failed = []
        found = oracle.ask([signature.query(group) for group in groups], conf)
        for group, answer in zip(groups, found, strict=True):
            if "rows" in answer:
                rows = by_case(answer["rows"])
                answers |= {case: rows[case.id] for case in group}
            elif len(group) == 1:
                answers[group[0]] = answer["error"]
            else:
                failed += [[case] for case in group]
        groups = failed
    return answers


def close(a, b):
    """Whether two texts are equal but for the last digits of their floating-point numbers."""
    ours, theirs = FLOAT.split(repr(a)), FLOAT.split(repr(b))
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(x), float(y), rel_tol=1e-12, abs_tol=1e-13)
        for x, y in zip(ours[1::2], theirs[1::2], strict=True)
    )


def judge(weir, signature, cases, answers, conf):
    def verdict(kind, case, why=""):
        return Verdict(kind, signature.text, signature.select([case], "{r}"), why)

    sql = " UNION ALL ".join(signature.query(group) for group in by_expression(cases))
    try:
        rows = by_case(spark_sql.query(weir, sql, conf))
    except (spark_sql.Refused, subprocess.SubprocessError, ValueError) as error:
        if len(cases) > 1:
            return [v for case in cases for v in judge(weir, signature, [case], answers, conf)]
        if not isinstance(error, spark_sql.Refused):
            return [verdict("wrong", cases[0], str(error))]
        both_fail = isinstance(answers[cases[0]], str)
        return [verdict("right" if both_fail else "refused", cases[0], str(error))]
    verdicts = []
    for case in cases:
        ours, theirs = rows[case.id], answers[case]
        same = ours == theirs or ("approx" in signature.flags and close(ours, theirs))
        verdicts.append(verdict("right" if same else "wrong", case, f"{ours}, not {theirs}"))
    return verdicts


def judge_name(weir, signature, answer):
    """Compares the name that the column gets when it has no alias."""
    try:
        name = spark_sql.query(weir, f"DESCRIBE QUERY {answer['sql']}", answer["conf"])[0][0]
    except spark_sql.Refused as refusal:
        return Verdict("refused", signature.text, answer["sql"], str(refusal))
    kind = "right" if [name] == answer["columns"] else "wrong"
    return Verdict(kind, signature.text, answer["sql"], f"named {name}, not {answer['columns']}")


def jobs(weir, oracle, signature, cases, conf):
    """Asks Spark now, and gives functions that each ask weir and return verdicts."""
    answers = ask_spark(oracle, signature, cases, conf)
    good = [case for case in cases if not isinstance(answers[case], str)]
    for group in ([good] if good else []) + [[case] for case in cases if case not in good]:
        yield lambda group=group: judge(weir, signature, group, answers, conf)
    if not good and not conf:
        why = f"Spark rejects every case, so this tests nothing: {answers[cases[0]]}"
        yield lambda: [Verdict("wrong", signature.text, signature.select(cases[:1], "{r}"), why)]
    elif not conf and "gen" not in signature.flags:
        [answer] = oracle.ask([signature.select(good[:1], "{r}")], conf)
        yield lambda: [judge_name(weir, signature, answer)]
