"""Random changes, in random batches, against the history that a trigger at the source records."""

import os
import random
from itertools import groupby

import pytest

from postgres_copy import LARGE_TEXT, SCD2

SEEDS = int(os.environ.get("WEIR_SEEDS", "2"))
SOURCE = """
CREATE TABLE t (id int PRIMARY KEY, v int, big text);
CREATE TABLE truth (n serial, id int, v int, big text, live bool);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF TG_OP = 'TRUNCATE' THEN INSERT INTO truth (id, live) SELECT id, false FROM t; END IF;
  IF TG_OP = 'DELETE' OR NEW.id <> OLD.id THEN
    INSERT INTO truth (id, live) VALUES (OLD.id, false);
  END IF;
  IF TG_OP IN ('INSERT', 'UPDATE') THEN
    INSERT INTO truth (id, v, big, live) VALUES (NEW.id, NEW.v, md5(NEW.big), true);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER each_row AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER all_rows BEFORE TRUNCATE ON t EXECUTE FUNCTION note();
"""


def statement(chance):
    key, other, v = chance.randrange(8), chance.randrange(8), chance.randrange(4)
    big = chance.choice([LARGE_TEXT, LARGE_TEXT, "NULL", "'small'"])
    weights = {
        f"INSERT INTO t VALUES ({key}, {v}, {big}) ON CONFLICT DO NOTHING": 8,
        f"UPDATE t SET v = {v} WHERE id = {key}": 8,
        f"UPDATE t SET big = {big} WHERE id = {key}": 2,
        f"UPDATE t SET id = {other} WHERE id = {key} AND {other} NOT IN (SELECT id FROM t)": 12,
        f"DELETE FROM t WHERE id = {key}": 4,
        "TRUNCATE t": 0.4,
    }
    return chance.choices(list(weights), list(weights.values()))[0]


def true_history(pg):
    versions = []
    for key, changes in groupby(
        pg.server.rows("SELECT * FROM truth ORDER BY id, n", pg.database), lambda row: row["id"]
    ):
        states = [state for state, _ in groupby((c["live"], c["v"], c["big"]) for c in changes)]
        versions += [
            {"id": key, "v": v, "big": big, "open": i == len(states) - 1}
            for i, (live, v, big) in enumerate(states)
            if live
        ]
    return versions


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_copy_has_every_version_whatever_the_batches(pg, seed):
    chance = random.Random(seed)
    pg.sql(SOURCE)
    table = {"source_schema": "public", "source_table": "t"}
    kinds = {"t": {}, "history": SCD2, "some": {"row_filter": "v > 0"}}
    pg.definition["objects"] = [
        {"table": table | {"destination_table": name, "table_configuration": how}}
        for name, how in kinds.items()
    ]
    pg.save()
    pg.run()
    for _ in range(4):
        pg.sql(";".join(statement(chance) for _ in range(chance.choice([5, 40, 150]))))
        pg.sql(f"INSERT INTO t VALUES (0, 1, {LARGE_TEXT}) ON CONFLICT (id) DO UPDATE SET v = 1")
        pg.run()
        pg.assert_equal("t")
        pg.assert_equal("some", "t WHERE v > 0")
    copied = "SELECT id, v, md5(big) AS big, __END_AT IS NULL AS open FROM history"
    assert pg.project.sql(copied + " ORDER BY id, __START_AT") == true_history(pg)
