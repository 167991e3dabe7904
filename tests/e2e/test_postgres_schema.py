"""What ALTER TABLE does to a copy. The log never says that one happened."""

import pytest

from postgres_copy import APPEND_ONLY, SCD2, Copy

TABLE = """(id int PRIMARY KEY, a varchar(5), n numeric(5,0), m mood, b text)"""
WRITE = "INSERT INTO {t} (id) SELECT max(id) + 1 FROM {t}; UPDATE {t} SET id = id WHERE id = 1"

# Each is run on a table of its own, with writes before, between and after its statements.
NEED_NO_SNAPSHOT = {
    "added": ["ALTER TABLE {t} ADD c text", "UPDATE {t} SET c = 'c' WHERE id = 2"],
    "late_default": ["ALTER TABLE {t} ADD c text", "ALTER TABLE {t} ALTER c SET DEFAULT 'd'"],
    "dropped": ["ALTER TABLE {t} DROP a"],
    "renamed": ["ALTER TABLE {t} RENAME b TO x", "ALTER TABLE {t} RENAME x TO y"],
    "swapped": [
        "ALTER TABLE {t} RENAME a TO x; ALTER TABLE {t} RENAME b TO a",
        "ALTER TABLE {t} RENAME x TO b",
    ],
    "replaced": ["ALTER TABLE {t} DROP b, ADD c text", "UPDATE {t} SET c = 'c' WHERE id = 2"],
    "fleeting": [
        "ALTER TABLE {t} ADD x text",
        "UPDATE {t} SET x = 'x'",
        "ALTER TABLE {t} DROP x",
    ],
    "widened": [
        "ALTER TABLE {t} ALTER a TYPE text, ALTER n TYPE numeric(9,0)",
        "UPDATE {t} SET n = 123456789",
    ],
    "tidied": ["VACUUM FULL {t}", "CREATE INDEX ON {t} (a)"],
    "constrained": ["ALTER TABLE {t} ALTER b SET DEFAULT 'x', ALTER a SET STATISTICS 5"],
    "new_label": ["ALTER TYPE {t}_mood ADD VALUE 'new'", "UPDATE {t} SET m = 'new' WHERE id = 2"],
}
NEED_A_BACKFILL = {
    "constant": ["ALTER TABLE {t} ADD c int DEFAULT 7", "ALTER TABLE {t} ALTER c DROP DEFAULT"],
    "volatile": ["ALTER TABLE {t} ADD c serial"],
    "vacuumed": ["ALTER TABLE {t} ADD c int DEFAULT 7", "VACUUM FULL {t}"],
    "same_type": ["ALTER TABLE {t} ALTER b TYPE text USING upper(b)"],
    "hidden_using": ["ALTER TABLE {t} ALTER n TYPE numeric(9,0) USING n * 100"],
    "wider_key": ["ALTER TABLE {t} ALTER id TYPE bigint USING CASE id WHEN 2 THEN -2 ELSE id END"],
    "readded": ["ALTER TABLE {t} DROP b, ADD b text"],
    "unseen": ["ALTER TABLE {t} ADD x text DEFAULT 'x'", "ALTER TABLE {t} DROP x, ADD x text"],
    "name_passed_on": [
        "ALTER TABLE {t} DROP b, ADD b text",
        "UPDATE {t} SET b = 'new'",
        "ALTER TABLE {t} RENAME b TO c",
    ],
    "name_taken_over": ["ALTER TABLE {t} RENAME b TO c", "ALTER TABLE {t} DROP c, ADD c text"],
    "label": ["ALTER TYPE {t}_mood RENAME VALUE 'glad' TO 'happy'"],
    "fleeting_label": [
        "ALTER TYPE {t}_mood ADD VALUE 'x'",
        "UPDATE {t} SET m = 'x' WHERE id = 2",
        "ALTER TYPE {t}_mood RENAME VALUE 'x' TO 'y'",
    ],
    "identity": [
        "CREATE UNIQUE INDEX {t}_i ON {t} (n); DELETE FROM {t} WHERE id > 2; ALTER TABLE {t} ALTER n SET NOT NULL, ALTER n SET DEFAULT 9; ALTER TABLE {t} REPLICA IDENTITY USING INDEX {t}_i; DELETE FROM {t} WHERE id = 2; ALTER TABLE {t} REPLICA IDENTITY DEFAULT"
    ],
}


@pytest.mark.parametrize("cases", [NEED_NO_SNAPSHOT, NEED_A_BACKFILL], ids=["log", "backfill"])
def test_an_altered_table_ends_equal_to_its_source(pg: Copy, cases: dict[str, list[str]]) -> None:
    pg.sql(
        "".join(
            f"""CREATE TYPE {t}_mood AS ENUM ('glad');
                CREATE TABLE {t} {TABLE.replace("mood", f"{t}_mood")};
                INSERT INTO {t} VALUES (1, 'a1', 1, 'glad', 'b1'), (2, 'a2', 2, 'glad', 'b2');"""
            for t in cases
        )
    )
    pg.take(**dict.fromkeys(cases, SCD2))
    pg.run()
    for t, steps in cases.items():
        pg.sql("".join(f"{step}; {WRITE};" for step in ["", *steps]).format(t=t))
    copies = pg.run().copies
    copied = [t for t in cases if any(f"public.{t} " in copy for copy in copies)]
    assert copied == (list(cases) if cases is NEED_A_BACKFILL else [])
    for t in cases:
        pg.assert_equal(t)
    assert pg.run().copies == []


def test_a_rename_keeps_the_history_and_a_dropped_column_its_last_values(pg: Copy) -> None:
    pg.sql(
        "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a1', 'b1')"
    )
    pg.take(t=SCD2)
    pg.run()
    pg.sql("""UPDATE t SET a = 'a2', b = 'b2'; ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO c;
              UPDATE t SET c = 'b3'""")
    pg.run()
    assert pg.history("t", "id, a, c") == [
        (1, "a1", "b1", False),
        (1, "a2", "b2", False),
        (1, None, "b3", True),
    ]


def test_a_change_deep_in_a_columns_type_is_backfilled(pg: Copy) -> None:
    pg.sql("""CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE pair AS (n int, m mood);
              CREATE DOMAIN pairs AS pair[]; CREATE TABLE t (id int PRIMARY KEY, v pairs);
              INSERT INTO t VALUES (1, ARRAY[ROW(1, 'glad')::pair])""")
    pg.take("t")
    pg.run()
    for change in ("mood RENAME VALUE 'glad' TO 'happy'", "pair ADD ATTRIBUTE more int"):
        pg.sql(f"ALTER TYPE {change}")
        pg.run()
        pg.assert_equal("t", "(SELECT id, v::text FROM t) q")


def test_a_generated_column_is_left_out_until_it_is_a_plain_one(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED, v text);
              INSERT INTO t (id, v) VALUES (1, 'a')""")
    pg.take(t=SCD2)
    assert "generated" in pg.run().text
    pg.sql("INSERT INTO t (id, v) VALUES (2, 'b')")
    pg.run()
    assert "twice" not in pg.project.table("t")[0]
    pg.assert_equal("t", "(SELECT id, v FROM t) q")
    pg.sql("""UPDATE t SET v = 'c' WHERE id = 2; ALTER TABLE t ALTER twice DROP EXPRESSION;
              INSERT INTO t VALUES (3, 7, 'd')""")
    pg.run()
    pg.assert_equal("t")


def test_a_generated_column_in_the_identity_does_not_break_the_application(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
              ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)""")
    pg.take("t")
    is_refused = pg.server.version() >= 18
    assert ("updates would fail" in pg.run(status=int(is_refused)).text) == is_refused
    pg.sql("UPDATE t SET id = 2; ALTER TABLE t REPLICA IDENTITY DEFAULT")
    pg.run()
    assert pg.project.table("t") == [{"id": 2}]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY)", "dropped and created again"),
        ("ALTER PUBLICATION {p} DROP TABLE t", "no longer in the publication"),
        (
            "ALTER PUBLICATION {p} DROP TABLE t; DELETE FROM t; ALTER PUBLICATION {p} ADD TABLE t",
            "has been out of the publication",
        ),
    ],
)
def test_a_break_in_the_changes_stops_that_table_alone(pg: Copy, change: str, reason: str) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
              CREATE TABLE other (id int PRIMARY KEY)""")
    pg.take("t", "other")
    pg.run()
    pg.sql(change.format(p=pg.slot()) + "; INSERT INTO t VALUES (2); INSERT INTO other VALUES (1)")
    assert reason in pg.run(status=1).text
    assert pg.rows("t", "id") == [(1,)]
    pg.assert_equal("other")
    pg.run("--full-refresh", "t")
    pg.sql("INSERT INTO t VALUES (3)")
    pg.run()
    pg.assert_equal("t")


def test_changes_to_the_publication_lose_nothing(pg: Copy) -> None:
    pg.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    pg.take("t")
    pg.run()
    name = pg.slot()
    pg.sql(f"ALTER PUBLICATION {name} SET (publish = 'insert'); DELETE FROM t WHERE id = 1")
    assert "leaves out some kinds of change" in pg.run(status=1).text
    pg.sql(f"ALTER PUBLICATION {name} SET (publish = 'insert, update, delete, truncate')")
    pg.run()
    pg.assert_equal("t")
    pg.sql(f"DROP PUBLICATION {name}_inserts; DELETE FROM t WHERE id = 2")
    assert "a publication was dropped" in pg.run(status=1).text
    pg.run("--full-refresh-all")
    pg.sql("INSERT INTO t VALUES (4)")
    pg.run()
    pg.assert_equal("t")


PARTITIONED = """
    CREATE TABLE t (id int PRIMARY KEY, v text DEFAULT 'v') PARTITION BY RANGE (id);
    CREATE TABLE low (v text, id int NOT NULL);
    ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20) PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO t SELECT i, i FROM generate_series(5, 15) i"""
FILLED = """BEGIN; CREATE TABLE filled (LIKE t); INSERT INTO filled VALUES (25);
            ALTER TABLE t ATTACH PARTITION filled FOR VALUES FROM (20) TO (30); COMMIT"""


def test_a_partitioned_table_is_one_table(pg: Copy) -> None:
    pg.sql(PARTITIONED)
    pg.definition |= {
        "objects": [{"schema": {"source_schema": "public"}}],
        "snapshot": {"chunk_rows": 4},
    }
    pg.save()
    pg.run()
    assert [path.name for path in pg.project.table_path("t").parent.iterdir()] == ["t"]
    pg.sql("""UPDATE t SET id = 19 WHERE id = 5; UPDATE low SET v = 'x'; DELETE FROM t WHERE id = 12;
              CREATE TABLE born PARTITION OF t FOR VALUES FROM (20) TO (30); INSERT INTO t VALUES (20);
              CREATE TABLE empty (LIKE t); ALTER TABLE t ATTACH PARTITION empty FOR VALUES FROM (30) TO (40)""")
    assert pg.run().copies == []
    pg.assert_equal("t")
    for silent in (
        "TRUNCATE low",
        "ALTER TABLE t ADD c int DEFAULT 7",
        "CREATE TABLE brief PARTITION OF t DEFAULT; INSERT INTO t VALUES (99); DROP TABLE brief",
    ):
        pg.sql(f"INSERT INTO t SELECT max(id) + 1 FROM t; {silent}")
        pg.run()
        pg.assert_equal("t")


def test_partitions_that_come_or_go_with_their_rows_need_a_snapshot(pg: Copy) -> None:
    pg.sql(PARTITIONED)
    pg.take("t")
    pg.run()
    for attachment in (
        FILLED,
        """CREATE TABLE empty (LIKE t); ALTER TABLE t ATTACH PARTITION empty FOR VALUES FROM (30) TO (40);
           INSERT INTO t VALUES (35)""",
    ):
        pg.sql(attachment)
        pg.run()
        pg.assert_equal("t")
    for change, reason in {
        """ALTER TABLE t DETACH PARTITION low; DELETE FROM low WHERE id = 5;
           ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)""": "detached",
        "DROP TABLE high": "detached or dropped",
    }.items():
        pg.sql(change)
        assert reason in pg.run(status=1).text
        pg.run("--full-refresh", "t")
        pg.assert_equal("t")


def test_an_append_only_copy_outlives_the_partitions_of_its_source(pg: Copy) -> None:
    pg.sql(PARTITIONED)
    pg.take(t=APPEND_ONLY)
    pg.run()
    pg.sql("DROP TABLE low; INSERT INTO t VALUES (16)")
    assert pg.run().copies == []
    assert pg.rows("t", "id") == [(i,) for i in range(5, 17)]
    pg.sql(FILLED)
    assert "attached" in pg.run(status=1).text


def test_a_partition_is_refused_beside_its_root(pg: Copy) -> None:
    pg.sql(PARTITIONED)
    pg.take("low")
    pg.run()
    pg.take("low", "t")
    pg.weir("run", "--refresh", "t")
    pg.sql("INSERT INTO t VALUES (1)")
    assert "the changes of public.low as those of public.t" in pg.run(status=1).text
    pg.assert_equal("t")


def test_the_rows_of_heirs_are_left_out_with_a_warning(pg: Copy) -> None:
    pg.sql("""CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (t);
              INSERT INTO t VALUES (1); INSERT INTO heir VALUES (1)""")
    pg.take("t")
    assert "inherit from public.t" in pg.run().text
    pg.sql("UPDATE t SET id = 2")  # It would fail if the heir, which has no key, were published.
    pg.run()
    pg.assert_equal("t", "ONLY t")
