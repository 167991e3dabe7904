- name: C1 a late event does not revive a deleted key
  steps:
    - write: &both
        transformations/t.sql: |
          CREATE STREAMING TABLE feed AS SELECT * FROM STREAM read_files('landing', format => 'csv',
            header => false, schema => 'id INT, v STRING, seq INT');
          CREATE STREAMING TABLE latest FLOW AUTO CDC FROM STREAM(feed) KEYS (id)
            APPLY AS DELETE WHEN v = '-' SEQUENCE BY seq COLUMNS * EXCEPT (seq);
          CREATE STREAMING TABLE history FLOW AUTO CDC FROM STREAM(feed) KEYS (id)
            APPLY AS DELETE WHEN v = '-' SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2;
    - write: {landing/1.csv: "1,-,9\n"}
    - weir: run
    - write: {landing/2.csv: "1,a,4\n"}
    - weir: run
    - {table: latest, columns: [v], rows: []}
    - {table: history, columns: &history [v, __START_AT, __END_AT], rows: ["a|4|9"]}
    - {sql: DESCRIBE history, rows: ["id|int", "v|string", "__START_AT|int", "__END_AT|int"]}

- name: C2 a late event is placed, not appended
  steps:
    - write: *both
    - write: {landing/1.csv: "1,a,1\n1,c,9\n"}
    - weir: run
    - write: {landing/2.csv: "1,b,5\n"}
    - weir: run
    - write: {landing/3.csv: "1,-,7\n"}
    - weir: run
    - {table: latest, columns: [v], rows: [c]}
    - {table: history, columns: *history, rows: ["a|1|5", "b|5|7", "c|9|NULL"]}

- name: C3 an event that changed nothing is remembered
  steps:
    - write: *both
    - write: {landing/1.csv: "1,a,1\n1,a,9\n"}
    - weir: run
    - {table: history, columns: *history, rows: ["a|1|NULL"]}
    - write: {landing/2.csv: "1,b,5\n"}
    - weir: run
    - {table: history, columns: *history, rows: ["a|1|5", "b|5|9", "a|9|NULL"]}

- name: C4 replays change nothing, and ties follow a rule with a warning
  steps:
    - write: *both
    - write: {landing/1.csv: "1,a,3\n1,a,3\n"}
    - {weir: run, never_says: [tie]}
    - write: {landing/2.csv: "1,a,3\n2,y,3\n2,x,3\n"}
    - {weir: run, says: [1 tie, "(id = 2)"]}
    - {table: history, columns: *history, rows: ["a|3|NULL", "y|3|NULL"]}
    - write: {landing/3.csv: "2,w,3\n"}
    - weir: run
    - {table: latest, columns: [v], rows: [a, w]}
    - write:
        weir.yml: "name: scenario\nlibraries: [{glob: {include: transformations/**}}]\ntable_properties: {weir.cdc.onTie: fail}\n"
        landing/4.csv: "1,b,3\n"
    - {weir: run, exit: 1, says: [SEQUENCE_TIE, STRUCT]}
    - {table: latest, columns: [v], rows: [a, w]}

- name: C4 a struct sequence breaks ties, and keys may be composite and NULL
  steps:
    - write:
        transformations/t.sql: |
          CREATE TEMPORARY VIEW feed AS SELECT * FROM STREAM read_files('landing', format => 'csv',
            header => false, schema => 'site STRING, id INT, v STRING, t DATE, n INT');
          CREATE STREAMING TABLE history PARTITIONED BY (site);
          APPLY CHANGES INTO history FROM STREAM(feed) KEYS (site, id) SEQUENCE BY STRUCT(t, n)
            COLUMNS site, id, v STORED AS SCD TYPE 2;
        landing/1.csv: "n,,x,2026-01-01,2\ns,,z,2026-01-01,1\n"
    - weir: run
    - write: {landing/2.csv: "n,,y,2026-01-01,1\n"}
    - {weir: run, never_says: [tie]}
    - {sql: "SELECT site, v, __START_AT.n AS a, __END_AT.n AS b FROM history", rows: ["n|y|1|2", "n|x|2|NULL", "s|z|1|NULL"]}
    - {table: history, columns: [site, v], rows: ["n|y", "n|x", "s|z"]}

- name: C5 a NULL sequence is refused, naming the key
  steps:
    - write: *both
    - write: {landing/1.csv: "1,a,2\n"}
    - weir: run
    - write: {landing/2.csv: "1,b,\n"}
    - {weir: run, exit: 1, says: [NULL_SEQUENCE, "(id = 1)", "t.sql:"]}
    - {table: latest, columns: [v], rows: [a]}

- name: C6 a delete and a new row in one batch keep their gap
  steps:
    - write: *both
    - write: {landing/1.csv: "1,a,1\n"}
    - weir: run
    - write: {landing/2.csv: "1,b,3\n1,-,2\n"}
    - weir: run
    - {table: latest, columns: [v], rows: [b]}
    - {table: history, columns: *history, rows: ["a|1|2", "b|3|NULL"]}

- name: C7 a flow that is redefined over old state is refused
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t COMMENT '${note}';
          APPLY CHANGES INTO t FROM STREAM read_files('landing', format => 'json') KEYS (${keys})
            SEQUENCE BY ${seq} STORED AS SCD TYPE ${type};
        weir.yml: |
          name: scenario
          libraries: [{glob: {include: transformations/**}}]
          configuration: {note: a, keys: "site, id", seq: n, type: 1}
        landing/1.json: "{\"site\": 1, \"id\": 1, \"n\": 1}\n{\"site\": 2, \"id\": 1, \"n\": 2}"
    - weir: run
    - {weir: run --conf keys=id, exit: 1, says: ["KEYS (id)", --full-refresh t]}
    - {weir: run --conf keys=ide, exit: 1, says: ["did you mean 'id'"]}
    - {weir: run --conf type=2, exit: 1, says: [SCD TYPE 2, --full-refresh t]}
    - {weir: run --conf "seq=string(n)", exit: 1, says: [bigint to string, --full-refresh t]}
    - weir: run --conf note=b --conf "keys=id, site"
    - {table: t, columns: [site], rows: [1, 2]}
    - weir: run --conf keys=id --full-refresh t
    - {table: t, columns: [site], rows: [2]}

- name: C8 updates and deletes cross every layer, and a plain stream refuses them
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE latest TBLPROPERTIES (delta.enableChangeDataFeed = true)
          FLOW AUTO CDC FROM STREAM read_files('landing', format => 'csv', header => false, schema => 'id INT, v STRING, seq INT')
            KEYS (id) APPLY AS DELETE WHEN v = '-' SEQUENCE BY seq;
          CREATE MATERIALIZED VIEW seen AS SELECT id, v FROM latest;
          CREATE TEMPORARY VIEW changes AS SELECT * FROM STREAM latest WITH (readChangeFeed = true)
            WHERE _change_type <> 'update_preimage';
          CREATE STREAMING TABLE copy FLOW AUTO CDC FROM STREAM(changes) KEYS (id)
            APPLY AS DELETE WHEN _change_type = 'delete' SEQUENCE BY _commit_version COLUMNS id, v;
          CREATE STREAMING TABLE plain AS SELECT v FROM STREAM latest WITH (skipChangeCommits = ${skip});
        landing/1.csv: "1,a,1\n2,b,1\n"
    - weir: run --conf skip=false
    - write: {landing/2.csv: "1,c,2\n2,-,2\n"}
    - {weir: run --conf skip=false, exit: 1, says: [version 1, readChangeFeed, skipChangeCommits]}
    - weir: run --conf skip=true
    - {table: seen, columns: [id, v], rows: ["1|c"]}
    - {table: copy, columns: [id, v], rows: ["1|c"]}
    - {table: plain, columns: [v], rows: [a, b]}
    - sql: SELECT _change_type, v FROM table_changes('latest', 1)
      rows: ["update_preimage|a", "update_postimage|c", "delete|b"]

- name: E3 a rule on the target does not swallow a delete
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t (
            CONSTRAINT labelled EXPECT (label IS NOT NULL) ON VIOLATION DROP ROW,
            CONSTRAINT known EXPECT (op = 'U') ON VIOLATION FAIL UPDATE);
          APPLY CHANGES INTO t FROM STREAM read_files('landing', format => 'csv', header => true) KEYS (id)
            APPLY AS DELETE WHEN op = 'D' SEQUENCE BY seq COLUMNS id, label;
        landing/1.csv: "id,label,op,seq\n1,a,U,1\n2,,U,1\n1,,D,2\n"
    - {weir: run, says: ["1 of 2 rows broke 'labelled'"]}
    - {table: t, columns: [id], rows: []}
    - {sql: "SELECT id, concat_ws('+', _quarantine.rules) FROM quarantine(TABLE(t))", rows: ["2|labelled"]}

- name: S6 a new column or a wider type opens no version by itself
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files('landing', format => 'csv', header => true)
            KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq) STORED AS SCD TYPE 2;
        landing/1.csv: "id,n,seq\n1,5,1\n2,5,1\n"
    - weir: run
    - write: {landing/2.csv: "id,n,seq,tier\n1,5,2,\n2,5,2,gold\n"}
    - weir: run
    - write: {landing/3.csv: "id,n,seq\n5000000000,5000000000,5000000000\n"}
    - weir: run
    - table: t
      columns: [id, n, tier, __START_AT, __END_AT]
      rows: ["1|5|NULL|1|NULL", "2|5|NULL|1|2", "2|5|gold|2|NULL", "5000000000|5000000000|NULL|5000000000|NULL"]

- name: IGNORE NULL UPDATES fills nested fields, also from a late event
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files('landing', format => 'json',
              schema => 'id INT, p STRUCT<x: INT, y: INT>, m MAP<STRING, INT>, seq INT')
            KEYS (id) IGNORE NULL UPDATES SEQUENCE BY seq;
        landing/1.json: "{\"id\": 1, \"p\": {\"x\": 3}, \"seq\": 3}\n{\"id\": 1, \"seq\": 4}"
    - weir: run
    - write: {landing/2.json: '{"id": 1, "p": {"x": 1, "y": 1}, "m": {"k": 7}, "seq": 1}'}
    - weir: run
    - {sql: "SELECT p.x, p.y, m.k, seq FROM t", rows: ["3|1|7|4"]}

- name: a backfill beside a live feed, into a declared schema
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t (id BIGINT NOT NULL PRIMARY KEY, v STRING NOT NULL, __START_AT BIGINT, __END_AT BIGINT,
            is_current BOOLEAN GENERATED ALWAYS AS (__END_AT IS NULL));
          CREATE FLOW live AS AUTO CDC INTO t FROM STREAM read_files('live', format => 'csv', header => true)
            KEYS (id) SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2;
          CREATE FLOW past AS AUTO CDC ONCE INTO t FROM STREAM read_files('past', format => 'csv', header => true)
            KEYS (id) SEQUENCE BY at COLUMNS id, v STORED AS SCD TYPE 2;
        live/1.csv: "id,v,seq\n1,b,5\n"
        past/1.csv: "id,v,at\n1,a,1\n"
    - weir: run
    - write: {past/2.csv: "id,v,at\n1,z,2\n", live/2.csv: "id,v,seq\n1,,7\n"}
    - weir: run
    - {table: t, columns: [v, __END_AT, is_current], rows: ["a|5|false", "b|7|false", "NULL|NULL|true"]}
    - write:
        transformations/u.sql: |
          CREATE STREAMING TABLE u (id INT, v STRING) FLOW AUTO CDC FROM STREAM read_files('live', format => 'csv', header => true)
            KEYS (id) SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2;
    - {weir: run, exit: 1, says: [__START_AT]}

- name: an empty key that is a partition value is one key
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t PARTITIONED BY (id)
            FLOW AUTO CDC FROM STREAM read_files('landing', format => 'json') KEYS (id) SEQUENCE BY seq;
          CREATE STREAMING TABLE u PARTITIONED BY (id);
          CREATE FLOW latest AS AUTO CDC INTO u FROM SNAPSHOT (SELECT '' AS id, v FROM t) KEYS (id);
        landing/1.json: '{"id": "", "v": "a", "seq": 1}'
    - weir: run
    - write: {landing/2.json: '{"id": "", "v": "b", "seq": 2}'}
    - weir: run
    - {table: t, columns: [id, v], rows: ["NULL|b"]}
    - {table: u, columns: [id, v], rows: ["NULL|b"]}

- name: maps are compared exactly, and whatever the order of their entries
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t FLOW AUTO CDC FROM STREAM read_files('landing', format => 'json',
              schema => 'id INT, seq INT, m MAP<STRING, TIMESTAMP>, deep ARRAY<STRUCT<n: DOUBLE, `a b`: MAP<STRING, MAP<STRING, INT>>>>')
            KEYS (id) SEQUENCE BY seq COLUMNS id, m, deep STORED AS SCD TYPE 2
            TRACK HISTORY ON m, deep;
        landing/1.json: |
          {"id": 1, "seq": 1, "m": {"a": "2020-01-01T00:00:00.000001"}}
          {"id": 2, "seq": 1, "m": {"a": null, "b": null}, "deep": [{"n": "NaN", "a b": {"x": {"p": 1, "q": 2}}}]}
          {"id": 3, "seq": 1, "deep": [null]}
    - weir: run
    - write:
        landing/2.json: |
          {"id": 1, "seq": 2, "m": {"a": "2020-01-01T00:00:00.000002"}}
          {"id": 2, "seq": 2, "m": {"b": null, "a": null}, "deep": [{"n": "NaN", "a b": {"x": {"q": 2, "p": 1}}}]}
          {"id": 3, "seq": 2, "deep": [{}]}
    - weir: run
    - {sql: "SELECT id, __START_AT FROM t", rows: ["1|1", "1|2", "2|1", "3|1", "3|2"]}

- name: flows that ignore NULLs each keep the columns of the others
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          CREATE FLOW names AS AUTO CDC INTO t FROM STREAM read_files('names', format => 'json')
            KEYS (id) IGNORE NULL UPDATES SEQUENCE BY seq;
        names/1.json: '{"id": 1, "name": "a", "seq": 2}'
    - weir: run
    - write:
        transformations/u.sql: |
          CREATE FLOW tiers AS AUTO CDC INTO t FROM STREAM read_files('tiers', format => 'json')
            KEYS (id) IGNORE NULL UPDATES SEQUENCE BY seq;
        tiers/1.json: '{"id": 1, "tier": "free", "seq": 1}'
    - weir: run
    - {table: t, columns: [name, tier, seq], rows: ["a|free|2"]}
    - write: {tiers/2.json: '{"id": 1, "tier": "paid", "seq": 3}'}
    - weir: run
    - {table: t, columns: [name, tier, seq], rows: ["a|paid|3"]}

- name: the clauses see the source's alias and the metadata of its files
  steps:
    - write:
        transformations/t.sql: |
          CREATE STREAMING TABLE t;
          APPLY CHANGES INTO LIVE.t FROM STREAM read_files('landing', format => 'json') AS src
            KEYS (ID) APPLY AS DELETE WHEN src.V IS NULL SEQUENCE BY _metadata.file_name STORED AS SCD TYPE 2;
        landing/1.json: '{"id": 1, "v": "a"}'
        landing/2.json: '{"id": 1}'
    - weir: run
    - {sql: "SELECT * EXCEPT (_rescued_data) FROM t", rows: ["1|a|1.json|2.json"]}
    - write:
        transformations/u.sql: |
          CREATE STREAMING TABLE u FLOW AUTO CDC FROM STREAM read_files('landing', format => 'json')
            KEYS (id) APPLY AS DELETE WHEN id SEQUENCE BY id;
    - {weir: run, exit: 1, says: ["u.sql:2", APPLY AS]}
