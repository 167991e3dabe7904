- name: pivots and recursive queries follow their inputs
  steps:
    - write:
        landing/1.csv: "id,boss,team\n1,,a\n2,1,a\n3,2,b\n"
        transformations/a.sql: |
          CREATE STREAMING TABLE staff AS FROM STREAM read_files('landing', format => 'csv')
          |> SELECT int(id) AS id, int(boss) AS boss, team;
          CREATE STREAMING TABLE numbers AS
          SELECT * FROM STREAM staff UNPIVOT (n FOR role IN (id, boss));
          CREATE MATERIALIZED VIEW teams AS
          SELECT * FROM (SELECT id % 2 AS odd, team FROM staff) PIVOT (count(*) FOR team IN ('a', 'b'));
          CREATE TEMPORARY VIEW chain AS WITH RECURSIVE chain AS (
            SELECT id, 0 AS depth FROM staff WHERE boss IS NULL
            UNION ALL SELECT staff.id, depth + 1 FROM staff JOIN chain ON boss = chain.id)
          SELECT * FROM chain;
          CREATE MATERIALIZED VIEW depths AS SELECT * FROM chain;
          CREATE STREAMING TABLE first_depths;
          CREATE FLOW fill AS INSERT ONCE INTO first_depths BY NAME SELECT * FROM chain;
    - weir: run
    - write: {landing/2.csv: "id,boss,team\n4,3,b\n"}
    - weir: run
    - table: teams
      columns: [odd, a, b]
      rows: ["0|1|1", "1|1|1"]
    - table: depths
      columns: [id, depth]
      rows: ["1|0", "2|1", "3|2", "4|3"]
    - table: first_depths
      columns: [id, depth]
      rows: ["1|0", "2|1", "3|2"]
    - sql: SELECT role, count(*) FROM numbers GROUP BY role
      rows: ["id|4", "boss|3"]
    - write:
        transformations/b.sql: |
          CREATE STREAMING TABLE wrong AS WITH RECURSIVE r AS (
            SELECT id FROM STREAM staff UNION ALL SELECT id - 1 FROM r WHERE id > 0) SELECT * FROM r;
    - weir: dry-run
      exit: 1
      says: [UNSUPPORTED, "cannot read a stream"]

- name: a recursion stops at a million rows unless LIMIT says otherwise
  steps:
    - weir: >-
        sql "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r, range(4) WHERE n < 11)
        SELECT count(*) FROM r"
      exit: 1
      says: [RECURSION_ROW_LIMIT_EXCEEDED, LIMIT ALL]
    - sql: >-
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r, range(4) WHERE n < 11)
        SELECT count(*) FROM r LIMIT ALL
      rows: ["1398101"]
