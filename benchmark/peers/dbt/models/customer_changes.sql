{{ config(incremental_strategy='append') }}

{% call(files) new_rows('customers/*.json') %}
  read_ndjson({{ files }}, columns = {
    customer_id: 'BIGINT', name: 'VARCHAR', email: 'VARCHAR', country: 'VARCHAR',
    segment: 'VARCHAR', operation: 'VARCHAR', change_seq: 'BIGINT'})
{% endcall %}
