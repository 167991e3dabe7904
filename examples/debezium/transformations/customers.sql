-- Every record as it came, so that the tables below can be rebuilt after Kafka has dropped it.
CREATE OR REFRESH STREAMING TABLE customer_events
TBLPROPERTIES (pipelines.reset.allowed = false) AS
SELECT string(key) AS key, string(value) AS value, partition, offset, timestamp
FROM STREAM read_kafka(
  bootstrapServers => '${servers}',
  subscribe => '${topic}',
  startingOffsets => 'earliest');

CREATE TEMPORARY VIEW customer_changes (
  -- A truncate, or a record that is no envelope, must not pass unseen.
  CONSTRAINT known_change EXPECT (op IN ('r', 'c', 'u', 'd') AND id IS NOT NULL) ON VIOLATION FAIL UPDATE,
  -- Without REPLICA IDENTITY FULL, an update leaves out long values that it did not change.
  CONSTRAINT whole_row EXPECT (notes IS DISTINCT FROM '__debezium_unavailable_value') ON VIOLATION FAIL UPDATE
) AS
SELECT
  key:id::int AS id,
  value:after.name AS name,
  value:after.city AS city,
  date_from_unix_date(value:after.since::int) AS since,
  value:after.credit::decimal(10, 2) AS credit,
  value:after.notes AS notes,
  value:op AS op,
  -- A transaction that was open during the snapshot has positions before the snapshot's own.
  value:op <> 'r' AS after_snapshot,
  value:source.lsn::bigint AS lsn
FROM STREAM customer_events
-- A tombstone follows each delete, and is only there for Kafka's compaction.
WHERE value IS NOT NULL;

CREATE OR REFRESH STREAMING TABLE customers;

CREATE FLOW latest AS AUTO CDC INTO customers
FROM STREAM customer_changes
KEYS (id)
APPLY AS DELETE WHEN op = 'd'
SEQUENCE BY STRUCT(after_snapshot, lsn)
COLUMNS * EXCEPT (op, after_snapshot, lsn);

CREATE OR REFRESH STREAMING TABLE customer_history;

CREATE FLOW history AS AUTO CDC INTO customer_history
FROM STREAM customer_changes
KEYS (id)
APPLY AS DELETE WHEN op = 'd'
SEQUENCE BY STRUCT(after_snapshot, lsn)
COLUMNS * EXCEPT (op, after_snapshot, lsn)
STORED AS SCD TYPE 2;
