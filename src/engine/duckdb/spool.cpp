#include "engine/duckdb/spool.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/cancel.h"
#include "base/text.h"
#include "engine/duckdb/explain.h"
#include "engine/duckdb/parquet_writer.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {
namespace {

/// Rows cannot spill until they are flushed.
constexpr idx_t kRowsPerFlush = 16'384;

}  // namespace

Spool::Spool(Execution& execution, const Schema& schema)
    : execution_(execution), schema_(schema), columns_(plan::NewColumns(schema)) {}

void Spool::Open() {
  std::vector<std::string> definitions;
  for (const plan::Column& column : columns_) {
    definitions.push_back(ColumnName(column.id) + " " + RenderType(column.type));
  }
  // A temporary table is the connection's own, and ends with it.
  auto connection = std::make_unique<Connection>(execution_.database());
  connection->Run(fmt::format("CREATE TEMP TABLE spool ({})", Join(definitions, ", ")));
  connection_ = std::move(connection);
  Check(
      duckdb_appender_create_ext(connection_->get(), "temp", "main", "spool", appender_.address()));
}

void Spool::Check(duckdb_state state) const {
  if (state == DuckDBSuccess) return;
  ThrowIfCancelled();
  const Handle<duckdb_error_data, duckdb_destroy_error_data> error(
      duckdb_appender_error_data(appender_.get()));
  throw Explain(error.get());
}

void Spool::Append(duckdb_data_chunk chunk) {
  const std::scoped_lock lock(mutex_);
  if (!connection_) Open();
  Check(duckdb_append_data_chunk(appender_.get(), chunk));
  unflushed_rows_ += duckdb_data_chunk_get_size(chunk);
  if (unflushed_rows_ < kRowsPerFlush) return;
  unflushed_rows_ = 0;
  Check(duckdb_appender_flush(appender_.get()));
}

void Spool::Append(const std::vector<Row>& rows) {
  for (std::size_t first = 0; first < rows.size(); first += duckdb_vector_size()) {
    const idx_t count = std::min<idx_t>(duckdb_vector_size(), rows.size() - first);
    const DataChunk chunk = MakeChunk(schema_);
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk.get(), column);
      for (idx_t row = 0; row < count; ++row) {
        WriteValue(vector, row, rows[first + row].at(column), schema_[column].type);
      }
    }
    duckdb_data_chunk_set_size(chunk.get(), count);
    Append(chunk.get());
  }
}

plan::PlanPtr Spool::Finish(const std::vector<std::string>& expressions, const Schema& schema,
                            const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  if (!connection_) return nullptr;
  Check(duckdb_appender_flush(appender_.get()));

  // A plan's columns may share a name, which those of a file may not.
  const std::vector<plan::Column> output = plan::NewColumns(schema);
  FileLayout layout{.folder = folder};
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < output.size(); ++i) {
    layout.schema.push_back({ColumnName(output[i].id), output[i].type});
    columns.push_back(fmt::format("{} AS {}", expressions.at(i), ColumnName(output[i].id)));
  }
  ParquetWriter writer(*connection_, execution_, layout);
  writer.MarkTemporary();
  const std::vector<WrittenFile> files =
      writer.Write(fmt::format("SELECT {} FROM spool", Join(columns, ", ")), output);
  writer.Keep();
  return plan::MakePlan(ScanWritten(files, layout.schema)->node, {}, output);
}

}  // namespace weir::engine::duck
