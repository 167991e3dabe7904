-- One query a line, over the tables l and r of test_views_queries.py. Each must be incremental.

-- Joins
SELECT k, l.s, r.n FROM l JOIN r USING (k)
SELECT k, s, l.n, r.m FROM l FULL JOIN r USING (k, s)
SELECT * FROM (SELECT k, s, n FROM l) NATURAL RIGHT JOIN (SELECT k, m FROM r)
SELECT count(*) AS n FROM l CROSS JOIN r
SELECT l.id, r.s FROM l, r WHERE l.k + 1 = r.n
SELECT a.id, c.s, r.m FROM l a, l c, r WHERE a.k = r.k AND c.n = r.n AND a.id < c.id
SELECT l.id, r.s FROM l FULL JOIN r ON l.k = r.k OR l.n = r.n
SELECT l.id, r.s FROM l LEFT JOIN r ON r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 DAY AND l.b
SELECT a.id, r.s, c.m FROM l a LEFT JOIN r ON a.k = r.k JOIN l c ON c.id = coalesce(r.n, 0)
SELECT l.id, r.one FROM l LEFT JOIN (SELECT k, 1 AS one, NULL AS none FROM r) r ON l.k = r.k AND r.none IS NULL
SELECT l.p, r.xs, l.tags, r.raw FROM l JOIN r ON l.p = r.p
SELECT l.id, r.d FROM l FULL JOIN r ON l.xs <=> r.xs AND l.d = r.d
SELECT x.a, x.c FROM (SELECT id, k, s FROM l) x(a, b, c) LEFT ANTI JOIN r ON x.b = r.k
SELECT l.id, v.name FROM l RIGHT JOIN VALUES (1, 'one'), (2, 'two') v(k, name) USING (k)
SELECT t.id, count(l.k) AS n FROM range(5) t LEFT JOIN l ON l.k = t.id GROUP BY ALL
SELECT l.id, l.ts + r.gap AS due FROM l JOIN (SELECT k, ts - TIMESTAMP'2024-01-01' AS gap FROM r) r USING (k)
SELECT l.id, r.s FROM l JOIN r ON l.k = r.k AND r.n IN (SELECT n FROM l)
SELECT l.id, r.s FROM l LEFT JOIN r ON l.k = r.k AND r.n = (SELECT max(n) FROM r)

-- Repeated columns and constants
SELECT k AS a, k AS b FROM l
SELECT k FROM (SELECT DISTINCT k, k FROM l)
SELECT k, count(*) AS n, count(*) AS again FROM l GROUP BY k, k
SELECT k AS a, k AS b FROM l EXCEPT SELECT k, n FROM r
SELECT k, n FROM l INTERSECT ALL SELECT k, k FROM r
SELECT k, n FROM l UNION ALL SELECT k, k FROM r UNION ALL SELECT NULL, 1
SELECT k, s FROM l UNION ALL SELECT DISTINCT k, NULL FROM r
SELECT k, s FROM l UNION ALL SELECT k, NULL FROM r GROUP BY ALL
SELECT 1 AS one FROM l
SELECT DISTINCT 1 AS one FROM l WHERE k = 1
SELECT count(*) AS n FROM (SELECT k FROM l UNION ALL SELECT n FROM r)
SELECT 1 AS one FROM l HAVING count(*) > 9

-- Types
SELECT * FROM l
SELECT d, CAST(d AS STRING) AS text FROM r
SELECT array(d) AS ds, count(*) OVER (PARTITION BY k) AS n FROM l
SELECT p, xs, count(*) AS n, max(ts) AS last, min(raw) AS least, max(b) AS some FROM l GROUP BY ALL
SELECT b, raw, ts, count(DISTINCT n) AS n FROM l GROUP BY ALL
SELECT d, m, max(p) AS p, min(xs) AS xs FROM r GROUP BY ALL
SELECT CAST(ts AS TIMESTAMP_NTZ) AS wall, date(ts) AS day, median(n) AS n FROM l GROUP BY ALL
SELECT k, max_by(tags, id) AS tags, sort_array(collect_list(p)) AS ps FROM l GROUP BY k
SELECT k, min(d + 1) AS low, max(d + 1) AS high, avg(m) AS mean, sum(CAST(m AS DECIMAL(38,18))) AS m FROM l GROUP BY k
SELECT k, p.`a b` AS a FROM (SELECT DISTINCT k, named_struct('a b', n) AS p FROM l)
SELECT k, CAST(max(ts - TIMESTAMP'2024-01-01') AS STRING) AS longest FROM l GROUP BY k

-- Aggregates
SELECT k, s, grouping(k) AS gk, grouping_id() AS g, sum(n) AS n FROM l GROUP BY CUBE (k, s)
SELECT k, s, b, count(*) AS n FROM l GROUP BY GROUPING SETS ((k, s), (k, b), (k), (k))
SELECT s, count(DISTINCT k, n) AS pairs, sum(DISTINCT n) AS n, count(k, n) AS both FROM l GROUP BY s
SELECT n, count(*) AS groups FROM (SELECT k, count(*) AS n FROM l GROUP BY k) GROUP BY n
SELECT k, sum(m) AS m FROM l GROUP BY k HAVING sum(m) > (SELECT avg(m) FROM r) ORDER BY 2 DESC
SELECT k, sum(d + 1) AS d, median(n) AS n FROM (SELECT * FROM l ORDER BY ts) GROUP BY k
SELECT s, sum(CASE WHEN k IN (SELECT k FROM r) THEN n END) AS n FROM l GROUP BY s

-- Windows
SELECT id, rank() OVER (PARTITION BY k ORDER BY n) AS a, sum(n) OVER (PARTITION BY s) AS b FROM l
SELECT id, count(*) OVER (PARTITION BY k, s) AS a, max(n) OVER (PARTITION BY b) AS b FROM l QUALIFY count(*) OVER (PARTITION BY k) > 1
SELECT id, sum(n) OVER (PARTITION BY k ORDER BY id ROWS 1 PRECEDING) AS a, lead(tags) OVER w AS b FROM l WINDOW w AS (PARTITION BY k ORDER BY id)
SELECT k, s, sum(n) AS n, sum(sum(n)) OVER (PARTITION BY k) AS total FROM l GROUP BY k, s
SELECT place, count(*) AS n FROM (SELECT dense_rank() OVER (PARTITION BY p ORDER BY n) AS place FROM l) GROUP BY 1
SELECT id FROM l QUALIFY rank() OVER (PARTITION BY k ORDER BY n) IN (SELECT n FROM r)
SELECT id, count(*) OVER (PARTITION BY d, ts, raw, b) AS n FROM l
SELECT id FROM l WHERE EXISTS (SELECT 1 FROM (SELECT k, rank() OVER (PARTITION BY s ORDER BY n) AS place FROM r) i WHERE i.k = l.k AND place = 1)

-- Subqueries
SELECT id FROM l WHERE (k, s) IN (SELECT k, s FROM r)
SELECT id FROM l WHERE (k, n) NOT IN (SELECT k, n FROM r WHERE b)
SELECT id, p IN (SELECT p FROM r) AS known FROM l
SELECT id, n IN (SELECT n FROM r WHERE r.k = l.k) AS known FROM l
SELECT id FROM l WHERE k IN (SELECT k FROM r WHERE n IN (SELECT n FROM l WHERE b))
SELECT id FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND EXISTS (SELECT 1 FROM l i WHERE i.n = r.n AND i.s = l.s))
SELECT id, (SELECT count(*) FROM r WHERE r.k = l.k) AS n, (SELECT max(m) FROM r) AS m FROM l
SELECT id, (SELECT sum(i.n) FROM r JOIN l i USING (s) WHERE r.k = l.k) AS n FROM l
SELECT id FROM l WHERE EXISTS (SELECT k FROM r WHERE r.k = l.k UNION SELECT n FROM r WHERE r.n = l.n) OR b
SELECT id FROM l WHERE EXISTS (SELECT s FROM r WHERE r.k = l.k GROUP BY s HAVING count(*) > 1)
SELECT id FROM l WHERE k IN (SELECT l.n FROM r WHERE r.s = l.s)
SELECT id FROM l WHERE (SELECT count(*) FROM r WHERE r.k = l.k) BETWEEN 1 AND 2
SELECT (SELECT count(*) FROM l) AS a, (SELECT sum(n) FROM r) AS b
SELECT id FROM l WHERE m > (SELECT median(m) FROM r WHERE r.k = l.k)
WITH t AS (SELECT k, sum(n) AS n FROM l GROUP BY k) SELECT k FROM t WHERE n = (SELECT max(n) FROM t)

-- Generators
SELECT id, pos, x FROM l LATERAL VIEW OUTER posexplode(xs) e AS pos, x
SELECT key, sum(value) AS total FROM (SELECT explode_outer(tags) FROM l) GROUP BY key
SELECT l.id, e.col FROM l, LATERAL explode(l.xs) e
SELECT inline(array(p, p)) FROM r

-- The clock
SELECT k, count(*) AS n FROM l GROUP BY k HAVING max(ts) < now()
SELECT id FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND r.ts < current_timestamp())
SELECT l.id, r.s FROM l LEFT JOIN r ON l.k = r.k AND r.ts < now()
WITH p AS (SELECT now() - INTERVAL 1 DAY AS cutoff) SELECT id FROM l, p WHERE ts < cutoff
SELECT id FROM l WHERE unix_timestamp(ts) < unix_timestamp() QUALIFY max(ts) OVER (PARTITION BY k) < now()

-- Other inputs
SELECT s, count(*) AS n FROM positive JOIN published USING (k) GROUP BY s
SELECT id, k FROM quarantine(TABLE(checked))
SELECT k, sum(n) AS n FROM checked GROUP BY k
