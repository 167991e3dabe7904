CREATE OR REFRESH MATERIALIZED VIEW revenue AS
SELECT c.city, count(*) AS orders, sum(o.amount) AS amount
FROM orders o JOIN customers c ON c.id = o.customer AND c.__END_AT IS NULL
GROUP BY c.city;
