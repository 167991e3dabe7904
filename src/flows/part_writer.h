#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "delta/log.h"
#include "delta/write.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// Builds one commit on one Delta table, writing its data files but not its log.
class PartWriter {
 public:
  PartWriter(const delta::Io& io, warehouse::ViewPtr base, std::string file_prefix, Micros now);

  [[nodiscard]] const delta::Snapshot& base() const { return base_->snapshot; }
  [[nodiscard]] const delta::Metadata& metadata() const;
  [[nodiscard]] bool Exists() const { return base().Exists() || commit_.metadata.has_value(); }
  [[nodiscard]] bool HasChanges() const;

  /// Removes every row. Call it before Reshape.
  void Clear();
  /// Writes no data: if a type widened, call RewriteWidened too.
  void Reshape(const delta::TableShape& shape);
  /// Writes the kept files again in the new types, since a reader may not cope with the old ones.
  void RewriteWidened();

  /// For a plan as Arrange gives it.
  [[nodiscard]] engine::FileLayout Layout() const;
  /// Makes `files`, written with Layout, durable and part of the commit.
  void Add(const std::vector<engine::WrittenFile>& files, bool data_change = true);
  /// Arranges, writes and adds `rows`; returns their number.
  std::int64_t Append(const plan::PlanPtr& rows);

  /// The table with the commit applied, as its last unlogged one.
  [[nodiscard]] warehouse::ViewPtr Finish(std::string operation, std::int64_t state) const;

 private:
  std::vector<engine::WrittenFile> Write(const plan::PlanPtr& rows);

  delta::Io io_;
  warehouse::ViewPtr base_;
  std::string file_prefix_;
  Micros now_;
  delta::Commit commit_;
  bool cleared_ = false;
};

}  // namespace weir::flows
