// Rows in memory, read through a table function: as SQL text, many rows would be slow to parse.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/duckdb/registration.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {
namespace {

constexpr const char* kFunctionName = "weir_rows";

struct Source {
  Execution* execution;
  plan::PlanPtr plan;

  [[nodiscard]] const std::vector<Row>& rows() const { return *plan->As<plan::Rows>()->rows; }
};

struct Cursor {
  std::vector<idx_t> columns;  ///< Those that the query uses.
  std::size_t next_row = 0;
};

void Bind(duckdb_bind_info info) {
  const DuckValue handle(duckdb_bind_get_parameter(info, 0));
  auto& source = Execution::Attached<Source>(duckdb_get_int64(handle.get()));
  for (const plan::Column& column : source.plan->output) {
    duckdb_bind_add_result_column(info, ColumnName(column.id).c_str(),
                                  MakeLogicalType(column.type).get());
  }
  duckdb_bind_set_cardinality(info, source.rows().size(), /*is_exact=*/true);
  duckdb_bind_set_bind_data(info, &source, nullptr);
}

void Start(duckdb_init_info info) {
  auto cursor = std::make_unique<Cursor>();
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i) {
    cursor->columns.push_back(duckdb_init_get_column_index(info, i));
  }
  duckdb_init_set_init_data(info, cursor.release(), DeleteAs<Cursor>);
}

void Fill(const Source& source, Cursor& cursor, duckdb_data_chunk output) {
  const std::vector<Row>& rows = source.rows();
  const idx_t count = std::min<idx_t>(duckdb_vector_size(), rows.size() - cursor.next_row);
  for (idx_t i = 0; i < cursor.columns.size(); ++i) {
    const idx_t column = cursor.columns[i];
    const DataType& type = source.plan->output.at(column).type;
    duckdb_vector vector = duckdb_data_chunk_get_vector(output, i);
    for (idx_t row = 0; row < count; ++row) {
      WriteValue(vector, row, rows[cursor.next_row + row].at(column), type);
    }
  }
  cursor.next_row += count;
  duckdb_data_chunk_set_size(output, count);
}

void Scan(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& source = *static_cast<Source*>(duckdb_function_get_bind_data(info));
  auto& cursor = *static_cast<Cursor*>(duckdb_function_get_init_data(info));
  if (!source.execution->Guard([&] { Fill(source, cursor, output); })) {
    duckdb_function_set_error(info, "rows do not fit their schema");
  }
}

}  // namespace

void RegisterRowsScan(duckdb_connection connection) {
  const TableFunctionHandle function(duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), kFunctionName);
  duckdb_table_function_add_parameter(function.get(), MakeLogicalType(TypeKind::kLong).get());
  duckdb_table_function_set_bind(function.get(), Bind);
  duckdb_table_function_set_init(function.get(), Start);
  duckdb_table_function_set_function(function.get(), Scan);
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  Require(duckdb_register_table_function(connection, function.get()) == DuckDBSuccess,
          "DuckDB accepts the scan of rows");
}

std::string RenderRowsScan(const plan::PlanPtr& plan, Execution& execution) {
  auto source = std::make_shared<Source>(Source{&execution, plan});
  if (plan->output.empty()) return fmt::format("SELECT NULL FROM range({})", source->rows().size());
  return fmt::format("SELECT * FROM {}({})", kFunctionName, execution.Attach(std::move(source)));
}

}  // namespace weir::engine::duck
