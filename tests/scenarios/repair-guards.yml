- name: a backfill refuses a window on a column that changes whenever a row is written
  steps:
    - write:
        transformations/p.sql: |
          CREATE TEMPORARY VIEW stamped (CONSTRAINT known EXPECT (id > 0)) AS
          WITH s AS (SELECT id, current_timestamp() AS at, uuid() AS tag
                     FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT'))
          SELECT * FROM s;
          CREATE OR REFRESH STREAMING TABLE raw (
            n BIGINT GENERATED ALWAYS AS IDENTITY, id INT, at TIMESTAMP, tag STRING,
            day DATE GENERATED ALWAYS AS (date(at))
          ) AS SELECT * FROM STREAM(stamped);
          CREATE OR REFRESH STREAMING TABLE below AS SELECT id, at FROM STREAM(raw);
        landing/1.json: '{"id": 1} {"id": 2}'
    - weir: run
    - {weir: backfill raw --where "at < current_timestamp()", exit: 1, says: ["'at' gets a new value"]}
    - {weir: backfill raw --dry-run --where "day > '2000-01-01'", exit: 1, says: ["'day'"]}
    - {weir: backfill raw --where "n = 1", exit: 1, says: ["'n'"]}
    - {weir: backfill raw --where "id = 1 AND tag < 'g'", exit: 1, says: ["'tag'"]}
    - weir: status
    - weir: backfill raw --where "id = 1"
    - weir: backfill below --where "at <= current_timestamp()"
    - {table: below, columns: [id], rows: [1, 2]}
    # Nor do such columns look like an edit undone.
    - weir: sql "DELETE FROM raw WHERE id = 2"
    - write: {landing/1.json: '{"id": 1}'}
    - weir: replay landing/1.json
    - {table: below, columns: [id], rows: [1]}

- name: a backfill refuses to lose rows that a table above no longer has
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS
          SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
          CREATE OR REFRESH STREAMING TABLE kept (CONSTRAINT odd EXPECT (id % 2 = 1) ON VIOLATION DROP ROW)
          AS SELECT * FROM STREAM raw WITH (skipChangeCommits = true);
          CREATE OR REFRESH STREAMING TABLE copy;
          CREATE FLOW seed AS INSERT ONCE INTO copy BY NAME SELECT * FROM raw;
        landing/1.json: '{"id": 1} {"id": 2}'
        landing/2.json: '{"id": 3} {"id": 4}'
    - weir: run
    - {weir: sql "DELETE FROM raw WHERE id < 3", says: ["'copy' below it keeps"]}
    - {weir: backfill kept --where "id > 0", exit: 1, says: [no longer have, --force]}
    - weir: backfill kept --where "id > 1"
    - {table: kept, columns: [id], rows: [1, 3]}
    - {sql: "SELECT id FROM quarantine(TABLE(kept))", rows: [2, 4]}
    - weir: backfill kept --where "id > 0" --force
    - {table: kept, columns: [id], rows: [3]}

- name: what an overwritten file once held is not lost or doubled without --force
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'id INT', allowOverwrites => true);
        landing/today.json: '{"id": 1}'
    - weir: run
    - write: {landing/today.json: '{"id": 22}'}
    - {weir: backfill raw --where "id > 0", exit: 1, says: [today.json]}
    - weir: backfill raw --where "id > 9"
    - weir: run
    - &both {table: raw, columns: [id], rows: [1, 22]}
    - {weir: run --full-refresh raw, exit: 1, says: [today.json, overwritten, --force]}
    - *both
    - weir: replay landing/today.json
    - {table: raw, columns: [id], rows: [22]}
    - weir: run --full-refresh raw

- name: replaying a folder withdraws its archived files only with --force
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS
          SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
        landing/1.json: '{"id": 1}'
        landing/2.json: '{"id": 2}'
        landing/3.json: '{"id": 3}'
    - weir: run
    - remove: [landing/1.json]
    - {weir: replay landing --dry-run, exit: 1, says: [1.json, --force]}
    - weir: replay landing landing/1.json
    - remove: [landing/2.json]
    - {weir: replay landing, exit: 1, says: [2.json]}
    - {table: raw, columns: [id], rows: [2, 3]}
    - weir: replay landing --force
    - {table: raw, columns: [id], rows: [3]}

- name: a replayed lookup file reaches its views, and warns the streams that joined it
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH MATERIALIZED VIEW names AS SELECT * FROM json.`lookup`;
          CREATE OR REFRESH STREAMING TABLE joined AS SELECT id, name
          FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT') JOIN json.`lookup` USING (id);
        landing/1.json: '{"id": 1}'
        lookup/a.json: '{"id": 1, "name": "old"}'
    - weir: run
    - {weir: replay lookup/typo.json, exit: 1, says: [typo.json]}
    - write: {lookup/a.json: '{"id": 1, "name": "newer"}'}
    - {weir: replay lookup/a.json, says: [joined, weir backfill]}
    - {table: names, columns: [name], rows: [newer]}
    - {table: joined, columns: [name], rows: [old]}
    - remove: [lookup/a.json]
    - write: {lookup/b.json: '{"id": 1, "name": "newest"}'}
    - weir: replay lookup/a.json
    - {table: names, columns: [name], rows: [newest]}

- name: a rename does not hide a CDC target's changes from its streams
  steps:
    - write:
        transformations/p.sql: |
          CREATE TEMPORARY VIEW events AS SELECT id, v AS ${name}, seq
          FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT, v INT, seq INT');
          CREATE OR REFRESH STREAMING TABLE latest TBLPROPERTIES (weir.renamedColumns = 'v:w');
          CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(events) KEYS (id) SEQUENCE BY seq;
        other.yml: "name: other\nlibraries: [{file: {path: other.sql}}]\n"
        other.sql: CREATE OR REFRESH STREAMING TABLE ids AS SELECT id FROM STREAM(latest)
        landing/1.json: '{"id": 1, "v": 1, "seq": 1}'
    - weir: run --conf name=v
    - weir: run --spec other.yml
    - write: {landing/2.json: '{"id": 1, "v": 2, "seq": 2} {"id": 2, "v": 2, "seq": 2}'}
    - weir: run --conf name=w
    - {weir: run --spec other.yml, exit: 1, says: [SOURCE_ROWS_CHANGED]}

- name: a rollback does not strand an append-only table below one that goes back
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH PRIVATE STREAMING TABLE raw AS
          SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
          CREATE OR REFRESH STREAMING TABLE audit TBLPROPERTIES (delta.appendOnly = '${strict}')
          AS SELECT * FROM STREAM(raw);
        landing/1.json: '{"id": 1}'
    - weir: run --conf strict=true
    - write: {landing/2.json: '{"id": 2}'}
    - weir: run --conf strict=true
    - {weir: rollback, exit: 1, says: ["'audit' is append-only", "with 'raw'", rollback --to 1]}
    - weir: run --conf strict=false
    - weir: rollback --to 1
    - {table: audit, columns: [id], rows: [1]}
    - weir: run --conf strict=true
    - {table: audit, columns: [id], rows: [1, 2]}

- name: an append-only table stays in a rollback, and the tables below it go back
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw TBLPROPERTIES (delta.appendOnly = true) AS
          SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
          CREATE OR REFRESH STREAMING TABLE below AS SELECT * FROM STREAM(raw);
        landing/1.json: '{"id": 1}'
    - weir: run
    - write: {landing/2.json: '{"id": 2}'}
    - weir: run
    - {weir: rollback, says: ["raw: stays as it is"]}
    - {table: below, columns: [id], rows: [1]}
    - weir: run
    - {table: raw, columns: [id], rows: [1, 2]}
    - {table: below, columns: [id], rows: [1, 2]}

- name: a replay after a checkpoint reset replaces both readings, and a refusal leaves all fresh
  steps:
    - write:
        transformations/p.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS
          SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
          CREATE OR REFRESH STREAMING TABLE below AS SELECT * FROM STREAM(raw);
        landing/1.json: '{"id": 1}'
        landing/2.json: '{"id": 2}'
    - weir: run
    - remove: [landing/1.json]
    - weir: run --reset-checkpoint raw
    - write: {landing/2.json: '{"id": 22}'}
    - weir: replay landing/2.json
    - {table: below, columns: [id], rows: [1, 22]}
    - {weir: backfill raw --where "id > 0" --dry-run, exit: 1, says: [no longer have]}
    - weir: sql "DELETE FROM below WHERE id = 22"
    - {weir: replay landing/2.json, exit: 1, says: [undo an earlier DELETE]}
    - weir: status
