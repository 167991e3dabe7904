- name: E5 a check sees the whole staged table, and no reader sees what it rejects
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          configuration: {most: 1}
          checks:
            - name: one_row_per_id
              sql: SELECT id, count(*) AS n FROM orders GROUP BY id HAVING n > ${most}
        transformations/p.sql: &orders |
          CREATE STREAMING TABLE orders
          AS SELECT * FROM STREAM read_files('orders', format => 'json', schema => 'id INT');
          CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM orders;
          CREATE STREAMING TABLE others
          AS SELECT * FROM STREAM read_files('others', format => 'json', schema => 'id INT');
        orders/1.json: '{"id": 8}'
        others/1.json: '{"id": 1}'
    - weir: run
    - {weir: run --json, says: ['"name":"one_row_per_id","state":"unchanged"']}
    - write: {orders/2.json: '{"id": 8}', others/2.json: '{"id": 2}'}
    - {weir: run, exit: 1, says: ["weir.yml:5", CHECK_FAILED, "found 1 row: (id = 8, n = 2)"], never_says: [retrying]}
    - {table: orders, columns: [id], rows: ["8"]}
    - {table: totals, columns: [n], rows: ["1"]}
    - {table: others, columns: [id], rows: ["1", "2"]}
    - {weir: sql --staged --format json "SELECT n FROM totals", says: ['{"n":2}']}
    - {weir: status, exit: 1, says: [one_row_per_id]}
    - {weir: run, exit: 1, says: [CHECK_FAILED]}
    - write: {orders/2.json: '{"id": 9}'}
    - weir: run
    - {table: orders, columns: [id], rows: ["8", "9"]}
    - weir: status
    - sql: |
        SELECT details:check_result.status, details:check_result.failed_records, count(*)
        FROM event_log('shop') WHERE event_type = 'check_result' GROUP BY ALL
      rows: ["PASSED|0|2", "FAILED|1|2"]

- name: a new check runs on what is published, and one that only warns lets it through
  steps:
    - write: {transformations/p.sql: *orders, orders/1.json: '{"id": 8}', others/1.json: '{"id": 1}'}
    - weir: run
    - write:
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          checks:
            - SELECT r.id FROM orders, range(2500) r
            - negative: SELECT * FROM others WHERE id < 0
    - {weir: run, exit: 1, says: ["'check 1' found 2,500 rows"], never_says: [negative]}
    - {weir: status, exit: 1, says: [orders is stale], never_says: [others is stale]}
    - write:
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          checks:
            big: {query: SELECT * FROM orders WHERE id > 5, severity: warn}
            negative: SELECT * FROM others WHERE id < 0
        orders/2.json: '{"id": 9}'
    - {weir: run, says: [warning, "'big' found 2 rows"]}
    - {table: orders, columns: [id], rows: ["8", "9"]}
    - {weir: run, never_says: [big]}
    - weir: status

- name: tables that a check has seen together are released together
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          checks:
            known: SELECT * FROM orders ANTI JOIN others USING (id)
            small: SELECT * FROM kept WHERE id > 100
        transformations/p.sql: *orders
        transformations/q.sql: |
          CREATE TEMPORARY VIEW kept (CONSTRAINT real EXPECT (id <> 999) ON VIOLATION DROP ROW)
          AS SELECT * FROM others;
        orders/1.json: '{"id": 1}'
        others/1.json: '{"id": 1}'
    - weir: run
    - write: {orders/2.json: '{"id": 200}', others/2.json: '{"id": 200}'}
    - {weir: run, exit: 1, says: [small], never_says: [known]}
    - {table: orders, columns: [id], rows: ["1"]}
    - write: {orders/2.json: '{"id": 999}', others/2.json: '{"id": 999}'}
    - {weir: run --refresh orders, exit: 1, says: [known]}
    - weir: run
    - {table: orders, columns: [id], rows: ["1", "999"]}

- name: with publish table, a check holds back its tables and those below, but not those above
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          publish: table
          checks: [SELECT * FROM totals WHERE n > 1]
        transformations/p.sql: *orders
        transformations/q.sql: CREATE MATERIALIZED VIEW report AS SELECT n FROM totals
        orders/1.json: '{"id": 1}'
        others/1.json: '{"id": 1}'
    - weir: run
    - write: {orders/2.json: '{"id": 2}'}
    - {weir: run, exit: 1, says: [CHECK_FAILED]}
    - {table: orders, columns: [id], rows: ["1", "2"]}
    - {table: totals, columns: [n], rows: ["1"]}
    - {table: report, columns: [n], rows: ["1"]}

- name: a mistake in a check is found at its line, before anything is written
  steps:
    - write:
        weir.yml: |
          name: shop
          libraries: [{glob: {include: transformations/**}}]
          checks:
            - name: typo
              sql: |
                SELECT *
                FROM totals WHERE m > 1
            - SELECT * FROM STREAM orders
            - SELECT * FROM totls
            - SHOW TABLES
        transformations/p.sql: *orders
        orders/1.json: '{"id": 1}'
        others/1.json: '{"id": 1}'
    - weir: dry-run
      exit: 1
      says: ["weir.yml:7", UNKNOWN_COLUMN, "weir.yml:8", reads a stream, "weir.yml:9", "did you mean 'totals'", not a query]
    - {weir: run, exit: 1, says: [Nothing was published], never_says: [running]}
    - write: {weir.yml: "name: shop\nchecks:\n  - {name: a, sql: SELECT 1, severty: warn}"}
    - {weir: run, exit: 1, says: ["weir.yml:3", "did you mean 'severity'"]}
    - write: {weir.yml: "name: shop\nchecks:\n  - name: a"}
    - {weir: run, exit: 1, says: ["weir.yml:3", has no query]}

- name: E5 an enforced key is unique and not NULL across updates
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE orders (id INT, shop STRING, CONSTRAINT pk PRIMARY KEY (id, shop))
          TBLPROPERTIES ('weir.enforcePrimaryKey' = 'true')
          AS SELECT * FROM STREAM read_files('landing', format => 'json', schema => 'id INT, shop STRING');
        landing/1.json: '{"id": 8, "shop": "a"}'
    - weir: run
    - write: {landing/2.json: '{"id": 8, "shop": "b"}'}
    - weir: run
    - write: {landing/3.json: '{"id": 8, "shop": "a"}'}
    - {weir: run, exit: 1, says: [CONSTRAINT_VIOLATED, '(id = 8, shop = "a", rows = 2)']}
    - {table: orders, columns: [id, shop], rows: ["8|a", "8|b"]}
    - {weir: sql --staged --format json "SELECT count(*) AS n FROM orders", says: ['{"n":3}']}
    - write: {landing/3.json: '{"shop": "c"}'}
    - {weir: run, exit: 1, says: ["id = null"]}
    - remove: [landing/3.json]
    - weir: run
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE orders (id INT PRIMARY KEY, shop STRING)
          TBLPROPERTIES ('weir.enforcePrimaryKey' = 'true')
          AS SELECT * FROM STREAM read_files('landing', format => 'json', schema => 'id INT, shop STRING');
    - {weir: run, exit: 1, says: ["(id = 8, rows = 2)"]}

- name: the key of an SCD 2 table binds its current rows
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE people (id INT, mail STRING PRIMARY KEY, __START_AT INT, __END_AT INT)
          TBLPROPERTIES ('weir.enforcePrimaryKey' = 'true');
          CREATE FLOW f AS AUTO CDC INTO people
          FROM STREAM read_files('landing', format => 'csv', header => true, schema => 'id INT, mail STRING, seq INT')
          KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2;
        landing/1.csv: "id,mail,seq\n1,a,1\n1,b,2\n1,a,3\n"
    - weir: run
    - write: {landing/2.csv: "id,mail,seq\n2,b,4\n"}
    - weir: run
    - write: {landing/3.csv: "id,mail,seq\n3,a,5\n"}
    - {weir: run, exit: 1, says: ['(mail = "a", rows = 2)']}

- name: a rule may fail up to its rate, counted over all flows of the update
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE parcels (
            CONSTRAINT heavy EXPECT (kg > 0) ON VIOLATION DROP ROW, CONSTRAINT light EXPECT (kg < 20)
          ) TBLPROPERTIES ('weir.maxFailureRate' = '0', 'weir.maxFailureRate.Heavy' = '25%');
          CREATE FLOW a AS INSERT INTO parcels BY NAME
          SELECT * FROM STREAM read_files('a', format => 'csv', header => true, schema => 'kg INT');
          CREATE FLOW b AS INSERT INTO parcels BY NAME
          SELECT * FROM STREAM read_files('b', format => 'csv', header => true, schema => 'kg INT');
        a/1.csv: "kg\n-1\n"
        b/1.csv: "kg\n1\n2\n3\n"
    - weir: run
    - write: {b/2.csv: "kg\n-4\n5\n"}
    - {weir: run, exit: 1, says: [EXPECTATION_FAILED, "1 of 2 rows", "'heavy': 50%", "allows 25%"]}
    - {weir: sql --staged --format json "SELECT min(kg) AS kg FROM quarantine(TABLE(parcels))", says: ['{"kg":-4}']}
    - write: {b/2.csv: "kg\n4\n50\n"}
    - {weir: run, exit: 1, says: ["'light': 50%"]}
    - {table: parcels, columns: [kg], rows: ["1", "2", "3"]}

- name: a gate that could never close is refused
  steps:
    - write:
        transformations/p.sql: |
          CREATE MATERIALIZED VIEW v (
            CONSTRAINT heavy EXPECT (kg > 0), CONSTRAINT strict EXPECT (kg > 0) ON VIOLATION FAIL UPDATE
          ) TBLPROPERTIES ('weir.${key}' = '${value}') AS SELECT 1 AS kg
    - {weir: dry-run --conf key=maxFailureRate.hevy --conf value=0.1, exit: 1, says: ["p.sql:3", "did you mean 'heavy'"]}
    - {weir: dry-run --conf key=maxFailureRate.strict --conf value=0.1, exit: 1, says: [FAIL UPDATE]}
    - {weir: dry-run --conf key=maxFailureRate --conf value=5, exit: 1, says: ["'5%'"]}
    - {weir: dry-run --conf key=enforcePrimaryKey --conf value=true, exit: 1, says: [declares no key]}
    - {weir: dry-run --conf key=onLate --conf value=halt, exit: 1, says: [has no deadline]}
    - {weir: dry-run --conf key=deadline --conf "value=06:00 Mars/Base", exit: 1, says: [Europe/Paris]}
    - {weir: dry-run --conf key=deadline --conf value=25:00, exit: 1, says: [INVALID_OPTION]}
    - {weir: dry-run --conf pipelines.maxFlowRetryAttempts=-1, exit: 1, says: [whole number]}
    - {weir: run --timeout soon, exit: 1, says: [--timeout, length of time]}

- name: a late feed halts publication or is published stale, as chosen
  steps:
    - write:
        transformations/p.sql: |
          CREATE STREAMING TABLE rates TBLPROPERTIES ('weir.deadline' = '1 ms', 'weir.onLate' = '${late}')
          AS SELECT * FROM STREAM read_files('rates', format => 'json', schema => 'id INT');
          CREATE STREAMING TABLE orders
          AS SELECT * FROM STREAM read_files('orders', format => 'json', schema => 'id INT');
          CREATE MATERIALIZED VIEW priced AS SELECT count(*) AS n FROM orders, rates;
        rates/1.json: '{"id": 1}'
        orders/1.json: '{"id": 1}'
    - weir: run --conf late=halt
    - {weir: status --conf late=halt, exit: 1, says: ["priced is stale: the feed of 'rates' is late"], never_says: [orders is stale]}
    - write: {orders/2.json: '{"id": 2}'}
    - {weir: run --conf late=halt, exit: 1, says: [FEED_LATE, Nothing was published]}
    - {table: orders, columns: [id], rows: ["1"]}
    - {weir: run --conf late=stale, says: ["warning: the feed of 'rates' is late"]}
    - {table: priced, columns: [n], rows: ["2"]}
    - {sql: "SELECT details:feed_late.action FROM event_log(TABLE(rates)) WHERE event_type = 'feed_late'", rows: [HALT, STALE]}
    - write: {rates/2.json: '{"id": 2}'}
    - {weir: run --conf late=halt, never_says: [is late]}
