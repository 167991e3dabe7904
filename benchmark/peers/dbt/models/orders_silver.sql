{{ config(incremental_strategy='append') }}

select order_id, customer_id, product_id, ordered_at::date as order_date,
       quantity, amount, currency, upper(status) as status, _dbt_files
from {{ ref('orders_bronze') }}
where _dbt_files > {{ progress(this) }}
  and order_id is not null and currency in ('USD', 'EUR', 'GBP', 'JPY') and amount > 0
