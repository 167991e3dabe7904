#pragma once

#include <duckdb.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/duckdb/database.h"
#include "engine/duckdb/execution.h"

namespace weir::engine::duck {

/// Collects rows on the side of a running statement, in a table that spills to disk. It costs
/// nothing until the first row comes, and rows may come from several threads.
class Spool {
 public:
  Spool(Execution& execution, const Schema& schema);

  /// The chunk's columns must be the schema's.
  void Append(duckdb_data_chunk chunk);
  void Append(const std::vector<Row>& rows);

  [[nodiscard]] const std::vector<plan::Column>& columns() const { return columns_; }

  /// Writes `expressions`, SQL over columns(), to files in `folder`, and returns a scan of them as
  /// `schema`. Null if there are no rows.
  plan::PlanPtr Finish(const std::vector<std::string>& expressions, const Schema& schema,
                       const std::string& folder);

 private:
  void Open();
  void Check(duckdb_state state) const;

  Execution& execution_;
  Schema schema_;
  std::vector<plan::Column> columns_;

  std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<Connection> connection_;
  Handle<duckdb_appender, duckdb_appender_destroy> appender_;
  idx_t unflushed_rows_ = 0;
};

}  // namespace weir::engine::duck
