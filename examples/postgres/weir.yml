name: shop
libraries:
  - glob: {include: transformations/**}

connections:
  db:
    type: postgresql
    host: ${env.PGHOST}
    port: ${env.PGPORT}
    database: ${env.PGDATABASE}
    user: ${env.PGUSER}
    password: ${env.PGPASSWORD}

ingestion_definition:
  connection_name: db
  connector_type: CDC
  objects:
    - table: {source_schema: weir_demo, source_table: orders}
    - table:
        source_schema: weir_demo
        source_table: customers
        table_configuration: {scd_type: SCD_TYPE_2, exclude_columns: [card]}
