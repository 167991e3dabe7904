#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "delta/deletion_vectors.h"
#include "delta/statistics.h"
#include "delta/write.h"
#include "warehouse/tables.h"

namespace weir::flows {

/// Builds one commit on one Delta table, writing its data files but not its log.
class PartWriter {
 public:
  PartWriter(const delta::Io& io, warehouse::ViewPtr base, std::string file_prefix, Micros now);

  [[nodiscard]] const delta::Snapshot& base() const { return base_->snapshot; }
  [[nodiscard]] const delta::Metadata& metadata() const;
  [[nodiscard]] const std::vector<delta::DataFile>& added() const { return commit_.added; }
  [[nodiscard]] bool Exists() const { return base().Exists() || commit_.metadata.has_value(); }
  [[nodiscard]] bool HasChanges() const;

  /// The base's files that may hold a row within `ranges`, less those that this commit removes.
  [[nodiscard]] std::vector<delta::DataFile> KeptFiles(
      const std::vector<delta::ColumnRange>& ranges = {}) const;
  /// As delta::Scan, under the new schema.
  [[nodiscard]] plan::PlanPtr Scan(const std::vector<delta::DataFile>& files,
                                   bool with_positions = false) const;

  /// Removes every row.
  void Clear();
  /// Writes no data: call RewriteWidened once all else is written.
  void Reshape(const delta::TableShape& shape);
  /// Writes the kept files again if a type widened, since a reader may not cope with the old ones.
  void RewriteWidened();

  /// For a plan as Arrange gives it.
  [[nodiscard]] engine::FileLayout Layout() const;
  /// Makes `files`, written with Layout, durable and part of the commit.
  void Add(const std::vector<engine::WrittenFile>& files, bool data_change = true,
           const delta::Properties& tags = {});
  /// Arranges, writes and adds `rows`; returns their number.
  std::int64_t Append(const plan::PlanPtr& rows);
  /// Puts `rows` in place of kept files. Files with different tags must not be merged.
  void Replace(const std::vector<delta::DataFile>& files, const plan::PlanPtr& rows,
               bool data_change, const delta::Properties& tags = {});
  /// Deletes rows of kept files, and adds `rows`. At most once.
  void Update(std::vector<delta::RowDeletion> deletions, const plan::PlanPtr& rows);
  /// `changes` has the table's columns, the change type and the origin, and is all that changes.
  void AddChangeFeed(const plan::PlanPtr& changes);

  /// The table with the commit applied, as its last unlogged one.
  [[nodiscard]] warehouse::ViewPtr Finish(std::string operation, std::int64_t state) const;

 private:
  [[nodiscard]] bool MustRewrite() const;
  [[nodiscard]] plan::PlanPtr ScanWithout(const std::vector<delta::DataFile>& files,
                                          std::vector<delta::RowDeletion> deletions) const;
  std::vector<engine::WrittenFile> Write(const plan::PlanPtr& rows);
  void Sync(const std::vector<engine::WrittenFile>& files);

  delta::Io io_;
  warehouse::ViewPtr base_;
  std::string file_prefix_;
  Micros now_;
  delta::Commit commit_;
  bool keeps_base_ = true;  ///< False once all of the base's files are removed.
};

}  // namespace weir::flows
