- name: the session's time zone decides how files are read, days are cut and values are stored
  steps:
    - write:
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          configuration: {spark.sql.session.timeZone: America/Los_Angeles}
        landing/1.csv: "id,at\n1,2024-03-09 23:30:00\n2,2024-03-10T07:30:00Z\n3,2024-03-10 12:00:00\n"
        transformations/t.sql: |
          CREATE STREAMING TABLE events AS SELECT * FROM STREAM read_files('landing', format => 'csv',
            header => true, schema => 'id INT, at TIMESTAMP');
          CREATE MATERIALIZED VIEW days AS SELECT date(at) AS day, count(*) AS n FROM events GROUP BY 1;
          CREATE MATERIALIZED VIEW stored (id INT, day DATE, hour INT GENERATED ALWAYS AS (hour(at)), at TIMESTAMP)
            AS SELECT id, at AS day, at FROM events;
    - weir: run
    - {sql: "SELECT id, unix_seconds(at) FROM events", rows: ["1|1710055800", "2|1710055800", "3|1710097200"]}
    - {table: days, columns: [day, n], rows: ["2024-03-09|2", "2024-03-10|1"]}
    - {table: stored, columns: [id, day, hour], rows: ["1|2024-03-09|23", "2|2024-03-09|23", "3|2024-03-10|12"]}
    - {sql: SELECT at FROM events WHERE id = 3, rows: ["2024-03-10T12:00:00.000-07:00"]}
    - {weir: sql "SELECT at FROM events WHERE id = 3", says: ["2024-03-10 12:00:00"]}
    - {weir: sql --format csv "SELECT at FROM events WHERE id = 3", says: ["2024-03-10 12:00:00"]}
    # The view's query has not been edited, but it means something else now.
    - weir: run --conf spark.sql.session.timeZone=UTC
    - {table: days, columns: [day, n], rows: ["2024-03-10|3"]}
    - {table: stored, columns: [id, day, hour], rows: ["1|2024-03-10|7", "2|2024-03-10|7", "3|2024-03-10|19"]}
    - {table: events, columns: [id], rows: [1, 2, 3]}

- name: a timeZone option overrides the session's zone
  steps:
    - write:
        landing/1.json: '{"at": "2024-01-01 00:00:00"}'
        transformations/t.sql: |
          SET spark.sql.session.timeZone = Asia/Kathmandu;
          CREATE MATERIALIZED VIEW t AS
            SELECT 'session' AS zone, string(at) AS at FROM read_files('landing', format => 'json', schema => 'at TIMESTAMP')
            UNION ALL SELECT 'option', string(at)
            FROM read_files('landing', format => 'json', schema => 'at TIMESTAMP', timeZone => 'UTC');
    - weir: run
    - {table: t, columns: [zone, at], rows: ["session|2024-01-01 00:00:00", "option|2024-01-01 05:45:00"]}

- name: SET holds for the rest of its file, and a published view keeps its settings
  steps:
    - write:
        transformations/a.sql: |
          CREATE MATERIALIZED VIEW before AS SELECT hour(TIMESTAMP'2024-01-01 00:00:00Z') AS h;
          SET spark.sql.session.timeZone = 'Asia/Tokyo';
          SET spark.sql.ansi.enabled = false;
          CREATE VIEW after AS SELECT hour(TIMESTAMP'2024-01-01 00:00:00Z') AS h, 1 / 0 AS q;
        transformations/b.sql: |
          CREATE MATERIALIZED VIEW other AS SELECT hour(TIMESTAMP'2024-01-01 00:00:00Z') AS own, * FROM after;
    - weir: run
    - {table: before, columns: [h], rows: [0]}
    - {table: other, columns: [own, h, q], rows: ["0|9|NULL"]}
    - {sql: SELECT * FROM after, rows: ["9|NULL"]}

- name: with ANSI mode off bad values become NULL, sums wrap around, and stores still fail
  steps:
    - write:
        landing/1.csv: "1,1.5,9223372036854775807\n2,x,0\n"
        transformations/t.sql: |
          SET spark.sql.ansi.enabled = false;
          CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('landing', format => 'csv',
            header => false, schema => 'id INT, text STRING, big BIGINT');
          CREATE STREAMING TABLE clean (CONSTRAINT known EXPECT (n > '0') ON VIOLATION DROP ROW)
            AS SELECT id, int(text) AS n FROM STREAM raw;
          CREATE MATERIALIZED VIEW total AS SELECT sum(big) AS big, sum(text) AS text FROM raw;
    - weir: run
    - {table: clean, columns: [id, n], rows: ["1|1"]}
    - write: {landing/2.csv: "3,2,1\n"}
    - weir: run
    - {table: total, columns: [big, text], rows: ["-9223372036854775808|3.5"]}
    - write:
        transformations/u.sql: |
          SET spark.sql.ansi.enabled = false;
          CREATE MATERIALIZED VIEW narrow (big INT) AS SELECT big FROM raw;
    - {weir: run, exit: 1, says: [CAST_OVERFLOW]}

- name: a pattern with no group gives its whole match only with ANSI mode off
  steps:
    - write:
        transformations/t.sql: CREATE MATERIALIZED VIEW t AS SELECT regexp_extract('in/a.csv', '[^/]+$') AS file
    - {weir: run, exit: 1, says: [group 1 is asked for, ask for group 0]}
    - weir: run --conf spark.sql.ansi.enabled=false
    - {table: t, columns: [file], rows: [a.csv]}

- name: a setting with a wrong value is refused
  steps:
    - {weir: sql --conf spark.sql.session.timeZone=Mars "SELECT 1", exit: 1, says: [INVALID_TIMEZONE, Mars]}
    - {weir: sql --conf spark.sql.ansi.enabled=maybe "SELECT 1", exit: 1, says: [true or false]}
    - weir: >-
        sql --conf spark.sql.session.timeZone=Europe/Paris
        "SELECT count(*) OVER (ORDER BY now() RANGE INTERVAL 1 DAY PRECEDING)"
      exit: 1
      says: [UNSUPPORTED, TIMESTAMP_NTZ]
