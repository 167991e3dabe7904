- name: N1 N4 old dumps give history with their own versions, and a late one is reported
  steps:
    - write: &versioned
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW dumps AS AUTO CDC INTO t
          FROM SNAPSHOT (SELECT id, v FROM read_files('dumps', format => 'csv', header => true)
            WHERE _metadata.file_name = (SELECT concat(n, '.csv') FROM current_snapshot_version()))
          WITH VERSION (
            SELECT n FROM (SELECT int(regexp_extract(path, '(\\d+).csv$')) AS n FROM list_files('dumps'))
            WHERE n > coalesce((SELECT n FROM last_snapshot_version()), 0) ORDER BY n LIMIT 1)
          KEYS (id) STORED AS SCD TYPE 2;
    - write:
        dumps/10.csv: "id,v\n1,a\n2,x\n"
        dumps/20.csv: "id,v\n1,b\n2,x\n"
        dumps/30.csv: "id,v\n2,x\n"
    - weir: run
    - &three {table: t, columns: [v, __START_AT, __END_AT], rows: ["a|10|20", "b|20|30", "x|10|NULL"]}
    - sql: |
        SELECT sum(m:num_inserted_rows::int), sum(m:num_updated_rows::int), sum(m:num_deleted_rows::int)
        FROM (SELECT details:flow_progress.metrics AS m FROM event_log(TABLE(t)))
      rows: ["2|1|1"]
    - write: {dumps/15.csv: "id,v\n1,late\n", dumps/35.csv: "id,v\n2,x\n"}
    - {weir: run, says: [warning, "newer one", ": 15"]}
    - *three
    - write: {dumps/40.csv: "id,v\n1,b\n2,x\n"}
    - {weir: run, never_says: [warning]}
    - {table: t, columns: [v, __START_AT, __END_AT], rows: ["a|10|20", "b|20|30", "b|40|NULL", "x|10|NULL"]}
    - {weir: run, says: [nothing new]}
    - weir: run --full-refresh t
    - {sql: "SELECT __START_AT FROM t WHERE v = 'late'", rows: [15]}
    - remove: [dumps/10.csv]
    - {weir: run --full-refresh t, exit: 1, says: [history, --force]}

- name: N2 duplicate keys are refused, and the corrected snapshot applies
  steps:
    - write: *versioned
    - write: {dumps/1.csv: "id,v\n1,a\n"}
    - weir: run
    - write: {dumps/2.csv: "id,v\n1,b\n1,c\n"}
    - {weir: run, exit: 1, says: [snapshot 2, duplicate, "(id = 1) in 2 rows"]}
    - write: {dumps/2.csv: "id,v\n1,c\n"}
    - weir: run
    - {table: t, columns: [v, __START_AT, __END_AT], rows: ["a|1|2", "c|2|NULL"]}

- name: a struct version may name the file to read
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW dumps AS AUTO CDC INTO t
          FROM SNAPSHOT (SELECT * FROM read_files((SELECT version.path FROM current_snapshot_version()), format => 'json'))
          WITH VERSION (
            SELECT struct(modification_time, path) AS version FROM list_files('dumps')
            WHERE NOT EXISTS (SELECT 1 FROM last_snapshot_version())
               OR struct(modification_time, path) > (SELECT version FROM last_snapshot_version())
            ORDER BY modification_time, path LIMIT 1)
          KEYS (id);
        dumps/a 1.json: "{\"id\": 1, \"v\": 1}\n{\"id\": 2, \"v\": 1}"
        dumps/a 2.json: '{"id": 1, "v": 2, "w": 3}'
    - weir: run
    - {table: t, columns: [id, v, w], rows: ["1|2|3"]}
    - write: {dumps/a 3.json: '{"id": 3, "v": 2}'}
    - weir: run
    - {table: t, columns: [id, v, w], rows: ["3|2|NULL"]}

- name: a version query that does not advance is refused
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (SELECT 1 AS id) WITH VERSION (${query}) KEYS (id);
    - {weir: run --conf "query=SELECT 1 AS n", exit: 1, says: [not after the last]}
    - {weir: run --conf "query=SELECT id FROM range(2)", exit: 1, says: [several rows]}
    - {weir: run --conf "query=SELECT min(id) FROM range(0)", exit: 1, says: ["NULL"]}
    - {weir: sql "SELECT * FROM last_snapshot_version()", exit: 1, says: [WITH VERSION]}

- name: N3 a missing, a failed and an empty snapshot are told apart
  steps:
    - write:
        transformations/t.sql: |
          CREATE MATERIALIZED VIEW source AS SELECT id, 100 DIV (id - ${bad}) AS v FROM range(${n});
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (SELECT id FROM source WHERE v IS NOT NULL) KEYS (id) STORED AS SCD TYPE 2;
    - weir: run --conf n=100 --conf bad=-1
    - {weir: run --conf n=100 --conf bad=-1, says: [nothing new]}
    - {weir: run --conf n=100 --conf bad=50, exit: 1}
    - {weir: run --conf n=0 --conf bad=-1, exit: 1, says: [100 of 100, --force]}
    - {sql: "SELECT count(*), count(__END_AT) FROM t", rows: ["100|0"]}
    - weir: run --conf n=0 --conf bad=-1 --force
    - {sql: "SELECT count(*), count_if(__END_AT > __START_AT) FROM t", rows: ["100|100"]}
    - {sql: "SELECT sum(details:flow_progress.metrics.num_deleted_rows::int) FROM event_log(TABLE(t))", rows: [100]}

- name: N5 a NULL in a key makes no new version
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (
            SELECT 'n' AS site, int(NULL) AS bay, 'a' AS v WHERE rand() < 2) KEYS (site, bay) STORED AS SCD TYPE 2;
    - weir: run
    - {weir: run, says: [wrote 0 rows]}
    - weir: run
    - {table: t, columns: [site, bay, __END_AT], rows: ["n|NULL|NULL"]}

- name: B3 a full refresh upstream, in another pipeline too, is just the next snapshot
  steps:
    - write:
        transformations/t.sql: CREATE MATERIALIZED VIEW source AS SELECT 1 AS id, '${v}' AS v
        other.yml: "name: other\nlibraries: [{file: {path: other.sql}}]\n"
        other.sql: CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (SELECT * FROM source) KEYS (id) STORED AS SCD TYPE 2
    - weir: run --conf v=a
    - weir: run --spec other.yml
    - weir: run --conf v=b --full-refresh-all
    - weir: run --spec other.yml
    - {weir: run --spec other.yml --full-refresh t, exit: 1, says: [history, --force]}
    - {sql: "SELECT v, __END_AT IS NULL FROM t", rows: ["a|false", "b|true"]}

- name: a source that can never lose a key is refused
  steps:
    - write:
        landing/1.json: '{"id": 1}'
        transformations/t.sql: |
          CREATE STREAMING TABLE raw AS SELECT id FROM STREAM read_files('landing', format => 'json');
          CREATE TEMPORARY VIEW flowing AS SELECT * FROM STREAM raw;
          CREATE TEMPORARY VIEW newest AS SELECT * FROM raw WHERE id = (SELECT max(id) FROM raw);
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM SNAPSHOT (SELECT * FROM ${source}) KEYS (id);
    - {weir: run --conf source=raw, exit: 1, says: [never lose a key, AUTO CDC FROM STREAM]}
    - {weir: run --conf source=flowing, exit: 1, says: [never lose a key]}
    - weir: run --conf source=newest
    - {table: t, columns: [id], rows: [1]}

- name: a row that a rule drops from a snapshot does not delete its key
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t (CONSTRAINT positive EXPECT (v > 0) ON VIOLATION DROP ROW)
          FLOW AUTO CDC FROM SNAPSHOT (SELECT 1 AS id, ${v} AS v) KEYS (id);
    - weir: run --conf v=1
    - weir: run --conf v=-1
    - {table: t, columns: [v], rows: [1]}
    - {sql: "SELECT v FROM quarantine(TABLE(t))", rows: [-1]}

- name: the inferred types of dumps may vary, and their text is kept
  steps:
    - write: &by_path
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW dumps AS AUTO CDC INTO t
          FROM SNAPSHOT (SELECT * FROM read_files((SELECT path FROM current_snapshot_version())))
          WITH VERSION (
            WITH last AS (SELECT coalesce(max(path), '') AS seen FROM last_snapshot_version())
            SELECT path FROM list_files('dumps'), last WHERE path > seen ORDER BY path LIMIT 1)
          KEYS (id);
    - write: {dumps/1.csv: "id,n,code\n1,5,\n", dumps/2.csv: "id,n,code\n1,,1.50\n"}
    - weir: run
    - {sql: "SELECT n, typeof(n), code = '1.50' FROM t", rows: ["NULL|int|true"]}
    - write: {dumps/3.json: '{"id": 1, "n": 2, "code": 12}'}
    - {weir: run, never_says: [warning]}
    - {table: t, columns: [n, code], rows: ["2|12"]}
    - write: {dumps/4.csv: "id,n,code\n1,many,x\n"}
    - {weir: run, exit: 1, says: ["'n' as string"]}
    - write: {dumps/4.csv: "id,n,code\n"}
    - weir: run
    - {table: t, columns: [id], rows: []}

- name: a column that is lost and comes back in one update is compared with the table's value
  steps:
    - write: *by_path
    - write:
        dumps/1.csv: "id,v,w\n1,a,x\n"
        dumps/2.csv: "id,v\n1,a\n"
        dumps/3.csv: "id,v,w\n1,a,\n"
    - weir: run
    - {table: t, columns: [v, w], rows: ["a|NULL"]}

- name: a record that cannot be read is not taken for a delete
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW latest AS AUTO CDC INTO t
          FROM SNAPSHOT (SELECT * FROM read_files('dump', format => 'json', schema => 'id INT')) KEYS (id);
        dump/now.json: "{\"id\": 1}\n{\"id\": 2}"
    - weir: run
    - write: {dump/now.json: "{\"id\": 1}\n{\"id\""}
    - {weir: run, exit: 1, says: [delete 1 key, 1 malformed record, --force]}
    - {table: t, columns: [id], rows: [1, 2]}
    - weir: run --force
    - {table: t, columns: [id], rows: [1]}

- name: a version query may use the fields of the last version in a common table
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW counted AS AUTO CDC INTO t FROM SNAPSHOT (SELECT 1 AS id, version.n FROM current_snapshot_version())
          WITH VERSION (
            WITH later AS (SELECT struct(id AS n) AS version FROM range(2)
              WHERE id > coalesce((SELECT version.n FROM last_snapshot_version()), -1))
            SELECT version FROM later ORDER BY 1 LIMIT 1)
          KEYS (id) STORED AS SCD TYPE 2;
    - weir: run
    - {sql: "SELECT n, __END_AT.n AS ended FROM t", rows: ["0|1", "1|NULL"]}

- name: a snapshot that backfills a live feed is compared with the rows of its own time
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW live AS AUTO CDC INTO t FROM STREAM read_files('live', format => 'csv')
            KEYS (id) SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2;
        live/1.csv: "id,v,seq\n1,b,5\n1,a,7\n2,x,7\n3,p,1\n4,q,1\n"
    - weir: run
    - write:
        transformations/u.sql: |
          CREATE FLOW past AS AUTO CDC ONCE INTO t FROM SNAPSHOT (SELECT * FROM VALUES (1, 'a'), (4, 'q') AS old(id, v))
          WITH VERSION (SELECT 3 AS version WHERE NOT EXISTS (SELECT 1 FROM last_snapshot_version()))
          KEYS (id) STORED AS SCD TYPE 2;
    - weir: run
    - write: {live/2.csv: "id,v,seq\n4,r,2\n"}
    - weir: run
    - table: t
      columns: [v, __START_AT, __END_AT]
      rows: ["a|3|5", "b|5|7", "a|7|NULL", "x|7|NULL", "p|1|3", "q|1|2", "r|2|3", "q|3|NULL"]
