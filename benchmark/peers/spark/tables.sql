-- Spark's pipelines have no expectations, no AUTO CDC and no merge, and their streaming tables only
-- append. So the rules are a filter, and the rest are materialized views, which Spark recomputes.

CREATE STREAMING TABLE orders_silver
AS SELECT order_id, customer_id, product_id, to_date(ordered_at) AS order_date,
          quantity, amount, currency, upper(status) AS status
FROM STREAM orders_bronze
WHERE order_id IS NOT NULL AND currency IN ('USD', 'EUR', 'GBP', 'JPY') AND amount > 0;

CREATE MATERIALIZED VIEW customers_history
AS SELECT customer_id, name, email, country, segment, change_seq AS __START_AT, __END_AT
FROM (SELECT *, lead(change_seq) OVER (PARTITION BY customer_id ORDER BY change_seq) AS __END_AT
      FROM customer_changes)
WHERE operation <> 'DELETE';

CREATE MATERIALIZED VIEW customers
AS SELECT customer_id, name, email, country, segment FROM customers_history WHERE __END_AT IS NULL;

CREATE MATERIALIZED VIEW daily_revenue
AS SELECT order_date, currency, count(*) AS orders, sum(amount) AS revenue, max(amount) AS largest
FROM orders_silver WHERE status <> 'REFUNDED' GROUP BY order_date, currency;

CREATE MATERIALIZED VIEW segment_revenue
AS SELECT /*+ BROADCAST(c) */ c.country, c.segment, month(o.order_date) AS order_month,
          count(*) AS orders, sum(o.amount) AS revenue
FROM orders_silver o JOIN customers c ON o.customer_id = c.customer_id
GROUP BY c.country, c.segment, month(o.order_date);
