"""Many change events in little memory. `make test-memory` runs it at full size."""

import os

EVENTS = int(os.environ.get("WEIR_CDC_EVENTS", "1000000"))
MEGABYTES = int(os.environ.get("WEIR_CDC_MEGABYTES", "512"))

# Each key has two events, and every tenth key ends in a delete.
PIPELINE = """
CREATE STREAMING TABLE feed;
CREATE FLOW made_up AS INSERT ONCE INTO feed BY NAME
SELECT id * 7919 % (${events} DIV 2) AS key, id AS seq, concat('Customer ', id * 31 % 1000003) AS name,
       concat('user', id * 104729 % 100000007, '@example.com') AS email
FROM range(${events});

CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM(feed) KEYS (key)
APPLY AS DELETE WHEN key % 10 = 0 AND seq >= ${events} DIV 2 SEQUENCE BY seq;
CREATE STREAMING TABLE history FLOW AUTO CDC FROM STREAM(feed) KEYS (key)
APPLY AS DELETE WHEN key % 10 = 0 AND seq >= ${events} DIV 2 SEQUENCE BY seq STORED AS SCD TYPE 2;
"""


def test_both_types_finish_within_the_memory_limit(project):
    project.write({"transformations/t.sql": PIPELINE})
    with (project.path / "weir.yml").open("a") as file:
        file.write(f"memory_limit: {MEGABYTES}MB\nthreads: 2\n")
    with project.start("run", "--conf", f"events={EVENTS}") as process:
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, process.stderr.read()
    print(f"{EVENTS:,} events: {usage.ru_maxrss // 1024} MB resident at most")
    assert usage.ru_maxrss <= MEGABYTES * 1024

    keys = EVENTS // 2
    assert project.sql(f"SELECT count(*) AS n, min(seq) >= {keys} AS late FROM latest") == [
        {"n": keys * 9 // 10, "late": True}
    ]
    assert project.sql("SELECT count(*) AS n, sum(__END_AT - __START_AT) AS span FROM history") == [
        {"n": keys * 19 // 10, "span": keys * keys}
    ]
