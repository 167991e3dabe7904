#pragma once

// Table functions that give the output of one plan node. Their one argument is a handle from
// Execution::Attach, and they fill only the columns that the query uses.

#include <duckdb.h>

#include <vector>

#include "engine/duckdb/execution.h"
#include "engine/duckdb/handles.h"

namespace weir::engine::duck {

struct TableFunction {
  const char* name = nullptr;
  duckdb_table_function_bind_t bind = nullptr;
  duckdb_table_function_init_t start = nullptr;
  duckdb_table_function_init_t start_thread = nullptr;  ///< May be null.
  duckdb_table_function_t scan = nullptr;
};

void RegisterTableFunction(duckdb_connection connection, const TableFunction& definition);

void DeclareColumns(duckdb_bind_info info, const plan::Plan& plan);

/// Makes the attached `Source`, which has a `plan`, the bind data, and declares its columns.
template <class Source>
Source& BindSource(duckdb_bind_info info) {
  const DuckValue handle(duckdb_bind_get_parameter(info, 0));
  auto& source = Execution::Attached<Source>(duckdb_get_int64(handle.get()));
  DeclareColumns(info, *source.plan);
  duckdb_bind_set_bind_data(info, &source, nullptr);
  return source;
}

/// For each vector of a chunk, its position in the plan's output.
std::vector<idx_t> UsedColumns(duckdb_init_info info);

}  // namespace weir::engine::duck
