-- Bronze: each monthly file is read once, as it is.
CREATE OR REFRESH STREAMING TABLE flights_raw
AS SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('${landing}/flights', format => 'csv', header => true, nullValue => 'NA');

CREATE OR REFRESH MATERIALIZED VIEW airlines
AS SELECT carrier, name FROM read_files('${landing}/airlines.csv', format => 'csv', header => true);

-- Silver: flights that were flown, with their airline's name.
CREATE OR REFRESH STREAMING TABLE flights (
  CONSTRAINT has_airline EXPECT (airline IS NOT NULL) ON VIOLATION FAIL UPDATE,
  CONSTRAINT arrived EXPECT (arr_delay IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT has_tail_number EXPECT (tailnum IS NOT NULL) ON VIOLATION DROP ROW
)
COMMENT 'Flights that left New York in 2013'
AS SELECT make_date(f.year, f.month, f.day) AS day, a.name AS airline, f.flight, f.tailnum,
          f.sched_dep_time, f.origin, f.dest, f.dep_delay, f.arr_delay, f.distance
FROM STREAM(flights_raw) f LEFT JOIN airlines a USING (carrier);

-- Silver: which airline operated each aircraft, and from when to when (SCD type 2).
CREATE OR REFRESH STREAMING TABLE operators;
CREATE FLOW operator_changes AS AUTO CDC INTO operators
FROM STREAM(flights) KEYS (tailnum) SEQUENCE BY STRUCT(day, sched_dep_time)
COLUMNS tailnum, airline STORED AS SCD TYPE 2;

-- Gold: refreshed when silver changes.
CREATE OR REFRESH MATERIALIZED VIEW punctuality
AS SELECT airline, count(*) AS flights, round(avg(arr_delay), 1) AS mean_delay,
          round(100 * count_if(arr_delay <= 15) / count(*), 1) AS percent_on_time
FROM flights GROUP BY airline;
