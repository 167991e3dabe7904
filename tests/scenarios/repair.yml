- name: B4 a window deletes and inserts the same rows, and an empty result clears it
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE visits AS SELECT id, seen FROM STREAM read_files(
            '${landing}', format => 'csv', header => true, schema => 'id INT, seen TIMESTAMP');
        landing/1.csv: "id,seen\n1,2026-05-01 23:30:00\n2,2026-05-02 00:00:00\n3,2026-05-03 00:00:00\n"
    - weir: run
    - write: {landing/unread.csv: "id,seen\n4,2026-05-02 10:00:00\n"}
    - &backfill {weir: "backfill visits --where \"seen >= '2026-05-02' AND seen < '2026-05-03'\""}
    - *backfill
    - {table: visits, columns: [id], rows: [1, 2, 3]}
    - write: {landing/1.csv: "id,seen\n1,2026-05-01 23:30:00\n3,2026-05-03 00:00:00\n"}
    - {<<: *backfill, says: [1.csv, replay]}
    - {table: visits, columns: [id], rows: [1, 3]}
    - weir: run
    - {table: visits, columns: [id], rows: [1, 3, 4]}

- name: B5 a late shop corrects a view by itself, and a stream's join by a backfill
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE sales AS SELECT * FROM STREAM read_files(
            'sales', format => 'json', schema => 'day DATE, shop INT');
          CREATE OR REFRESH STREAMING TABLE shops AS SELECT * FROM STREAM read_files(
            'shops', format => 'json', schema => 'shop INT, town STRING');
          CREATE OR REFRESH STREAMING TABLE placed AS
            SELECT day, town FROM STREAM(sales) LEFT JOIN shops USING (shop);
          CREATE OR REFRESH STREAMING TABLE copy AS SELECT * FROM STREAM(placed);
          CREATE OR REFRESH MATERIALIZED VIEW towns AS SELECT day, town FROM sales LEFT JOIN shops USING (shop);
        sales/1.json: '{"day": "2026-01-01", "shop": 1} {"day": "2026-01-02", "shop": 1}'
        shops/1.json: '{"shop": 9, "town": "Ely"}'
    - weir: run
    - write: {shops/2.json: '{"shop": 1, "town": "Rye"}'}
    - weir: run
    - {table: towns, columns: [day, town], rows: ["2026-01-01|Rye", "2026-01-02|Rye"]}
    - &before {table: copy, columns: [day, town], rows: ["2026-01-01|NULL", "2026-01-02|NULL"]}
    - weir: backfill placed --where "day = '2026-01-01'" --dry-run
      says: [placed, copy, Nothing was written]
      never_says: [towns]
    - *before
    - {weir: "backfill placed --where \"day = '2026-01-01'\"", says: [placed, copy], never_says: [towns]}
    - {table: copy, columns: [day, town], rows: ["2026-01-01|Rye", "2026-01-02|NULL"]}
    - {weir: replay shops/2.json, says: ["placed: it keeps what it made of", backfill]}

- name: B6 a corrected file replaces its own rows, and no other file is read
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE bronze AS SELECT n FROM STREAM read_files(
            '${landing}', format => 'csv', header => true, schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE silver AS SELECT n FROM STREAM(bronze);
          CREATE OR REFRESH MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM silver;
        landing/mon.csv: "n\n10\n"
        landing/tue.csv: "n\n999\nx\n"
    - weir: run
    - {sql: "SELECT count(*) FROM quarantine(TABLE(bronze))", rows: [1]}
    - write: {landing/tue.csv: "n\n20\n", landing/mon.csv: "n\n77\n", landing/wed.csv: "n\n5\n"}
    - {weir: replay landing/tue.csv --dry-run, says: [bronze, silver, total]}
    - {table: total, columns: [n], rows: [1009]}
    - {weir: replay landing/tue.csv, says: [bronze, silver, total]}
    - {table: bronze, columns: [n], rows: [10, 20]}
    - {table: silver, columns: [n], rows: [10, 20]}
    - {table: total, columns: [n], rows: [30]}
    - {sql: "SELECT count(*) FROM quarantine(TABLE(bronze))", rows: [0]}
    - {weir: run, never_says: [tue.csv]}
    - {table: total, columns: [n], rows: [35]}
    - {weir: replay landing/thu.csv, exit: 1, says: [CANNOT_REPAIR, thu.csv]}

- name: a withdrawn file is undone in CDC targets, and loads again if it returns
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE feed AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', header => true, schema => 'id INT, v STRING, seq INT');
          CREATE OR REFRESH STREAMING TABLE now;
          CREATE FLOW a AS AUTO CDC INTO now FROM STREAM(feed) KEYS (id)
            APPLY AS DELETE WHEN v = 'gone' SEQUENCE BY seq;
          CREATE OR REFRESH STREAMING TABLE history;
          CREATE FLOW b AS AUTO CDC INTO history FROM STREAM(feed) KEYS (id)
            APPLY AS DELETE WHEN v = 'gone' SEQUENCE BY seq STORED AS SCD TYPE 2;
        landing/1.csv: "id,v,seq\n1,a,1\n2,b,1\n"
        landing/2.csv: &second "id,v,seq\n1,x,2\n2,gone,2\n3,c,2\n"
    - weir: run
    - remove: [landing/2.csv]
    - {weir: replay landing/2.csv, says: [withdrawing, 2.csv]}
    - {table: now, columns: [id, v], rows: ["1|a", "2|b"]}
    - {table: history, columns: [id, v, __END_AT], rows: ["1|a|NULL", "2|b|NULL"]}
    - weir: run --full-refresh feed
    - write: {landing/2.csv: *second}
    - weir: run
    - {table: now, columns: [id, v], rows: ["1|x", "3|c"]}

- name: a table that two branches feed keeps the rows of the one that was not repaired
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE b AS SELECT -n AS n FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE merged;
          CREATE FLOW from_a AS INSERT INTO merged BY NAME SELECT * FROM STREAM(a);
          CREATE FLOW from_b AS INSERT INTO merged BY NAME SELECT * FROM STREAM(b);
          CREATE FLOW seed AS INSERT ONCE INTO merged BY NAME SELECT n * 100 AS n FROM raw;
        transformations/a.sql: CREATE OR REFRESH STREAMING TABLE a AS SELECT n FROM STREAM(raw)
        landing/1.json: '{"n": 1}'
    - weir: run
    - write: {transformations/a.sql: "CREATE OR REFRESH STREAMING TABLE a AS SELECT n + 1 AS n FROM STREAM(raw)"}
    - weir: backfill a --where true
    - {table: merged, columns: [n], rows: [2, -1, 100]}
    - weir: backfill merged --where true
    - {table: merged, columns: [n], rows: [2, -1, 100]}

- name: a backfill moves rows out of and into the quarantine, and keeps identity values unique
  steps:
    - write:
        transformations/p.sql: &strict |
          CREATE OR REFRESH STREAMING TABLE kept (
            id BIGINT GENERATED ALWAYS AS IDENTITY, day INT, n INT,
            CONSTRAINT small EXPECT (n < 5) ON VIOLATION DROP ROW
          ) AS SELECT day, n FROM STREAM read_files('${landing}', format => 'json', schema => 'day INT, n INT');
        landing/1.json: "{\"day\": 1, \"n\": 7}\n{\"day\": 1, \"n\": 1}\n{\"day\": 2, \"n\": 8}\n{\"day\": 2, \"n\": 2}\n{broken\n"
    - weir: run
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE kept (
            id BIGINT GENERATED ALWAYS AS IDENTITY, day INT, n INT,
            CONSTRAINT large EXPECT (n > 5) ON VIOLATION DROP ROW
          ) AS SELECT day, n FROM STREAM read_files('${landing}', format => 'json', schema => 'day INT, n INT');
    - weir: backfill kept --where "day = 2"
    - {sql: "SELECT n, _quarantine.reason FROM quarantine(TABLE(kept))", rows: ["7|expectation", "2|expectation", "NULL|malformed"]}
    - write: {landing/2.json: "{\"day\": 3, \"n\": 9}\n{\"day\": 3, \"n\": 10}\n"}
    - weir: run
    - {table: kept, columns: [n], rows: [1, 8, 9, 10]}
    - {sql: "SELECT count(DISTINCT id) FROM kept", rows: [4]}

- name: a backfill refuses to lose the rows of a file that is gone, and a bad condition
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
          CREATE VIEW v AS SELECT * FROM t;
        landing/old.json: '{"n": 1}'
        landing/new.json: '{"n": 2}'
    - weir: run
    - remove: [landing/old.json]
    - weir: backfill t --where "n = 2"
    - {weir: backfill t --where "n < 9", exit: 1, says: [old.json, --force]}
    - {weir: backfill t --where "m = 1", exit: 1, says: [UNKNOWN_COLUMN]}
    - {weir: backfill t --where "rand() < 0.5", exit: 1, says: [random]}
    - {weir: backfill t --where "n =", exit: 1, says: [SYNTAX]}
    - {weir: backfill v --where "n = 1", exit: 1, says: [view]}
    - {weir: backfill t, exit: 2}
    - {table: t, columns: [n], rows: [1, 2]}
    - weir: backfill t --where "n < 9" --force
    - {table: t, columns: [n], rows: [2]}

- name: a REPLACE WHERE flow keeps its window current, and a backfill overrides it
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'day INT, n INT');
          CREATE OR REFRESH STREAMING TABLE daily
            FLOW REPLACE WHERE day >= ${since} BY NAME SELECT day, sum(n) AS n FROM raw GROUP BY day;
          CREATE OR REFRESH STREAMING TABLE copy AS SELECT * FROM STREAM(daily);
        landing/1.json: '{"day": 1, "n": 1} {"day": 2, "n": 2} {"day": 3, "n": 3}'
    - weir: run --conf since=2
    - {table: copy, columns: [day, n], rows: ["2|2", "3|3"]}
    - {weir: run --conf since=2, says: [Nothing new]}
    - write: {landing/2.json: '{"day": 2, "n": 20} {"day": 3, "n": 30}'}
    - weir: run --conf since=3
    - {table: copy, columns: [day, n], rows: ["2|2", "3|33"]}
    - weir: backfill daily --where "day < 3" --conf since=3
    - {table: daily, columns: [day, n], rows: ["1|1", "2|22", "3|33"]}
    - {table: copy, columns: [day, n], rows: ["1|1", "2|22", "3|33"]}
    - {weir: run --conf since=3, says: [Nothing new]}
    - {weir: run --conf since=3 --full-refresh daily, exit: 1, says: [outside the window, --force]}

- name: another pipeline applies a repair and a rollback on its next update
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
        other.yml: "name: other\nlibraries: [{file: {path: other.sql}}]\n"
        other.sql: |
          CREATE OR REFRESH STREAMING TABLE copy AS SELECT n FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE shielded AS SELECT n FROM STREAM(copy) WITH (skipChangeCommits = true);
        landing/1.json: '{"n": 1}'
    - weir: run
    - &other {weir: run --spec other.yml}
    - write: {landing/2.json: '{"n": 2}', landing/1.json: '{"n": 10}'}
    - weir: run
    - weir: replay landing/1.json
    - write: {landing/3.json: '{"n": 3}'}
    - weir: run
    - *other
    - {table: copy, columns: [n], rows: [10, 2, 3]}
    - {table: shielded, columns: [n], rows: [10, 2, 3]}
    - weir: rollback
    - {table: copy, columns: [n], rows: [10, 2, 3]}
    - *other
    - {table: shielded, columns: [n], rows: [10, 2]}
    - weir: run
    - weir: sql "DELETE FROM raw WHERE n = 2"
    - *other
    - {table: copy, columns: [n], rows: [10, 3]}
    - {table: shielded, columns: [n], rows: [10, 2, 3]}
    - {weir: run --spec other.yml --full-refresh shielded, exit: 1, says: [changed or deleted, --force]}

- name: a repair reaches a change feed as the rows that it replaced
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw TBLPROPERTIES (delta.enableChangeDataFeed = true)
          AS SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT, v STRING');
          CREATE OR REFRESH STREAMING TABLE mirror;
          CREATE FLOW f AS AUTO CDC INTO mirror FROM STREAM(raw) WITH (readChangeFeed = true) KEYS (id)
            APPLY AS DELETE WHEN _change_type = 'delete' SEQUENCE BY _commit_version COLUMNS id, v;
        landing/1.json: '{"id": 1, "v": "z"} {"id": 2, "v": "b"}'
        landing/2.json: '{"id": 3, "v": "c"}'
    - weir: run
    - write: {landing/1.json: '{"id": 1, "v": "a"}'}
    - weir: replay landing/1.json
    - {table: mirror, columns: [id, v], rows: ["1|a", "3|c"]}
    - {sql: "SELECT id, _change_type FROM table_changes('raw', 1)", rows: ["1|delete", "2|delete", "1|insert"]}
    - weir: sql "UPDATE raw SET v = 'a' WHERE id = 3"
    - {table: mirror, columns: [id, v], rows: ["1|a", "3|a"]}

- name: R7 a rollback restores rows, progress and CDC state, and can itself be undone
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'id INT, n INT');
          CREATE OR REFRESH STREAMING TABLE latest;
          CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(clean) KEYS (id) SEQUENCE BY n;
          CREATE OR REFRESH MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM latest;
        transformations/clean.sql: &good CREATE OR REFRESH STREAMING TABLE clean AS SELECT id, n FROM STREAM(raw)
        landing/a.json: '{"id": 1, "n": 1}'
    - weir: run
    - {weir: rollback, exit: 1, says: [no earlier release]}
    - write:
        transformations/clean.sql: |
          CREATE OR REFRESH STREAMING TABLE clean AS SELECT id, n * 100L AS n, 'x' AS extra FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE later AS SELECT id FROM STREAM(raw);
        landing/b.json: '{"id": 1, "n": 2}'
    - weir: run
    - {weir: rollback --dry-run, says: [release 1, Nothing was written]}
    - {table: total, columns: [n], rows: [200]}
    - {weir: rollback, says: [emptied, rollback --to 2]}
    - {sql: SELECT * FROM clean, rows: ["1|1"]}
    - {table: later, columns: [id], rows: []}
    - weir: rollback --to 2
    - {sql: SELECT * FROM clean, rows: ["1|1|NULL", "1|200|x"]}
    - {weir: run, says: [Nothing new]}
    - write: {transformations/clean.sql: "this is not SQL"}
    - weir: rollback
    - write:
        transformations/clean.sql: *good
        transformations/later.sql: CREATE OR REFRESH STREAMING TABLE later AS SELECT id > 0 AS id FROM STREAM(raw)
    - weir: run
    - {table: clean, columns: [n], rows: [1, 2]}
    - {table: total, columns: [n], rows: [2]}
    - {table: later, columns: [id], rows: ["true", "true"]}
    - {weir: rollback --to 99, exit: 1, says: [UNKNOWN_RELEASE]}

- name: a forced full refresh can be rolled back, and a rollback warns of files that are gone
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE copy AS SELECT n FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE ledger TBLPROPERTIES (delta.appendOnly = true, pipelines.reset.allowed = false)
          AS SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'n INT');
        landing/1.json: '{"n": 1}'
    - weir: run
    - write: {landing/2.json: '{"n": 2}'}
    - weir: run
    - remove: [landing/2.json]
    - weir: run --full-refresh-all --force
    - weir: rollback
    - {table: copy, columns: [n], rows: [1, 2]}
    - {weir: run, says: [Nothing new]}
    - {weir: rollback, says: [2.json, "ledger: stays as it is"]}
    - {table: copy, columns: [n], rows: [1]}
    - {table: ledger, columns: [n], rows: [1, 2]}

- name: a shielded table below a full refresh takes only the rows of new files
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE clean AS SELECT n FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE archive TBLPROPERTIES (pipelines.reset.allowed = false)
          AS SELECT n FROM STREAM(clean);
        landing/1.json: '{"n": 1}'
        landing/2.json: '{"n": 2}'
    - weir: run
    - remove: [landing/1.json]
    - write: {landing/3.json: '{"n": 3}'}
    - weir: run --full-refresh-all --force
    - {table: clean, columns: [n], rows: [2, 3]}
    - {table: archive, columns: [n], rows: [1, 2, 3]}

- name: a checkpoint reset keeps the rows and reads the source anew, even another one
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE latest;
          CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(raw) KEYS (n) SEQUENCE BY n;
        landing/1.json: '{"n": 1}'
        moved/1.json: '{"n": 2}'
    - weir: run
    - {weir: run --reset-checkpoint main.default.raw, says: [from the start]}
    - {table: raw, columns: [n], rows: [1, 1]}
    - {weir: run --conf landing=moved, exit: 1}
    - weir: run --conf landing=moved --reset-checkpoint raw,f
    - {table: raw, columns: [n], rows: [1, 1, 2]}
    - {table: latest, columns: [n], rows: [1, 2]}
    - {weir: run --reset-checkpoint g, exit: 1, says: [main.default.f]}

- name: gates bind a repair, and a repair does not hide another table's failure
  steps:
    - write:
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          checks: {small: SELECT * FROM a WHERE n > 9}
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE a AS SELECT * FROM STREAM read_files('a', format => 'json', schema => 'n INT');
          CREATE OR REFRESH STREAMING TABLE b (CONSTRAINT small EXPECT (n < 9) ON VIOLATION FAIL UPDATE)
          AS SELECT * FROM STREAM read_files('b', format => 'json', schema => 'n INT');
        a/1.json: '{"n": 1}'
        b/1.json: '{"n": 1}'
    - weir: run
    - write: {a/1.json: '{"n": 10}'}
    - {weir: replay a/1.json, exit: 1, says: [CHECK_FAILED]}
    - {weir: sql "UPDATE a SET n = 10", exit: 1, says: [CHECK_FAILED]}
    - {table: a, columns: [n], rows: [1]}
    - write: {a/1.json: '{"n": 2}', b/2.json: '{"n": 99}'}
    - {weir: run, exit: 1}
    - weir: replay a
    - {table: a, columns: [n], rows: [2]}
    - {weir: status, exit: 1}
    - write: {b/2.json: '{"n": 3}'}
    - weir: replay b/2.json
    - weir: status
