"""The programs in tests/dataframes/ give the answers that were recorded from a real PySpark."""

from dataframes import RECORDED, judge, read_answers
from dataframes_cases import read_corpus
from harness import WEIR


def test_every_case_has_a_recorded_answer():
    keys = {case.key for case in read_corpus()}
    assert len(keys) > 400
    assert keys == set(read_answers(RECORDED)), "run tests/differential/dataframes.py --record"


def test_names_types_and_rows_are_those_of_spark():
    verdicts = judge(WEIR, list(read_corpus()), read_answers(RECORDED))
    failures = [v for v in verdicts if v.kind not in ("right", "known")]
    assert not failures, "\n".join(f"{v.kind} {v.subject} => {v.why}" for v in failures)
