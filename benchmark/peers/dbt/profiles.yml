shop:
  target: local
  outputs:
    local:
      type: duckdb
      path: data/shop.duckdb
      threads: 2  # The order tables and the customer tables are built side by side.
      config_options:
        preserve_insertion_order: false
        autoinstall_known_extensions: false
