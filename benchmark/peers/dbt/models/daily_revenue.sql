{{ config(incremental_strategy='delete+insert', unique_key=['order_date', 'currency']) }}

with added as (
  select order_date, currency, count(*) as orders, sum(amount) as revenue, max(amount) as largest,
         max(_dbt_files) as _dbt_files
  from {{ ref('orders_silver') }}
  where _dbt_files > {{ progress(this) }} and status <> 'REFUNDED'
  group by all
)

{% if is_incremental() %}
select order_date, currency, sum(orders) as orders, sum(revenue) as revenue,
       max(largest) as largest, max(_dbt_files) as _dbt_files
from (from added union all from {{ this }} semi join added using (order_date, currency))
group by all
{% else %}
from added
{% endif %}
