// A Packed node as a table function. Threads take a segment each.

#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <vector>

#include "engine/duckdb/registration.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/table_function.h"
#include "engine/duckdb/vector_writer.h"
#include "formats/packed_rows.h"

namespace weir::engine::duck {
namespace {

constexpr const char* kPackedFunction = "weir_packed";

struct PackedSource {
  Execution* execution;
  plan::PlanPtr plan;

  [[nodiscard]] const formats::PackedRows& rows() const { return *plan->As<plan::Packed>()->rows; }
};

struct PackedCursor {
  std::vector<idx_t> columns;  ///< Those that the query uses.
  std::atomic<std::size_t> next_segment{0};
};

void BindPacked(duckdb_bind_info info) {
  const auto& source = BindSource<PackedSource>(info);
  duckdb_bind_set_cardinality(info, source.rows().rows(), /*is_exact=*/true);
}

void StartPacked(duckdb_init_info info) {
  constexpr std::size_t kSegmentsPerThread = 256;  // Each thread writes a file of its own.
  const auto& source = *static_cast<PackedSource*>(duckdb_init_get_bind_data(info));
  auto cursor = std::make_unique<PackedCursor>();
  cursor->columns = UsedColumns(info);
  duckdb_init_set_max_threads(info, 1 + (source.rows().segments() / kSegmentsPerThread));
  duckdb_init_set_init_data(info, cursor.release(), DeleteAs<PackedCursor>);
}

idx_t FillPacked(const PackedSource& source, PackedCursor& cursor, duckdb_data_chunk output) {
  Require(duckdb_vector_size() >= formats::PackedRows::kSegmentRows, "a segment fits a chunk");
  const std::size_t segment = cursor.next_segment++;
  if (segment >= source.rows().segments()) return 0;
  std::vector<formats::ColumnWriter*> out(source.plan->output.size(), &formats::Discard());
  std::vector<VectorWriter> writers;
  writers.reserve(cursor.columns.size());
  for (const idx_t column : cursor.columns) {
    VectorWriter& writer = writers.emplace_back(source.plan->output.at(column).type);
    writer.Attach(duckdb_data_chunk_get_vector(output, writers.size() - 1));
    out[column] = &writer;
  }
  return source.rows().Unpack(segment, out);
}

void ScanPacked(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& source = *static_cast<PackedSource*>(duckdb_function_get_bind_data(info));
  auto& cursor = *static_cast<PackedCursor*>(duckdb_function_get_init_data(info));
  const auto fill = [&] { duckdb_data_chunk_set_size(output, FillPacked(source, cursor, output)); };
  if (!source.execution->Guard(fill)) duckdb_function_set_error(info, "rows could not be read");
}

}  // namespace

void RegisterPackedScan(duckdb_connection connection) {
  RegisterTableFunction(
      connection,
      {.name = kPackedFunction, .bind = BindPacked, .start = StartPacked, .scan = ScanPacked});
}

std::string RenderPackedScan(const plan::PlanPtr& plan, Execution& execution) {
  return fmt::format("SELECT * FROM {}({})", kPackedFunction,
                     execution.Attach(std::make_shared<PackedSource>(&execution, plan)));
}

}  // namespace weir::engine::duck
