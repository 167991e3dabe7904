- name: B1 a full refresh that fails leaves the old rows and the old progress
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t AS SELECT 12 DIV (id - ${bad}) AS x, id
          FROM STREAM read_files('landing', format => 'json');
        landing/1.json: "{\"id\": 1}\n{\"id\": 2}\n"
        landing/2.json: '{"id": 3}'
    - weir: run --conf bad=0
    - {weir: run --full-refresh t --conf bad=3, exit: 1, says: [DIVIDE_BY_ZERO]}
    - {table: t, columns: [id, x], rows: ["1|12", "2|6", "3|4"]}
    - write: {landing/3.json: '{"id": 4}'}
    - weir: run --conf bad=0
    - {table: t, columns: [id], rows: [1, 2, 3, 4]}

- name: a full refresh spreads to the streams below, and a selection leaves the rest alone
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE raw AS SELECT id * ${k} AS id FROM STREAM read_files('landing', format => 'json');
          CREATE TEMPORARY VIEW passing AS SELECT * FROM STREAM raw;
          CREATE STREAMING TABLE copy AS SELECT * FROM STREAM passing;
          CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n FROM copy;
        landing/1.json: '{"id": 1}'
    - {weir: run --refresh total --conf k=1, exit: 1, says: [has not been built]}
    - weir: run --conf k=1
    - write: {landing/2.json: '{"id": 2}'}
    - weir: run --refresh raw --conf k=10
    - {table: raw, columns: [id], rows: [1, 20]}
    - {table: copy, columns: [id], rows: [1]}
    - weir: run --full-refresh raw --conf k=10
    - {table: copy, columns: [id], rows: [10, 20]}
    - {table: total, columns: [n], rows: [1]}
    - weir: run --full-refresh-all --conf k=100
    - {table: total, columns: [n], rows: [300]}
    - {weir: sql --release 1 "SELECT n + 41 FROM total", says: ["42"]}
    - {weir: run --refresh totl --conf k=1, exit: 1, says: ["did you mean 'total'"]}
    - weir: status
    - {weir: run --full-refresh-all --refresh raw, exit: 2}

- name: B2 a full refresh does not erase what cannot be rebuilt
  steps:
    - write:
        transformations/raw.sql: |
          CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_files(
            '${landing}', format => 'json', schema => 'id INT');
          CREATE OR REFRESH STREAMING TABLE archive TBLPROPERTIES (pipelines.reset.allowed = false)
          AS SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT');
        landing/old.json: '{"id": 1}'
        landing/new.json: '{"id": 2}'
    - weir: run
    - remove: [landing/old.json]
    - {weir: run --full-refresh raw, exit: 1, says: [old.json, --force]}
    - {weir: run --full-refresh archive --force, exit: 1, says: [pipelines.reset.allowed]}
    - {table: raw, columns: [id], rows: [1, 2]}
    - weir: run --full-refresh-all --force
    - {table: raw, columns: [id], rows: [2]}
    - {table: archive, columns: [id], rows: [1, 2]}

- name: new columns, nested fields and wider types flow down; losses are refused
  steps:
    - write:
        transformations/raw.sql: CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'json')
        transformations/copy.sql: CREATE STREAMING TABLE copy AS SELECT CAST(id AS INT) AS n, * FROM STREAM raw
        landing/1.json: '{"id": 1, "p": {"x": 1}, "a": [{"x": 1}]}'
    - weir: run
    - write:
        transformations/copy.sql: CREATE STREAMING TABLE copy AS SELECT id AS n, * FROM STREAM raw
        landing/2.json: '{"id": 5000000000, "hue": "red", "p": {"z": 5, "x": 3}, "a": [{"y": 2}]}'
    - weir: run
    - &evolved {table: copy, columns: [n, hue], rows: ["1|NULL", "5000000000|red"]}
    - {sql: "SELECT p.x, p.z, a[0].x, a[0].y FROM copy", rows: ["1|NULL|1|NULL", "3|5|NULL|2"]}
    - write: {transformations/copy.sql: "CREATE STREAMING TABLE copy AS SELECT id > 0 AS n, * FROM STREAM raw"}
    - {weir: run, exit: 1, says: ["'n'", boolean, --full-refresh copy]}
    - write: {transformations/copy.sql: "CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw"}
    - {weir: run, exit: 1, says: ["'n' is gone"]}
    - write: {transformations/copy.sql: "CREATE STREAMING TABLE copy PARTITIONED BY (hue) AS SELECT id AS n, * FROM STREAM raw"}
    - {weir: run, exit: 1, says: [partitioning]}
    - write: {transformations/copy.sql: "CREATE STREAMING TABLE copy AS SELECT id AS n, * FROM STREAM read_files('landing', format => 'json')"}
    - {weir: run, exit: 1, says: [old source]}
    - write: {transformations/copy.sql: "CREATE MATERIALIZED VIEW copy AS SELECT id AS n, * FROM raw"}
    - {weir: run, exit: 1, says: [becomes a materialized view]}
    - *evolved

- name: unconnected tables are published though another fails
  steps:
    - write:
        transformations/t.sql: |
          CREATE MATERIALIZED VIEW alone AS SELECT ${n} AS n;
          CREATE MATERIALIZED VIEW first AS SELECT ${n} AS n;
          CREATE MATERIALIZED VIEW second (CONSTRAINT one EXPECT (n = 1) ON VIOLATION FAIL UPDATE) AS SELECT * FROM first;
          CREATE MATERIALIZED VIEW third AS SELECT * FROM second;
    - weir: run --conf n=1
    - {weir: run --conf n=2, exit: 1, says: ["Skipped: third"]}
    - {table: alone, columns: [n], rows: [2]}
    - {table: first, columns: [n], rows: [1]}
    - write:
        weir.yml: "name: scenario\npublish: table\nlibraries: [{glob: {include: transformations/**}}]\n"
    - {weir: run --conf n=3, exit: 1}
    - {table: first, columns: [n], rows: [3]}
    - {table: third, columns: [n], rows: [1]}

- name: a table has one owner, and other pipelines read it
  steps:
    - write:
        transformations/t.sql: CREATE STREAMING TABLE raw AS SELECT id FROM STREAM read_files('landing', format => 'json')
        landing/1.json: '{"id": 1}'
        other.yml: "name: other\nlibraries: [{file: {path: other.sql}}]\n"
        other.sql: CREATE MATERIALIZED VIEW raw AS SELECT 1 AS id
    - weir: run
    - {weir: run --spec other.yml, exit: 1, says: ["belongs to the pipeline 'scenario'"]}
    - write: {other.sql: CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw, landing/2.json: '{"id": 2}'}
    - weir: run --spec other.yml
    - weir: run
    - weir: run --spec other.yml
    - {table: copy, columns: [id], rows: [1, 2]}
    - weir: run --full-refresh raw
    - {weir: run --spec other.yml, exit: 1, says: [--full-refresh]}
    - weir: run --spec other.yml --full-refresh copy
    - {table: copy, columns: [id], rows: [1, 2]}

- name: a shielded table below a rebuilt one whose rows come from no files is told how to go on
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE raw FLOW INSERT ONCE BY NAME SELECT 1 AS id;
          CREATE STREAMING TABLE kept TBLPROPERTIES (pipelines.reset.allowed = false)
          AS SELECT id FROM STREAM raw WITH (skipChangeCommits = ${skip});
    - weir: run --conf skip=false
    - {weir: run --full-refresh-all --conf skip=false, exit: 1, says: [skipChangeCommits], never_says: [--full-refresh]}
    - weir: run --full-refresh-all --conf skip=true
    - {table: kept, columns: [id], rows: [1]}

- name: a renamed flow and a missing folder are warned of
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW ${name} AS INSERT INTO t BY NAME
          SELECT id FROM STREAM read_files('landing', format => 'json', schema => 'id INT');
    - {weir: run --conf name=a, says: ["no file or folder 'landing'"]}
    - write: {landing/1.json: '{"id": 1}'}
    - {weir: run --conf name=a, never_says: [warning]}
    - {weir: run --conf name=b, says: [renamed, main.default.a]}
    - {weir: run --conf name=b, never_says: [warning]}

- name: a flow keeps its number of streams from one source, and may gain or lose another source
  steps:
    - write:
        transformations/raw.sql: |
          CREATE TEMPORARY VIEW landed AS SELECT id FROM STREAM read_files('landing', format => 'json');
          CREATE TEMPORARY VIEW other AS SELECT id FROM STREAM read_files('other', format => 'json');
          CREATE STREAMING TABLE raw AS SELECT id FROM STREAM landed;
        transformations/t.sql: &two_sources >
          CREATE STREAMING TABLE t AS SELECT id FROM STREAM landed UNION ALL SELECT id FROM STREAM raw
        landing/1.json: '{"id": 1}'
        other/1.json: '{"id": 2}'
    - weir: run
    - write:
        transformations/t.sql: >
          CREATE STREAMING TABLE t AS SELECT -id AS id FROM STREAM landed
          UNION ALL SELECT id FROM STREAM landed UNION ALL SELECT id FROM STREAM raw
    - {weir: run, exit: 1, says: [NEEDS_FULL_REFRESH, its streams from landing, --reset-checkpoint main.default.t]}
    - write:
        transformations/t.sql: >
          CREATE STREAMING TABLE t AS SELECT -id AS id FROM STREAM raw
          UNION ALL SELECT id FROM STREAM landed UNION ALL SELECT id FROM STREAM raw
    - {weir: run, exit: 1, says: [NEEDS_FULL_REFRESH, number or order of its streams]}
    - write:
        transformations/t.sql: >
          CREATE STREAMING TABLE t AS SELECT id FROM STREAM landed
          UNION ALL SELECT id FROM STREAM raw UNION ALL SELECT id FROM STREAM other
    - weir: run
    - write: {transformations/t.sql: *two_sources}
    - weir: run
    - {table: t, columns: [id], rows: [1, 1, 2]}

- name: a full refresh minds the files that a renamed flow read
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW ${flow} AS INSERT INTO t BY NAME SELECT id FROM STREAM read_files('landing', format => 'json');
        landing/1.json: '{"id": 1}'
        landing/2.json: '{"id": 2}'
    - weir: run --conf flow=a
    - weir: run --full-refresh t --conf flow=b
    - remove: [landing/1.json]
    - {weir: run --full-refresh t --conf flow=c, exit: 1, says: [WOULD_LOSE_DATA, 1.json]}
    - {table: t, columns: [id], rows: [1, 2]}
