-- New orders count for each customer's present segment, and a changed customer's old orders move.
-- Every row is replaced, so that all of them hold the progress of both feeds.
{{ config(incremental_strategy='delete+insert', unique_key=['country', 'segment', 'order_month'],
          post_hook='delete from {{ this }} where orders = 0') }}
{% set orders, customers = ref('orders_silver'), ref('customers') %}
{% set changes = ref('customer_changes') %}
{% set orders_done, changes_done = progress(this), progress(this, '_dbt_change_files') %}

with
{% if is_incremental() %}
touched as (select customer_id from {{ changes }} where _dbt_files > {{ changes_done }}),

moves as (
  select customer_id, country, segment, 1 as sign
  from {{ customers }} semi join touched using (customer_id)
  union all
  select customer_id, country, segment, -1
  from {{ changes }} semi join touched using (customer_id)
  where _dbt_files <= {{ changes_done }}
  qualify change_seq = max(change_seq) over (partition by customer_id) and operation <> 'DELETE'
),
{% endif %}

parts as (
  select country, segment, month(order_date) as order_month, 1 as orders, amount as revenue
  from {{ orders }} o join {{ customers }} using (customer_id)
  where o._dbt_files > {{ orders_done }}
  {% if is_incremental() %}
  union all
  select country, segment, month(order_date), sign, sign * amount
  from {{ orders }} join moves using (customer_id)
  where _dbt_files <= {{ orders_done }}
  union all
  select country, segment, order_month, orders, revenue from {{ this }}
  {% endif %}
)

select country, segment, order_month, sum(orders)::bigint as orders, sum(revenue) as revenue,
       {{ progress(orders) }} as _dbt_files, {{ progress(changes) }} as _dbt_change_files
from parts
group by country, segment, order_month
