-- Not a snapshot, which sees one state of a key in each run and only extends the end of its history:
-- that loses all but the last change in a batch, and cannot place a late one. Instead, all the
-- changes of a touched key are put in order again.
{{ config(incremental_strategy='delete+insert', unique_key='customer_id') }}
{% set changes = ref('customer_changes') %}

select customer_id, name, email, country, segment, change_seq as __START_AT,
       lead(change_seq) over (partition by customer_id order by change_seq) as __END_AT,
       {{ progress(changes) }} as _dbt_files
from {{ changes }}
{% if is_incremental() %}
where customer_id in (select customer_id from {{ changes }} where _dbt_files > {{ progress(this) }})
{% endif %}
qualify operation <> 'DELETE'
