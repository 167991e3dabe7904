- name: E1 a NULL condition is a violation, and each row is in one place
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels (
            CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW, CONSTRAINT noted EXPECT (kg > 0)
          ) AS SELECT * FROM STREAM read_files('landing', format => 'csv', schema => 'id INT, kg INT', header => true);
        landing/1.csv: "id,kg\n1,3\n2,-1\n3,\n"
    - weir: run
    - {table: parcels, columns: [id, kg], rows: ["1|3"]}
    - {sql: "SELECT id, kg FROM quarantine(TABLE(parcels))", rows: ["2|-1", "3|NULL"]}
    - sql: &counts |
        SELECT rule.name, sum(rule.passed_records), sum(rule.failed_records)
        FROM (SELECT explode(from_json(details:flow_progress.data_quality.expectations,
                'array<struct<name:string,passed_records:bigint,failed_records:bigint>>')) AS rule
              FROM event_log(TABLE(parcels))) GROUP BY ALL
      rows: ["heavy|1|2", "noted|1|2"]
    - write:
        transformations/strict.sql: |
          CREATE MATERIALIZED VIEW strict (CONSTRAINT known EXPECT (x > 0) ON VIOLATION FAIL UPDATE)
          AS SELECT CAST(NULL AS INT) AS x;
    - {weir: run, exit: 1, says: [known, "x = null"]}

- name: E2 a failed rule commits nothing, shows the row, and loses nothing
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels (CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION FAIL UPDATE)
          AS SELECT * FROM STREAM read_files('landing', format => 'csv', header => true);
        landing/1.csv: "kg\n3\n-1\n4\n"
    - {weir: run, exit: 1, says: ["p.sql:1", heavy, "kg = -1", nothing was published]}
    - {weir: sql "SELECT * FROM parcels", exit: 1}
    - {sql: *counts, rows: ["heavy|2|1"]}
    - {weir: status, exit: 1, says: [failed, heavy]}
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels (CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW)
          AS SELECT * FROM STREAM read_files('landing', format => 'csv', header => true);
    - weir: run
    - weir: run
    - {table: parcels, columns: [kg], rows: [3, 4]}

- name: E4 a row is counted once, though its update fails first and it breaks two rules
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels (
            CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW,
            CONSTRAINT named EXPECT (name IS NOT NULL) ON VIOLATION DROP ROW
          ) AS SELECT * FROM STREAM read_files('landing', format => 'csv', header => true);
          CREATE MATERIALIZED VIEW total AS SELECT sum(kg) / ${divisor} AS kg FROM parcels;
        landing/1.csv: "kg,name\n1,a\n2,b\n-3,\n4,d\n5,e\n"
    - {weir: run --conf divisor=0, exit: 1, says: [DIVIDE_BY_ZERO, "p.sql:5", held back]}
    - {weir: sql --staged "SELECT sum(kg) FROM parcels", says: ["12"]}
    - weir: run --conf divisor=1
    - {table: parcels, columns: [kg], rows: [1, 2, 4, 5]}
    - {sql: *counts, rows: ["heavy|4|1", "named|4|1"]}
    - sql: SELECT sum(details:flow_progress.data_quality.dropped_records::int) FROM event_log(TABLE(parcels))
      rows: [1]
    - sql: SELECT kg, concat_ws(' ', _quarantine.rules) FROM quarantine(TABLE(parcels))
      rows: ["-3|heavy named"]

- name: a rule that fails the update still counts every row
  steps:
    - write:
        transformations/p.sql: |
          CREATE MATERIALIZED VIEW parcels (CONSTRAINT odd EXPECT (id % 1000 > 0) ON VIOLATION FAIL UPDATE)
          AS SELECT id FROM range(300000);
    - {weir: run, exit: 1, says: [300 rows]}
    - {sql: *counts, rows: ["odd|299700|300"]}

- name: the rules of a view count all its rows, whatever its reader filters
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING LIVE VIEW clean (CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW)
          AS SELECT id, kg FROM STREAM read_files('landing', format => 'csv', header => true);
          CREATE STREAMING TABLE parcels AS SELECT id FROM STREAM(LIVE.clean) WHERE id < 3;
        landing/1.csv: "id,kg\n1,1\n2,0\n3,3\n4,-4\n"
    - weir: run
    - {table: parcels, columns: [id], rows: [1]}
    - {sql: *counts, rows: ["heavy|2|2"]}
    - sql: SELECT _quarantine.dataset, _quarantine.text:kg FROM quarantine(TABLE(parcels))
      rows: ["clean|0", "clean|-4"]

- name: a value with no rescued-data column to go to is quarantined
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels AS SELECT id, kg
          FROM STREAM read_files('landing', format => 'csv', header => true, schemaHints => 'kg INT');
        landing/1.csv: "id,kg\n1,1\n2,heavy\n"
    - {weir: run, says: [rescued, "'kg'"]}
    - {table: parcels, columns: [id, kg], rows: ["1|1", "2|NULL"]}
    - sql: SELECT _quarantine.reason, _quarantine.line, _quarantine.text:kg FROM quarantine(TABLE(parcels))
      rows: ["rescued|3|heavy"]

- name: a view's quarantine follows its rows, and can be turned off
  steps:
    - write:
        transformations/p.sql: |
          CREATE MATERIALIZED VIEW small (CONSTRAINT small EXPECT (id < 2) ON VIOLATION DROP ROW)
          TBLPROPERTIES (weir.quarantine = ${keep}) AS SELECT id FROM range(${n});
    - weir: run --conf n=4 --conf keep=true
    - {sql: "SELECT id FROM quarantine(TABLE(small))", rows: [2, 3]}
    - weir: run --conf n=3 --conf keep=true
    - {sql: "SELECT id FROM quarantine(TABLE(small))", rows: [2]}
    - weir: run --conf n=5 --conf keep=false
    - {sql: "SELECT id FROM quarantine(TABLE(small))", rows: []}
    - {table: small, columns: [id], rows: [0, 1]}
