#include "engine/duckdb/table_function.h"

#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {

void RegisterTableFunction(duckdb_connection connection, const TableFunction& definition) {
  const TableFunctionHandle function(duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), definition.name);
  duckdb_table_function_add_parameter(function.get(), MakeLogicalType(TypeKind::kLong).get());
  duckdb_table_function_set_bind(function.get(), definition.bind);
  duckdb_table_function_set_init(function.get(), definition.start);
  if (definition.start_thread != nullptr) {
    duckdb_table_function_set_local_init(function.get(), definition.start_thread);
  }
  duckdb_table_function_set_function(function.get(), definition.scan);
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  Require(duckdb_register_table_function(connection, function.get()) == DuckDBSuccess,
          "DuckDB accepts a table function");
}

void DeclareColumns(duckdb_bind_info info, const plan::Plan& plan) {
  for (const plan::Column& column : plan.output) {
    duckdb_bind_add_result_column(info, ColumnName(column.id).c_str(),
                                  MakeLogicalType(column.type).get());
  }
}

std::vector<idx_t> UsedColumns(duckdb_init_info info) {
  std::vector<idx_t> columns(duckdb_init_get_column_count(info));
  for (idx_t i = 0; i < columns.size(); ++i) columns[i] = duckdb_init_get_column_index(info, i);
  return columns;
}

}  // namespace weir::engine::duck
