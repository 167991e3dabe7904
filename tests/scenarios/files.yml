- name: F1 a late file is read whatever its name
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv');
        landing/m.csv: "id\n1\n"
    - weir: run
    - write: {landing/z.csv: "id\n2\n", landing/a.csv: "id\n3\n", landing/_wait.csv: "id\n4\n"}
    - weir: run
    - remove: [landing/m.csv]
    - weir: run
    - {table: t, columns: [id], rows: [1, 2, 3]}

- name: F2 a changed file is reported, or read again once
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv');
        transformations/again.sql: |
          CREATE OR REFRESH STREAMING TABLE again AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', allowOverwrites => true);
        landing/d.csv: "id\n1\n"
    - weir: run
    - write: {landing/d.csv: "id\n1\n2\n"}
    - {weir: run, says: [d.csv, allowOverwrites]}
    - weir: run
    - {table: t, columns: [id], rows: [1]}
    - {table: again, columns: [id], rows: [1, 1, 2]}

- name: F3 a later value is held or rescued, never coerced
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', schemaHints => 'fixed INT');
        landing/1.csv: "qty,fixed\n4,4\n"
    - weir: run
    - write: {landing/2.csv: "qty,fixed\n2.75,2.75\n007,5\n"}
    - weir: run
    - sql: SELECT qty, fixed, substring_index(_rescued_data, ',', 1) AS kept FROM t
      rows: ["4|4|NULL", '2.75|NULL|{"fixed":"2.75"', 'NULL|5|{"qty":"007"']

- name: F3 in JSON, true is not 1
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json');
        landing/1.json: '{"qty": 4}'
    - weir: run
    - write: {landing/2.json: "{\"qty\": true}\n{\"qty\": 2.75}"}
    - weir: run
    - sql: SELECT qty, substring_index(_rescued_data, ',', 1) AS kept FROM t
      rows: ["4|NULL", "2.75|NULL", 'NULL|{"qty":true']

- name: F4 columns are bound by each file's header
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', schema => 'lo INT, hi INT');
        landing/a.csv: "lo,hi\n1,9\n"
        landing/b.csv: "hi,lo\n8,2\n"
    - weir: run
    - write: {landing/c.csv: "3,7\n"}
    - {weir: run, exit: 1, says: [c.csv, header]}
    - write: {landing/c.csv: " HI ;Lo\n7;3\n"}
    - weir: run
    - {table: t, columns: [lo, hi], rows: ["1|9", "2|8", "3|7"]}

- name: F5 a line break inside quotes stays in its row
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', multiLine => true);
        landing/a.csv: "id,way\r\n7,\"up\r\ndown\"\r\n8,flat\r\n"
    - weir: run
    - {table: t, columns: [id, way], rows: ["7|up\r\ndown", "8|flat"]}

- name: F6 a broken line is kept, or fails the update
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT id FROM STREAM read_files(
            '${landing}', format => 'json');
        landing/a.json: "{\"id\": 1}\n{\"id\": 2, \"na\n{\"id\": 3}\n"
    - {weir: run, says: ["a.json:2"]}
    - {table: t, columns: [id], rows: [1, 3]}
    - {sql: SELECT count(*) FROM quarantine(TABLE(t)), rows: [1]}
    - write:
        transformations/strict.sql: |
          CREATE OR REFRESH STREAMING TABLE strict AS SELECT 1 AS one FROM STREAM read_files(
            '${landing}', format => 'json', mode => 'FAILFAST');
    - {weir: run, exit: 1, says: ["a.json:2", MALFORMED_RECORD]}

- name: F6 a truncated gzip file loads once it is whole
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'csv', schema => 'id INT');
        landing/1.csv: "id\n1\n"
    - weir: run
    - write: {landing/2.csv.gz: !!binary H4sIAAAAAAACA8tM4TLiMuYy4QI=}
    - {weir: run, exit: 1, says: [2.csv.gz, truncated]}
    - {table: t, columns: [id], rows: [1]}
    - write: {landing/2.csv.gz: !!binary H4sIAAAAAAACA8tM4TLiMuYy4QIAKaTsUQkAAAA=}
    - weir: run
    - weir: run
    - {table: t, columns: [id], rows: [1, 2, 3, 4]}

- name: S1 to S3 new columns, wider types and nested fields need no restart
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json');
        landing/1.json: '{"id": 1, "p": {"x": 1, "y": 2}, "l": [{"x": 1}]}'
    - weir: run
    - write:
        landing/2.json: '{"id": 2, "hue": "red", "p": {"y": 4, "z": 5, "x": 3}, "l": [{"z": 6}], "n": null}'
    - weir: run
    - write: {landing/3.json: '{"id": 3, "n": {"w": 7}}'}
    - weir: run
    - sql: SELECT id, hue, p.x, p.y, p.z, l[0].z AS lz, n.w, _rescued_data FROM t
      rows:
        - 1|NULL|1|2|NULL|NULL|NULL|NULL
        - 2|red|3|4|5|6|NULL|NULL
        - 3|NULL|NULL|NULL|NULL|NULL|7|NULL

- name: S4 NULL is no change of type, and a new column can be forbidden
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schemaEvolutionMode => 'failOnNewColumns');
        landing/1.json: '{"id": 1, "box": {"w": 2}}'
    - weir: run
    - write: {landing/2.json: '{"id": 2, "box": null}'}
    - weir: run
    - {sql: "SELECT id, box.w FROM t", rows: ["1|2", "2|NULL"]}
    - write: {landing/3.json: '{"id": 3, "box": {"h": 1}}'}
    - {weir: run, exit: 1, says: [3.json, box.h]}

- name: without a rescued column, a misfit goes to the quarantine even if it is not selected
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT id FROM STREAM read_files(
            '${landing}', format => 'csv', schema => 'id INT, kg INT', schemaEvolutionMode => 'none');
        landing/1.csv: "id,kg\n1,2\n2,heavy\n"
    - weir: run
    - {table: t, columns: [id], rows: [1, 2]}
    - {sql: SELECT count(*) FROM quarantine(TABLE(t)), rows: [1]}

- name: folders and file facts are columns
  steps:
    - write:
        landing/day=2026-03-01/a b.csv: "id\n1\n"
        landing/day=2026-03-02/c.csv: "id\n22\n"
    - sql: |
        SELECT id, typeof(day) AS type, day, _metadata.file_name, _metadata.file_size,
               _metadata.file_path LIKE 'file:/%/landing/day=%' AS uri
        FROM read_files('landing')
      rows: ["1|date|2026-03-01|a%20b.csv|5|true", "22|date|2026-03-02|c.csv|6|true"]

- name: cloud_files gives text unless it is told to infer
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING LIVE TABLE t AS SELECT typeof(id) AS a, typeof(day) AS b, day
          FROM cloud_files('${landing}', 'csv', map('delimiter', ';', 'dateFormat', 'dd.MM.yyyy',
            'cloudFiles.schemaHints', 'day DATE', 'cloudFiles.maxFilesPerTrigger', '1'));
        landing/1.csv: "id;day\n1;03.04.2026\n"
    - weir: run
    - {table: t, columns: [a, b, day], rows: ["string|date|2026-04-03"]}

- name: a stream waits for its folder, and does not turn to another
  steps:
    - write:
        transformations/t.sql: |
          CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'id INT');
    - weir: run
    - write: {landing/1.json: '{"id": 1}', other/1.json: '{"id": 2}'}
    - weir: run
    - {weir: run --conf landing=other, exit: 1, says: [--full-refresh]}
    - weir: run --conf landing=other --full-refresh t
    - {table: t, columns: [id], rows: [2]}

- name: a column that one value turns into text is pointed out
  steps:
    - write:
        transformations/t.sql: CREATE MATERIALIZED VIEW t AS SELECT * FROM read_files('landing');
        landing/1.csv: "kg,note\n2.5,\nn/a,\n"
    - {weir: run, says: ["kg (holds 'n/a')", "note (no values)", schemaHints]}

- name: a warehouse inside the landing folder is not input
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t AS SELECT id FROM STREAM read_files('.', format => 'json', pathGlobFilter => '*.{json,parquet}')
        1.json: '{"id": 1}'
    - weir: run
    - {weir: run, says: [Nothing new]}
    - {weir: "sql \"SELECT * FROM read_files('/Volumes/none/raw', format => 'csv')\"", exit: 1, says: [mounts]}
