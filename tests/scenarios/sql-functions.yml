- name: scalar functions take defaults and named arguments, from any file
  steps:
    - write:
        transformations/a.sql: |
          CREATE MATERIALIZED VIEW priced (CONSTRAINT cheap EXPECT (gross(id) < 3) ON VIOLATION DROP ROW)
          AS SELECT id, gross(id) AS a, gross(rate => 1, net => id) AS b, default.label(id) AS c
          FROM range(4);
        transformations/z.sql: |
          CREATE TEMPORARY FUNCTION gross(net DECIMAL(9,2), rate DECIMAL(3,2) DEFAULT 0.25 COMMENT 'VAT')
          RETURNS DECIMAL(9,2) DETERMINISTIC CONTAINS SQL RETURN net * (1 + gross.rate);
          CREATE OR REPLACE FUNCTION label(n INT) RETURN SELECT concat('#', gross(n, 0));
    - weir: run
    - table: priced
      columns: [id, a, b, c]
      rows: ["0|0|0|#0.00", "1|1.25|2|#1.00", "2|2.5|4|#2.00"]
    - sql: SELECT main.default.label(sum(id)) AS l, transform(array(4), x -> gross(x))[0] AS g FROM priced
      rows: ["#3.00|5"]
    - sql: DESCRIBE QUERY SELECT gross(1, 0), label(n => 1)
      rows: ["gross(1, 0)|decimal(9,2)", "main.default.label(1)|string"]
    - weir: sql "SELECT gross(rate => 1)"
      exit: 1
      says: [WRONG_ARGUMENT_COUNT, "'net' is not given"]
    - write:
        transformations/z.sql: |
          CREATE TEMPORARY FUNCTION gross(net INT, rate INT DEFAULT 1) RETURN net * (1 + rate);
          CREATE FUNCTION label(n INT) RETURN 'new';
    - weir: run
    - table: priced
      columns: [id, a, c]
      rows: ["0|0|new", "1|2|new"]

- name: the tables that functions read are dependencies
  steps:
    - write:
        landing/1.csv: "k,v\n1,10\n1,20\n2,5\n"
        transformations/a.sql: |
          CREATE MATERIALIZED VIEW report AS
          SELECT id, total(id) AS total, big.v FROM range(1, 3), LATERAL above(id, 9) AS big;
          CREATE FUNCTION total(k INT) RETURNS BIGINT READS SQL DATA
          RETURN SELECT sum(v) FROM above(total.k);
          CREATE FUNCTION above(key INT, least INT DEFAULT 0) RETURNS TABLE (v BIGINT)
          RETURN SELECT v FROM facts WHERE k = key AND v > least;
          CREATE STREAMING TABLE facts AS
          SELECT int(k) AS k, int(v) AS v FROM STREAM read_files('landing', format => 'csv');
    - weir: run
    - table: report
      columns: [id, total, v]
      rows: ["1|30|10", "1|30|20"]
    - write: {landing/2.csv: "k,v\n2,50\n"}
    - weir: run
    - table: report
      columns: [id, total, v]
      rows: ["1|30|10", "1|30|20", "2|55|50"]
    - sql: WITH facts AS (SELECT 2 AS k, 1 AS v) SELECT above.v FROM above(least => 6, key => 2)
      rows: ["50"]

- name: a function keeps the schema and the settings of its definition
  steps:
    - write:
        transformations/a.sql: |
          USE SCHEMA lib;
          SET TIME ZONE 'Asia/Tokyo';
          CREATE MATERIALIZED VIEW t AS SELECT 'lib' AS s;
          CREATE FUNCTION whose() RETURN (SELECT s FROM t);
          CREATE FUNCTION local_hour(n BIGINT) RETURN hour(CAST(n AS TIMESTAMP));
        transformations/b.sql: |
          CREATE MATERIALIZED VIEW t AS
          SELECT lib.whose() AS s, lib.local_hour(0) AS there, hour(CAST(0 AS TIMESTAMP)) AS here;
    - weir: run
    - table: t
      columns: [s, there, here]
      rows: ["lib|9|0"]

- name: a random argument is drawn once
  steps:
    - write:
        transformations/a.sql: |
          CREATE FUNCTION nothing(x DOUBLE) RETURN x - x;
          CREATE MATERIALIZED VIEW t AS SELECT max(abs(nothing(rand()))) AS x FROM range(100);
    - weir: run
    - table: t
      columns: [x]
      rows: ["0"]

- name: functions that cannot run are refused
  steps:
    - write:
        transformations/a.sql: |
          CREATE FUNCTION f(x INT) RETURN g(x);
          CREATE FUNCTION g(x INT) RETURN f(x) + 1;
          CREATE FUNCTION twice(x INT) RETURN x + x;
          CREATE FUNCTION t4(x INT) RETURN twice(twice(twice(twice(x))));
          CREATE FUNCTION t16(x INT) RETURN t4(t4(t4(t4(x))));
          CREATE FUNCTION peek() RETURN id;
          CREATE MATERIALIZED VIEW t AS SELECT f(1) AS x;
    - weir: run
      exit: 1
      says: ["a.sql:2", "'main.default.f' calls itself"]
    - weir: sql "SELECT t16(t16(id)) FROM range(1)"
      exit: 1
      says: [LIMIT_EXCEEDED]
    - weir: sql "SELECT peek() FROM range(1)"
      exit: 1
      says: [UNKNOWN_COLUMN]
    - write: {transformations/b.sql: "CREATE VIEW v AS SELECT twice(1) AS x;"}
    - weir: dry-run
      exit: 1
      says: [UNSUPPORTED, "published view"]
    - write: {transformations/b.sql: "CREATE OR REPLACE FUNCTION twice(x INT) RETURN 2 * x;"}
    - weir: dry-run
      exit: 1
      says: [DUPLICATE_NAME, "a.sql:3"]
    - write: {transformations/b.sql: "CREATE FUNCTION p(x INT) RETURNS INT LANGUAGE PYTHON AS 'x';"}
    - weir: dry-run
      exit: 1
      says: [UNSUPPORTED, "another language"]

- name: a view follows a function in its rule
  steps:
    - write:
        transformations/a.sql: |
          CREATE MATERIALIZED VIEW v (CONSTRAINT c EXPECT (ok(id)) ON VIOLATION DROP ROW)
          AS SELECT id FROM range(3);
        transformations/f.sql: CREATE FUNCTION ok(x BIGINT) RETURN x > 0
    - weir: run
    - write: {transformations/f.sql: CREATE FUNCTION ok(x BIGINT) RETURN x > 1}
    - weir: run
    - table: v
      columns: [id]
      rows: ["2"]
