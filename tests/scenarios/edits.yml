- name: a DELETE reaches every layer, the quarantines and the CDC events
  steps:
    - write: &people
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw (CONSTRAINT has_seq EXPECT (seq > 0) ON VIOLATION DROP ROW)
          AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', header => true, schema => 'id INT, mail STRING, seq INT');
          CREATE OR REFRESH STREAMING TABLE clean (CONSTRAINT valid EXPECT (mail LIKE '%@%') ON VIOLATION DROP ROW)
          AS SELECT id, mail, seq, current_timestamp() AS at FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE people;
          CREATE FLOW a AS AUTO CDC INTO people FROM STREAM(clean) KEYS (id) SEQUENCE BY seq COLUMNS id, mail;
          CREATE OR REFRESH STREAMING TABLE history;
          CREATE FLOW b AS AUTO CDC INTO history FROM STREAM(clean) KEYS (id) SEQUENCE BY seq
            COLUMNS id, mail STORED AS SCD TYPE 2;
          CREATE OR REFRESH MATERIALIZED VIEW mails AS SELECT mail FROM people;
        landing/1.csv: "id,mail,seq\n1,a@x,1\n1,b@x,5\n1,bad,6\n1,z@x,0\n2,c@x,1\n2,d@x,5\n2,e@x,9\n"
    - weir: run
    - {weir: sql --dry-run "DELETE FROM raw WHERE id = 1", says: [mails, Nothing was written]}
    - {sql: "DELETE FROM raw r WHERE r.id IN (SELECT id FROM people WHERE mail = 'b@x')", rows: [3]}
    - {table: clean, columns: [id], rows: [2, 2, 2]}
    - {table: history, columns: [id], rows: [2, 2, 2]}
    - {table: mails, columns: [mail], rows: [e@x]}
    - {sql: "SELECT id FROM quarantine(TABLE(raw)) UNION ALL SELECT id FROM quarantine(TABLE(clean))", rows: []}
    - {sql: "SELECT DISTINCT id FROM delta.`warehouse/main/default/history/_weir/events`", rows: [2]}
    - {weir: run, says: [Nothing new]}
    - {sql: "DELETE FROM raw WHERE id = 1", rows: [0]}
    - {weir: replay landing/1.csv, exit: 1, says: [undo an earlier DELETE, --force]}
    - {weir: backfill raw --where "seq > 0", exit: 1, says: [undo an earlier DELETE]}
    - weir: backfill raw --where "id = 2"
    - weir: rollback
    - weir: rollback
    - {table: mails, columns: [mail], rows: [b@x, e@x]}

- name: an edit of a CDC target outlasts later events
  steps:
    - write: *people
    - weir: run
    - {sql: "UPDATE history SET mail = concat('hidden', __START_AT) WHERE id = 1", rows: [2]}
    - {sql: "DELETE FROM history WHERE id = 2 AND __START_AT = 5", rows: [1]}
    - {sql: "UPDATE people SET people.mail = NULL WHERE id = 1", rows: [1]}
    - {sql: "DELETE FROM people WHERE mail = 'c@x'", rows: [0]}
    - {sql: "SELECT id, mail FROM delta.`warehouse/main/default/people/_weir/events`", rows: ["1|NULL", "2|d@x", "2|e@x"]}
    - write: {landing/2.csv: "id,mail,seq\n1,late@x,3\n2,f@x,12\n"}
    - weir: run
    - {table: people, columns: [id, mail], rows: ["1|NULL", "2|f@x"]}
    - table: history
      columns: [id, mail, __START_AT, __END_AT]
      rows: ["1|hidden1|1|3", "1|late@x|3|5", "1|hidden5|5|NULL", "2|c@x|1|5", "2|e@x|9|12", "2|f@x|12|NULL"]
    - {sql: "DELETE FROM history WHERE id = 1", rows: [3]}
    - {sql: "SELECT DISTINCT id FROM delta.`warehouse/main/default/history/_weir/events`", rows: [2]}
    - {weir: sql "UPDATE people SET id = 7", exit: 1, says: [key]}

- name: a repair from above does not bring back what was deleted below
  steps:
    - write: *people
    - weir: run
    - weir: sql "DELETE FROM clean WHERE id = 1"
    - {weir: sql "DELETE FROM raw WHERE seq = 9", exit: 1, says: [clean, undo an earlier DELETE]}
    - weir: sql "DELETE FROM raw WHERE id = 1"
    - weir: sql "DELETE FROM raw WHERE seq = 9"
    - {table: mails, columns: [mail], rows: [d@x]}

- name: UPDATE keeps a table's promises, and edits refuse what they cannot do
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE t (
            id INT NOT NULL, p STRUCT<x: INT, y: INT>, twice INT GENERATED ALWAYS AS (id * 2)
          ) PARTITIONED BY (twice)
          AS SELECT id, p FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT, p STRUCT<x: INT, y: INT>');
          CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT id FROM t;
        landing/1.json: "{\"id\": 1, \"p\": {\"x\": 1, \"y\": 2}}\n{secret\n"
    - weir: run
    - {weir: 'sql "UPDATE t SET id = id + 1, p.y = id"', says: [1 record as text]}
    - &updated {sql: "SELECT id, p.x, p.y, twice FROM t", rows: ["2|1|1|4"]}
    - {weir: sql "UPDATE t SET id = NULL", exit: 1, says: [NOT NULL]}
    - {weir: sql "UPDATE t SET twice = 1", exit: 1, says: [computes]}
    - {weir: sql "UPDATE t SET id = array(1)", exit: 1, says: [TYPE_MISMATCH]}
    - {weir: sql "UPDATE t SET di = 1", exit: 1, says: [UNKNOWN_COLUMN]}
    - {weir: sql "DELETE FROM v", exit: 1, says: [view]}
    - {weir: sql "DELETE FROM nothing", exit: 1, says: [UNKNOWN_TABLE]}
    - {weir: sql --release 1 "DELETE FROM t", exit: 1, says: [latest release]}
    - *updated
    - {sql: "DELETE FROM quarantine(TABLE(t)) WHERE _quarantine.text LIKE '%secret%'", rows: [1]}
    - write: {transformations/p.sql: CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT id FROM t}
    - {sql: DELETE FROM t, rows: [1]}
    - weir: run
    - {table: v, columns: [id], rows: []}

- name: declared renames and drops keep rows, history and quarantine through every layer
  steps:
    - write:
        transformations/raw.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'id INT, cost INT, junk INT, p STRUCT<x: INT, y: INT>, seq INT');
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE clean (CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW)
          PARTITIONED BY (id) AS SELECT id, cost, junk, p, seq FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE history;
          CREATE FLOW f AS AUTO CDC INTO history FROM STREAM(clean) KEYS (id) IGNORE NULL UPDATES ON (cost)
            SEQUENCE BY seq STORED AS SCD TYPE 2;
        other.yml: "name: other\nlibraries: [{file: {path: other.sql}}]\n"
        other.sql: CREATE OR REFRESH STREAMING TABLE seqs AS SELECT seq FROM STREAM(clean)
        landing/1.json: '{"id": 1, "cost": 5, "junk": 1, "p": {"x": 1, "y": 2}, "seq": 1} {"id": -1, "cost": 6}'
    - weir: run
    - weir: run --spec other.yml
    - write: {landing/2.json: '{"id": 1, "p": {"x": 3}, "seq": 2}'}
    - weir: run
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE clean (CONSTRAINT known EXPECT (key > 0) ON VIOLATION DROP ROW)
          PARTITIONED BY (key)
          AS SELECT id AS key, CAST(cost AS BIGINT) AS price, named_struct('across', p.x) AS p, seq FROM STREAM(raw);
          CREATE OR REFRESH STREAMING TABLE history;
          CREATE FLOW f AS AUTO CDC INTO history FROM STREAM(clean) KEYS (key) IGNORE NULL UPDATES ON (price)
            SEQUENCE BY seq STORED AS SCD TYPE 2;
        landing/3.json: '{"id": 1, "cost": 7, "p": {"x": 4}, "seq": 3}'
    - {weir: run, exit: 1, says: [weir.renamedColumns, full-refresh]}
    - write:
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          configuration: {landing: landing}
          table_properties:
            weir.renamedColumns: "id:key, cost -> price, p.x AS across"
            weir.droppedColumns: junk, p.y
    - weir: run
    - &renamed
      sql: SELECT key, price, p.across, __START_AT, __END_AT FROM history
      rows: ["1|5|1|1|2", "1|5|3|2|3", "1|7|4|3|NULL"]
    - {table: clean, columns: [key, price], rows: ["1|5", "1|NULL", "1|7"]}
    - {sql: "SELECT * EXCEPT (_quarantine, p) FROM quarantine(TABLE(clean))", rows: ["-1|6|NULL"]}
    - {sql: DESCRIBE clean, rows: ["key|int", "price|bigint", "p|struct<across:int>", "seq|int"]}
    - {weir: run, says: [Nothing new]}
    - weir: run --spec other.yml
    - {table: seqs, columns: [seq], rows: [1, 2, 3]}
    - weir: rollback
    - {table: clean, columns: [id, cost, junk], rows: ["1|5|1", "1|NULL|NULL"]}
    - weir: run
    - *renamed

- name: a rename that would mix columns is refused
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE t TBLPROPERTIES (weir.renamedColumns = '${renames}', delta.columnMapping.mode = 'name')
          AS SELECT ${columns} FROM STREAM read_files('${landing}', format => 'json', schema => 'a INT, b INT');
        landing/1.json: '{"a": 1, "b": 2}'
    - weir: run --conf renames= --conf columns=a,b
    - {weir: "run --conf renames=a:b,b:a --conf columns=a,b", exit: 1, says: [gives up]}
    - {weir: "run --conf renames=a:b --conf columns=b", exit: 1, says: [droppedColumns]}
    - {weir: "run --conf renames=a:c --conf 'columns=a,b,a AS c'", exit: 1, says: [give both]}
    - {weir: "run --conf renames=a --conf columns=a,b", exit: 1, says: [old and new name]}
    - weir: "run --conf 'renames={\"a\": \"c\"}' --conf 'columns=a AS c,b'"
    - {sql: "SELECT c, b FROM t", rows: ["1|2"]}

- name: a DELETE by value leaves the tombstones of other keys in force
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE people;
          CREATE FLOW f AS AUTO CDC INTO people
          FROM STREAM read_files('${landing}', format => 'csv', header => true, schema => 'id INT, mail STRING, op STRING, seq INT')
          KEYS (id) APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq COLUMNS id, mail;
        landing/1.csv: "id,mail,op,seq\n1,a@x,U,1\n1,,D,5\n2,,U,1\n3,c@x,U,1\n4,,D,5\n5,e@x,U,1\n5,,D,5\n"
    - weir: run
    - {sql: DELETE FROM people WHERE mail IS NULL, rows: [1]}
    - write: {landing/2.csv: "id,mail,op,seq\n1,late@x,U,3\n4,late@x,U,3\n"}
    - weir: run
    - {table: people, columns: [id], rows: [3]}
    - write: {landing/3.csv: "id,mail,op,seq\n6,,D,5\n"}
    - weir: run
    - {sql: DELETE FROM people WHERE id = 6, rows: [0]}
    - {sql: "DELETE FROM people WHERE mail = 'e@x'", rows: [0]}
    - {sql: "SELECT DISTINCT id FROM delta.`warehouse/main/default/people/_weir/events`", rows: [1, 3, 4]}

- name: UPDATE casts text, and assigns a column once
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'day DATE, p STRUCT<x: INT, y: INT>');
        landing/1.json: '{"day": "2026-01-01"}'
    - weir: run
    - {sql: "UPDATE t SET day = '2026-05-01', p.x = '1', p.y = 2", rows: [1]}
    - {weir: sql "UPDATE t SET day = 'soon'", exit: 1, says: [soon]}
    - {weir: 'sql "UPDATE t SET day = NULL, DAY = current_date()"', exit: 1, says: [twice]}
    - {weir: 'sql "UPDATE t SET p.x = 3, p = NULL"', exit: 1, says: [twice]}
    - {sql: "SELECT day, p.x, p.y FROM t", rows: ["2026-05-01|1|2"]}
