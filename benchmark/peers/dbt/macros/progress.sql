{# Files land in the order of their names. A row's _dbt_files is how many files of its feed had
   landed when it was written: constant in a batch, so it takes no space and DuckDB skips by it. #}

{% macro progress(relation, column='_dbt_files') %}
  {% if not execute or (relation == this and not is_incremental()) %}{{ return(0) }}{% endif %}
  {{ return(run_query('select coalesce(max(' ~ column ~ '), 0) from ' ~ relation)[0][0] | int) }}
{% endmacro %}

{# The rows of the files that are new; `caller` gives the table function that reads a list. #}
{% macro new_rows(pattern) %}
  {% set listing = "select file from glob('../landing/" ~ pattern ~ "') order by file" %}
  {% set files = run_query(listing).columns[0].values() | list if execute else [] %}
  {% set new = files[progress(this):] %}
  {% if new %}
    select *, {{ files | length }} as _dbt_files from {{ caller(new) }}
  {% else %}
    select * from {{ this }} limit 0
  {% endif %}
{% endmacro %}
