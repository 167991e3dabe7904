# The shop workload for dbt-duckdb. Every model is incremental; macros/progress.sql says how.
name: shop
profile: shop

flags:
  send_anonymous_usage_stats: false
  version_check: false
  write_json: false
  log_level_file: none
  use_colors: false

models:
  shop:
    +materialized: incremental
