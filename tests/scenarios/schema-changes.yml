- name: S1 S3 new columns and nested fields reach views, CDC targets and the quarantine
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'json',
            schemaHints => 'm MAP<STRING, STRUCT<x: INT>>');
          CREATE STREAMING TABLE silver (CONSTRAINT known EXPECT (id > 0) ON VIOLATION DROP ROW)
          AS SELECT * FROM STREAM bronze;
          CREATE MATERIALIZED VIEW gold AS SELECT * FROM silver;
          CREATE STREAMING TABLE scd1;
          CREATE FLOW a AS AUTO CDC INTO scd1 FROM STREAM silver KEYS (id) SEQUENCE BY seq;
          CREATE STREAMING TABLE scd2;
          CREATE FLOW b AS AUTO CDC INTO scd2 FROM STREAM silver KEYS (id) SEQUENCE BY seq
          COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2;
        landing/1.json: |
          {"id": 1, "seq": 1, "p": {"x": 1, "y": 2}, "l": [{"x": 1, "y": 2}], "m": {"k": {"x": 1}}}
          {"id": 3, "seq": 1, "p": {"x": 7}}
          {"id": -1, "seq": 1, "p": {"x": 1}}
    - weir: run
    - write:
        landing/2.json: |
          {"id": 1, "seq": 2, "hue": "red", "p": {"y": 4, "z": 5, "x": 3}, "l": [{"y": 4, "z": 5, "x": 3}]}
          {"id": 3, "seq": 2, "p": {"x": 7}}
          {"id": -2, "seq": 2, "hue": "tan", "p": {"z": 9}}
    - weir: run
    - {table: gold, columns: [id, hue], rows: ["1|NULL", "1|red", "3|NULL", "3|NULL"]}
    - sql: SELECT id, hue, p.x, p.y, p.z, l[0].x AS a, l[0].z AS b FROM scd1
      rows: ["1|red|3|4|5|3|5", "3|NULL|7|NULL|NULL|NULL|NULL"]
    - sql: SELECT id, p.x, p.z, l[0].y, m['k'].x AS mx, __START_AT, __END_AT FROM scd2
      rows: ["1|1|NULL|2|1|1|2", "1|3|5|4|NULL|2|NULL", "3|7|NULL|NULL|NULL|1|NULL"]
    - {sql: "SELECT id, hue, p.x, p.z FROM quarantine(TABLE(silver))", rows: ["-1|NULL|1|NULL", "-2|tan|NULL|9"]}

- name: S2 an inferred column widens again and again, as a key and as a partition too
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE bronze PARTITIONED BY (id) AS SELECT * FROM STREAM read_files('landing', format => 'csv');
          CREATE STREAMING TABLE latest;
          CREATE FLOW a AS AUTO CDC INTO latest FROM STREAM bronze KEYS (id) SEQUENCE BY seq;
          CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM latest;
        landing/1.csv: "id,seq,n\n1,1,5\n2,1,6\n"
    - weir: run
    - write: {landing/2.csv: "id,seq,n\n5000000000,2,5000000000\n"}
    - weir: run
    - write: {landing/3.csv: "id,seq,n\n2,3,0.25\n"}
    - weir: run
    - {table: bronze, columns: [id, n], rows: ["1|5", "2|6", "5000000000|5000000000", "2|0.25"]}
    - {table: latest, columns: [id, n], rows: ["1|5", "2|0.25", "5000000000|5000000000"]}
    - {table: total, columns: [n], rows: [5000000005.25]}

- name: each widening of a query's column keeps the old values
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t AS SELECT CAST(id AS ${a}) AS a, CAST(id AS ${b}) AS b,
            CAST(id + 0.5 AS ${c}) AS c, CAST(id + 0.25 AS ${d}) AS d, CAST('2026-01-02' AS ${e}) AS e
          FROM STREAM read_files('landing', format => 'json');
          CREATE STREAMING TABLE below AS SELECT * FROM STREAM t;
        landing/1.json: '{"id": 1}'
    - weir: run --conf a=TINYINT --conf b=INT --conf c=FLOAT --conf d=DECIMAL(4,2) --conf e=DATE
    - write: {landing/2.json: '{"id": 1000}'}
    - weir: run --conf a=SMALLINT --conf b=DOUBLE --conf c=DOUBLE --conf d=DECIMAL(30,4) --conf e=TIMESTAMP_NTZ
    - table: below
      columns: [a, b, c, d, e]
      rows: ["1|1|1.5|1.25|2026-01-02 00:00:00", "1000|1000|1000.5|1000.25|2026-01-02 00:00:00"]

- name: a declared schema gains a column and widens one, with no new input
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t (${columns}) AS SELECT id FROM STREAM read_files('landing', format => 'json', schema => 'id INT');
          CREATE STREAMING TABLE below AS SELECT * FROM STREAM t;
        landing/1.json: '{"id": 1}'
    - weir: run --conf "columns=id INT"
    - weir: run --conf "columns=id BIGINT, hue STRING"
    - {table: below, columns: [id, hue], rows: ["1|NULL"]}
    - {weir: 'sql "DESCRIBE QUERY SELECT id FROM below"', says: [bigint]}
    - {weir: 'run --conf "columns=id INT, hue STRING"', exit: 1, says: [narrows, "'id' is used by below"]}
    - {weir: 'run --conf "columns=id BIGINT"', exit: 1, says: ["'hue' is used by below"]}

- name: S5 a rename is refused before any write, naming those who use the column
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'json');
          CREATE STREAMING TABLE silver AS SELECT id, ${cost}, ${p} AS p FROM STREAM bronze;
          CREATE MATERIALIZED VIEW spending AS SELECT sum(cost) AS n FROM silver;
          CREATE MATERIALIZED VIEW counted AS WITH s AS (SELECT * FROM silver) SELECT count(id) AS n FROM s;
          CREATE STREAMING TABLE copied AS SELECT * FROM STREAM silver;
          CREATE VIEW dear AS SELECT id FROM copied WHERE cost > 9;
          CREATE MATERIALIZED VIEW across AS SELECT p.x FROM silver;
          CREATE MATERIALIZED VIEW upward AS SELECT p.y FROM silver;
        landing/1.json: '{"id": 1, "cost": 5, "p": {"x": 1, "y": 2}}'
    - weir: run --conf cost=cost --conf p=p
    - write: {landing/2.json: '{"id": 2, "cost": 6}'}
    - &renamed
      weir: run --conf "cost=cost AS price" --conf p=p
      exit: 1
      says: ["t.sql:2", "'cost' is used by spending, copied, dear\n", --full-refresh silver]
      never_says: [running]
    - *renamed
    - weir: run --conf cost=cost --conf "p=named_struct('x', p.x)"
      exit: 1
      says: ["'p.y' is used by copied, upward"]
      never_says: [running]
    - {table: bronze, columns: [id], rows: [1]}
    - weir: run --conf "cost=cost, cost AS price" --conf p=p
    - {table: copied, columns: [cost, price], rows: ["5|NULL", "6|6"]}

- name: narrower and incompatible types are refused, at any depth, and again on the next run
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'json');
          CREATE STREAMING TABLE t AS SELECT id, ${v} AS v FROM STREAM bronze;
          CREATE MATERIALIZED VIEW reader AS SELECT v FROM t;
        landing/1.json: '{"id": 1}'
    - weir: run --conf "v=map('k', array(named_struct('x', id)))"
    - write: {landing/2.json: '{"id": 2}'}
    - &narrowed
      weir: run --conf "v=map('k', array(named_struct('x', int(id))))"
      exit: 1
      says: [narrows from bigint to int, is used by reader]
      never_says: [running]
    - *narrowed
    - {weir: "run --conf \"v=map('k', array(named_struct('x', double(id))))\"", exit: 1, says: [from bigint to double], never_says: [running]}
    - {weir: "run --conf \"v=map(1, array(named_struct('x', id)))\"", exit: 1, says: [v.key, is used by reader], never_says: [running]}
    - {weir: "run --conf \"v=map('k', array(named_struct('y', id)))\"", exit: 1, says: [gone or renamed], never_says: [running]}
    - {weir: run --conf v=id, exit: 1, says: [to bigint], never_says: [running]}
    - {table: bronze, columns: [id], rows: [1]}
    - weir: run --conf v=id --full-refresh t --refresh bronze,reader
    - {table: reader, columns: [v], rows: [1, 2]}

- name: new keys and new partitioning are refused before any write, naming what is below
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('landing', format => 'json');
          CREATE STREAMING TABLE t PARTITIONED BY (${by});
          CREATE FLOW f AS AUTO CDC INTO t FROM STREAM bronze KEYS (${keys}) SEQUENCE BY seq;
          CREATE MATERIALIZED VIEW reader AS SELECT count(*) AS n FROM t;
        landing/1.json: '{"id": 1, "site": "a", "seq": 1}'
    - weir: run --conf by=site --conf keys=id
    - write: {landing/2.json: '{"id": 2, "site": "b", "seq": 1}'}
    - &keys {weir: 'run --conf by=site --conf keys=id,site', exit: 1, says: [keys, "downstream of 't': reader"], never_says: [running]}
    - *keys
    - &partitioning {weir: run --conf by=id --conf keys=id, exit: 1, says: [partitioning, "downstream of 't': reader"], never_says: [running]}
    - *partitioning
    - weir: run --conf by=site --conf keys=id
    - {table: reader, columns: [n], rows: [2]}

- name: a replaced source is refused, be it another path, format or table
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE one AS SELECT * FROM STREAM read_files('${path}', format => '${format}', schema => 'id INT');
          CREATE STREAMING TABLE two AS SELECT * FROM STREAM read_files('other', format => 'json', schema => 'id INT');
          CREATE STREAMING TABLE below AS SELECT * FROM STREAM ${table};
        landing/1.json: '{"id": 1}'
        other/1.json: '{"id": 2}'
    - weir: run --conf path=landing --conf format=json --conf table=one
    - write: {other/2.json: '{"id": 3}', landing/2.json: '{"id": 4}'}
    - &path {weir: run --conf path=other --conf format=json --conf table=one, exit: 1, says: [cannot turn to, "downstream of 'one': below"], never_says: [running]}
    - *path
    - &format {weir: run --conf path=landing --conf format=csv --conf table=one, exit: 1, says: ["t.sql:1", json, csv, --full-refresh], never_says: [running]}
    - *format
    - &table {weir: run --conf path=landing --conf format=json --conf table=two, exit: 1, says: [old source], never_says: [running]}
    - *table
    - weir: run --conf path=landing --conf format=json --conf table=one
    - {table: below, columns: [id], rows: [1, 4]}

- name: a refusal says what a full refresh would cost
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t TBLPROPERTIES (pipelines.reset.allowed = ${allowed})
          AS SELECT ${id} AS id FROM STREAM read_files('landing', format => 'json');
        landing/old.json: '{"id": 1}'
        landing/new.json: '{"id": 2}'
    - weir: run --conf id=id --conf allowed=true
    - {weir: run --conf id=true --conf allowed=true, exit: 1, never_says: [--force, reset.allowed]}
    - {weir: run --conf id=true --conf allowed=false, exit: 1, says: [pipelines.reset.allowed]}
    - remove: [landing/old.json]
    - {weir: run --conf id=true --conf allowed=true, exit: 1, says: [--force, old.json]}

- name: a column that files stop bringing is kept, and a snapshot's is shown as inactive
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('landing', format => 'csv');
          CREATE STREAMING TABLE history;
          CREATE FLOW f AS AUTO CDC INTO history FROM SNAPSHOT (SELECT * FROM read_files('dump', format => 'csv'))
          KEYS (id) STORED AS SCD TYPE 2;
        landing/1.csv: "id,fax\n1,x\n"
        dump/all.csv: "id,fax\n1,x\n"
    - weir: run
    - write: {landing/2.csv: "id\n2\n", dump/all.csv: "id\n1\n2\n"}
    - {weir: plan, says: [compare snapshot, deactivate fax]}
    - weir: run
    - {table: t, columns: [id, fax], rows: ["1|x", "2|NULL"]}
    - {table: history, columns: [id, fax], rows: ["1|x", "2|NULL"]}

- name: a snapshot's column cannot turn to an unrelated type
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW f AS AUTO CDC INTO t FROM SNAPSHOT (SELECT 1 AS id, ${v} AS v) KEYS (id);
          CREATE MATERIALIZED VIEW reader AS SELECT v FROM t;
    - weir: run --conf v=1
    - {weir: run --conf v=true, exit: 1, says: ["'v' is used by reader", cast it, --full-refresh t], never_says: [running]}
    - weir: run --conf v=true --full-refresh-all
    - {table: reader, columns: [v], rows: ["true"]}

- name: a materialized view takes any change
  steps:
    - write: {transformations/t.sql: "CREATE MATERIALIZED VIEW v PARTITIONED BY (${by}) AS SELECT ${columns}"}
    - weir: run --conf by=a --conf "columns=1 AS a, 5000000000 AS b, 3 AS c"
    - {weir: 'plan --conf by=d --conf "columns=true AS a, 2 AS b, 4 AS d"', says: [recompute, drop c, retype b from bigint to int]}
    - weir: run --conf by=d --conf "columns=true AS a, 2 AS b, 4 AS d"
    - {table: v, columns: [a, b, d], rows: ["true|2|4"]}

- name: a dataset that leaves the code stays readable, and returns without repeating rows
  steps:
    - write:
        transformations/raw.sql: CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'json')
        transformations/rest.sql: &rest |
          CREATE STREAMING TABLE copy AS SELECT * FROM STREAM raw;
          CREATE STREAMING TABLE direct AS SELECT * FROM STREAM read_files('landing', format => 'json');
          CREATE MATERIALIZED VIEW total AS SELECT sum(id) AS n FROM copy;
        landing/1.json: '{"id": 1}'
    - weir: run
    - remove: [transformations/rest.sql]
    - write: {landing/2.json: '{"id": 2, "hue": "red"}'}
    - {weir: plan, says: [inactive, copy, direct, total, 1 table would change]}
    - weir: run
    - {weir: status, says: [inactive]}
    - {table: copy, columns: [id], rows: [1]}
    - {sql: SELECT n FROM total, rows: [1]}
    - write: {transformations/rest.sql: *rest}
    - {weir: plan, says: [1 new row in raw, 1 new file], never_says: [inactive]}
    - weir: run
    - {table: copy, columns: [id, hue], rows: ["1|NULL", "2|red"]}
    - {table: direct, columns: [id, hue], rows: ["1|NULL", "2|red"]}
    - {table: total, columns: [n], rows: [3]}

- name: pipelines.dropInactiveTables is refused by name
  steps:
    - write: {transformations/t.sql: "CREATE MATERIALIZED VIEW v AS SELECT 1 AS n"}
    - weir: run --conf pipelines.dropInactiveTables=false
    - {weir: run --conf pipelines.dropInactiveTables=true, exit: 1, says: [dropInactiveTables]}
    - write: {transformations/a.sql: "SET pipelines.dropInactiveTables = true"}
    - {weir: run, exit: 1, says: ["a.sql:1", dropInactiveTables]}

- name: S5 a declared column does not silently turn to NULL
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t (id BIGINT, cost BIGINT)
          AS SELECT ${columns} FROM STREAM read_files('landing', format => 'json');
        landing/1.json: '{"id": 1, "cost": 5}'
    - weir: run --conf columns=id,cost
    - write: {landing/2.json: '{"id": 2, "cost": 6}'}
    - {weir: run --conf columns=id, exit: 1, says: ["'cost'", NULL AS cost], never_says: [running]}
    - weir: run --conf "columns=id, NULL AS cost"
    - {table: t, columns: [id, cost], rows: ["1|5", "2|NULL"]}

- name: a stream may change its evolution mode and its hints
  steps:
    - write:
        transformations/t.sql: CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('landing', format => 'json', ${options})
        landing/1.json: '{"id": 1, "p": {"x": 1}}'
    - weir: run --conf "options=schemaEvolutionMode => 'rescue'"
    - write: {landing/2.json: '{"id": 2, "hue": "red", "p": {"x": 2, "y": 3}}'}
    - weir: run --conf "options=schemaEvolutionMode => 'rescue'"
    - write: {landing/3.json: '{"id": 3, "hue": "tan", "p": {"y": 4}}'}
    - weir: run --conf "options=schemaEvolutionMode => 'addNewColumns'"
    - sql: SELECT id, hue, p.y, _rescued_data:hue AS a, _rescued_data IS NULL AS b FROM t
      rows: ["1|NULL|NULL|NULL|true", "2|NULL|NULL|red|false", "3|tan|4|NULL|true"]
    - {weir: "run --conf \"options=schemaHints => 'id INT'\"", exit: 1, says: [narrows]}
    - {weir: "run --conf \"options=schema => 'id BIGINT', schemaEvolutionMode => 'addNewColumns'\"", exit: 1, says: [schemaHints]}
    - {weir: "run --conf \"options=schemaEvolutionMode => 'rescu'\"", exit: 1, says: [rescue]}
