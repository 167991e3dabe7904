// Rows in memory, read through a table function: as SQL text, many rows would be slow to parse.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/duckdb/registration.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/table_function.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {
namespace {

constexpr const char* kRowsFunction = "weir_rows";

struct RowsSource {
  Execution* execution;
  plan::PlanPtr plan;

  [[nodiscard]] const std::vector<Row>& rows() const { return *plan->As<plan::Rows>()->rows; }
};

struct RowsCursor {
  std::vector<idx_t> columns;  ///< Those that the query uses.
  std::size_t next_row = 0;
};

void BindRows(duckdb_bind_info info) {
  const auto& source = BindSource<RowsSource>(info);
  duckdb_bind_set_cardinality(info, source.rows().size(), /*is_exact=*/true);
}

void StartRows(duckdb_init_info info) {
  auto cursor = std::make_unique<RowsCursor>();
  cursor->columns = UsedColumns(info);
  duckdb_init_set_init_data(info, cursor.release(), DeleteAs<RowsCursor>);
}

void FillRows(const RowsSource& source, RowsCursor& cursor, duckdb_data_chunk output) {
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

void ScanRows(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& source = *static_cast<RowsSource*>(duckdb_function_get_bind_data(info));
  auto& cursor = *static_cast<RowsCursor*>(duckdb_function_get_init_data(info));
  if (!source.execution->Guard([&] { FillRows(source, cursor, output); })) {
    duckdb_function_set_error(info, "rows do not fit their schema");
  }
}

}  // namespace

void RegisterRowsScan(duckdb_connection connection) {
  RegisterTableFunction(
      connection, {.name = kRowsFunction, .bind = BindRows, .start = StartRows, .scan = ScanRows});
}

std::string RenderRowsScan(const plan::PlanPtr& plan, Execution& execution) {
  auto source = std::make_shared<RowsSource>(RowsSource{&execution, plan});
  if (plan->output.empty()) return fmt::format("SELECT NULL FROM range({})", source->rows().size());
  return fmt::format("SELECT * FROM {}({})", kRowsFunction, execution.Attach(std::move(source)));
}

}  // namespace weir::engine::duck
