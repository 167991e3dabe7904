-- A key whose history was rewritten is deleted, and comes back if it still has an open version.
{{ config(incremental_strategy='append', pre_hook="
  {% if is_incremental() %}
    delete from {{ this }} where customer_id in (
      select customer_id from {{ ref('customers_history') }} where _dbt_files > {{ progress(this) }})
  {% endif %}") }}

select customer_id, name, email, country, segment, _dbt_files
from {{ ref('customers_history') }}
where _dbt_files > {{ progress(this) }} and __END_AT is null
