{{ config(incremental_strategy='append') }}

{% call(files) new_rows('orders/*.csv') %}
  read_csv({{ files }}, header = true, auto_detect = false, columns = {
    order_id: 'BIGINT', customer_id: 'BIGINT', product_id: 'INT', ordered_at: 'TIMESTAMP',
    quantity: 'INT', amount: 'DECIMAL(12,2)', currency: 'VARCHAR', status: 'VARCHAR'})
{% endcall %}
