"""Stateful flows give what Spark's Structured Streaming gives, after each of the same batches.

By default a few queries run on one seed. WEIR_SEEDS=n runs all of them on n seeds.
"""

import json
import os
import random
from datetime import UTC, datetime, timedelta

import pytest
from pyspark.sql import functions

SEEDS = os.environ.get("WEIR_SEEDS")
SCHEMA = "id INT, side STRING, k INT, v INT, price DECIMAL(9,2), ts TIMESTAMP"
START = datetime(2026, 3, 5, 10, tzinfo=UTC)
BATCHES = 6 if SEEDS else 4

EVENTS = "{events} WATERMARK ts DELAY OF INTERVAL 5 MINUTES"
A = "(SELECT * FROM {events} WHERE side = 'a') WATERMARK ts DELAY OF INTERVAL 5 MINUTES a"
B = "(SELECT * FROM {events} WHERE side = 'b') WATERMARK ts DELAY OF INTERVAL 2 MINUTES b"
NEAR = "a.k = b.k AND b.ts >= a.ts - INTERVAL 3 MINUTES AND b.ts < a.ts + INTERVAL 6 MINUTES"
BOUNDS = "unix_micros({0}.start) AS since, unix_micros({0}.end) AS upto"
WINDOW = BOUNDS.format("window")
SESSION = BOUNDS.format("session_window")
MERGED = """count(*) AS n, count(v) AS c, sum(v) AS s, sum(price) AS total, avg(price) AS mean,
    round(avg(v), 6) AS average, min(v) AS least, max(price) AS most, max_by(v, id) AS newest,
    count_if(v > 5) AS big, sum(v) FILTER (WHERE side = 'a') AS of_a, bool_or(v = 0) AS has_zero,
    round(stddev(v), 6) AS deviation, round(var_pop(v), 6) AS variance, bit_xor(v) AS bits"""
VALUES = "sort_array(collect_set(v)) AS seen, approx_count_distinct(v) AS about"


def pairs(kind, condition=NEAR):
    return f"SELECT a.id AS a, b.id AS b FROM {A} {kind} JOIN {B} ON {condition}"


APPEND = {
    "sliding": f"""SELECT {WINDOW}, k, {MERGED} FROM {EVENTS}
        GROUP BY window(ts, '10 minutes', '4 minutes', '1 minute'), k""",
    "sessions": f"""SELECT {SESSION}, k, count(*) AS n, {VALUES} FROM {EVENTS}
        GROUP BY k, session_window(ts, '3 minutes')""",
    # Here Spark matches NULL keys even with =, and after `a.v > 1` it never lets a row of a expire.
    "full_join": pairs("FULL", NEAR.replace(" = ", " <=> ") + " AND a.v <> 1 AND b.v <> a.v"),
    "join_then_windows": f"""SELECT {WINDOW}, count(*) AS n, count(b.id) AS matched
        FROM {A} LEFT JOIN {B} ON {NEAR} GROUP BY window(a.ts, '5 minutes')""",
    "distinct": f"SELECT k, unix_micros(ts) AS t FROM (SELECT DISTINCT k, ts FROM {EVENTS})",
    "tumbling": f"""SELECT {WINDOW}, sum(v) AS s, sort_array(collect_list(id)) AS ids, median(v) AS m
        FROM {EVENTS} GROUP BY window(ts, '5 minutes')""",
    "filtered": f"""SELECT {WINDOW}, k, count(*) AS n FROM {EVENTS} WHERE v > 5
        GROUP BY window(ts, '2 minutes'), k HAVING k < 2""",
    "by_time": f"SELECT unix_micros(ts) AS t, count(*) AS n FROM {EVENTS} GROUP BY ts",
    "computed_time": f"""SELECT {WINDOW}, count(*) AS n
        FROM {{events}} WATERMARK ts + INTERVAL 90 SECONDS AS later DELAY OF INTERVAL 0 SECONDS
        GROUP BY window(later, '3 minutes')""",
    "dynamic_sessions": f"""SELECT {SESSION}, k, sort_array(collect_list(id)) AS ids FROM {EVENTS}
        GROUP BY k, session_window(ts, CASE WHEN v > 7 THEN '8 minutes' WHEN v > 0 THEN '1 minute' END)""",
    "windows_of_windows": f"""SELECT unix_micros(w.start) AS since, n FROM (
        SELECT window(window, '10 minutes') AS w, sum(n) AS n FROM (
          SELECT window, count(*) AS n FROM {EVENTS} GROUP BY window(ts, '2 minutes'), k)
        GROUP BY window(window, '10 minutes'))""",
    "windows_of_window_time": f"""SELECT {WINDOW}, max(n) AS n FROM (
        SELECT window_time(w) AS t, n FROM (SELECT window(ts, '2 minutes') AS w, count(*) AS n
          FROM {EVENTS} GROUP BY window(ts, '2 minutes'))) GROUP BY window(t, '6 minutes')""",
    "union": f"""SELECT {WINDOW}, count(*) AS n
        FROM (SELECT ts FROM {A} UNION ALL SELECT ts FROM {B}) GROUP BY window(ts, '2 minutes')""",
    "inner_join": pairs("INNER"),
    "left_join": pairs("LEFT", "a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 4 MINUTES"),
    "right_join": pairs("RIGHT", f"{NEAR} AND a.v > 2 AND b.v < 8"),
    "semi_join": f"SELECT a.id FROM {A} LEFT SEMI JOIN {B} ON {NEAR}",
    "join_in_where": f"SELECT a.id AS a, b.id AS b FROM {A}, {B} WHERE {NEAR} AND a.v < 7",
    "join_on_time": pairs("LEFT", "a.ts = b.ts"),
    "join_without_bounds": pairs("INNER", "a.k = b.k AND a.v = b.v"),
    "join_without_watermarks": """SELECT a.id AS a, b.id AS b FROM {events} a JOIN {events} b
        ON a.k = b.k AND a.v = b.v AND a.id < b.id""",
    "join_of_windows": f"""SELECT unix_micros(x.w.start) AS since, x.n, y.n AS m
        FROM (SELECT window(ts, '2 minutes') AS w, count(*) AS n FROM {A} GROUP BY 1) x
        LEFT JOIN (SELECT window(ts, '2 minutes') AS w, count(*) AS n FROM {B} GROUP BY 1) y
        ON x.w = y.w""",
    "two_joins": f"""SELECT x.a, x.b, c.id AS c
        FROM (SELECT a.id AS a, b.id AS b, a.k, a.ts FROM {A} LEFT JOIN {B} ON {NEAR}) x
        LEFT JOIN {EVENTS} c ON c.k = x.k AND c.ts > x.ts AND c.ts <= x.ts + INTERVAL 1 MINUTE""",
}
COMPLETE = {
    "totals": f"SELECT k, {MERGED}, {VALUES} FROM {{events}} GROUP BY k",
    "one_total": f"SELECT count(*) AS n, percentile(v, 0.25) AS p FROM {EVENTS}",
    "all_sessions": f"""SELECT {SESSION}, k, sum(v) AS s FROM {{events}}
        GROUP BY k, session_window(ts, '2 minutes')""",
    "leaders": "SELECT k, sum(id) AS s FROM {events} GROUP BY k ORDER BY s DESC, k LIMIT 2",
    "cube": "SELECT k, side, count(*) AS n FROM {events} GROUP BY CUBE (k, side)",
}
# What only Python can say. Of rows with one key either engine may keep any, so keys alone are shown.
MARKED = "events.withWatermark('ts', '5 minutes')"
FRAMES = {
    "drop_duplicates": "events.dropDuplicates(['k', 'v']).select('k', 'v')",
    "drop_duplicates_by_time": f"""{MARKED}.dropDuplicates(['k', 'ts'])
        .select('k', F.unix_micros('ts').alias('t'))""",
    "drop_duplicates_within": f"""{MARKED}.where('id % 100 % 6 = 0 AND ts IS NOT NULL')
        .withColumn('place', F.col('id') % 100).dropDuplicatesWithinWatermark(['place']).select('id')""",
    "frame_windows": f"""{MARKED}.groupBy(F.window('ts', '4 minutes'), 'k').agg(F.sum('v').alias('s'))
        .select(F.unix_micros('window.start').alias('since'), 'k', 's')""",
}
PYTHON = """import dlt
from pyspark.sql import functions as F
@dlt.table
def t():
    events = spark.readStream.schema({schema!r}).options(**{options!r}).json('landing')
    return ({frame})
"""
QUERIES = APPEND | COMPLETE | FRAMES
USUAL = ["sliding", "sessions", "full_join", "join_then_windows", "distinct", "totals"]
USUAL += ["drop_duplicates_within"]


def draw_batches(seed):
    """Times are mostly whole minutes, so that many fall on a bound. Some are far behind."""
    rng = random.Random(seed)
    batches = []
    for number in range(BATCHES):
        sides = rng.choice(["ab", "ab", "ab", "a", "b"]) if number else "ab"
        rows = []
        for _ in range(rng.randrange(15, 30)):
            minutes = number * 7 + rng.choice([rng.randrange(8), rng.randrange(-14, 8)])
            micros = rng.choice([0, 0, 0, 0, 1, -1, 1000, -1000, 30_000_000])
            time = START + timedelta(minutes=minutes, microseconds=micros)
            rows.append(
                {
                    "id": number * 100 + len(rows),
                    "side": rng.choice(sides),
                    "k": rng.choice([0, 0, 1, 1, 2, 2, None]),
                    "v": rng.choice([*range(10), None]),
                    "price": rng.randrange(10_000) / 100,
                    "ts": time.isoformat() if rng.random() > 0.05 else None,
                }
            )
        batches.append("".join(json.dumps(row) + "\n" for row in rows))
    return batches


def land(folder, number, text):
    """All at once, and with a time that gives the file's place in the order."""
    folder.mkdir(exist_ok=True)
    hidden = folder.parent / "arriving"
    hidden.write_text(text)
    os.utime(hidden, (START.timestamp() + number,) * 2)
    hidden.rename(folder / f"{number}.json")


def in_order(rows):
    return sorted(rows, key=repr)


def start_in_spark(spark, name, folder, *, file_by_file):
    reader = spark.readStream.schema(SCHEMA)
    if file_by_file:
        reader.option("maxFilesPerTrigger", 1)
    events = reader.json(str(folder / "landing"))
    events.createOrReplaceTempView("events")
    if name in FRAMES:
        rows = eval(f"({FRAMES[name]})", {"events": events, "F": functions})
    else:
        rows = spark.sql(QUERIES[name].format(events="events"))
    writer = rows.writeStream.format("memory")
    writer.queryName(name).outputMode("complete" if name in COMPLETE else "append")
    writer.option("checkpointLocation", str(folder / "checkpoint"))
    return (writer.trigger(availableNow=True) if file_by_file else writer).start()


def play_in_spark(spark, name, folder, batches, *, file_by_file):
    """The table after each batch; or, if all files are there at the start, only at the end."""
    (folder / "landing").mkdir(parents=True)
    for number, text in enumerate(batches if file_by_file else []):
        land(folder / "landing", number, text)
    query = start_in_spark(spark, name, folder, file_by_file=file_by_file)
    results = []
    try:
        for number, text in enumerate([None] if file_by_file else batches):
            if file_by_file:
                query.awaitTermination()
            else:
                land(folder / "landing", number, text)
                query.processAllAvailable()
            results.append(in_order(row.asDict() for row in spark.table(name).collect()))
    finally:
        query.stop()
    return results


def source_file(name, *, file_by_file):
    if name in FRAMES:
        options = {"maxFilesPerTrigger": 1} if file_by_file else {}
        text = PYTHON.format(schema=SCHEMA, options=options, frame=FRAMES[name])
        return {"transformations/t.py": text}
    limit = ", maxFilesPerTrigger => 1" if file_by_file else ""
    events = f"STREAM read_files('landing', format => 'json', schema => '{SCHEMA}'{limit})"
    query = QUERIES[name].format(events=events)
    return {"transformations/t.sql": f"CREATE STREAMING TABLE t AS {query}"}


def play_in_weir(project, name, batches, *, file_by_file):
    project.write(source_file(name, file_by_file=file_by_file))
    results = []
    for number, text in enumerate(batches):
        land(project.path / "landing", number, text)
        if not file_by_file or number == len(batches) - 1:
            project.weir("run")
            results.append(in_order(project.read_with_deltalake("t")))
    return results


def cases():
    if not SEEDS:
        return [(name, 0, False) for name in USUAL] + [("windows_of_windows", 0, True)]
    ways = [False, True]
    return [(name, seed, way) for name in QUERIES for seed in range(int(SEEDS)) for way in ways]


@pytest.mark.parametrize(("name", "seed", "file_by_file"), cases())
def test_each_batch_gives_what_spark_gives(spark, project, tmp_path, name, seed, file_by_file):
    batches = draw_batches(seed)
    expected = play_in_spark(spark, name, tmp_path / "spark", batches, file_by_file=file_by_file)
    assert expected[-1], "the batches give the query no rows"
    found = play_in_weir(project, name, batches, file_by_file=file_by_file)
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        assert ours == theirs, f"after batch {number}"
