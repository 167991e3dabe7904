#pragma once

// What happened to the rows of a Delta table since a view last read it.

#include <cstdint>
#include <optional>
#include <vector>

#include "delta/history.h"
#include "flows/inputs.h"
#include "flows/views/change.h"
#include "flows/views/normal_form.h"

namespace weir::flows::views {

/// Marks the commit of a view that was not recomputed.
inline constexpr const char* kIncrementalParameter = "incremental";

class TableChanges {
 public:
  /// Reads the table's log, but no rows. Requires that `input` has a table, which must not be at
  /// `since`. Check obstacle() before any other call.
  TableChanges(const Input& input, const sources::Position& since, const Context& context,
               const delta::Io& io);

  [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }
  /// About how many rows Read gives.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] bool removes_rows() const;
  /// Whether Read gives rows that were only carried from one file to another.
  [[nodiscard]] bool has_carried_rows() const { return !added_.empty() && !removed_.empty(); }
  /// Whether a commit replaced files outright, so that few of their rows need have been carried.
  [[nodiscard]] bool was_overwritten() const { return was_overwritten_; }

  /// The plans begin with the table's columns.
  [[nodiscard]] Change Read() const;
  /// As delta::Scan gives the table as it was. Throws kHistoryUnavailable.
  [[nodiscard]] plan::PlanPtr ScanOld() const;

 private:
  void Find(const sources::Position& since, const Context& context);
  void CompareFiles(const std::vector<delta::Revision>& revisions);
  void CompareVectors(const delta::DataFile& before, const delta::DataFile& after);
  [[nodiscard]] delta::History history() const;
  [[nodiscard]] plan::PlanPtr ScanRows(const std::vector<delta::RowDeletion>& picks) const;

  delta::Io io_;
  std::string label_;
  warehouse::ViewPtr table_;
  delta::Version since_ = delta::kNoVersion;
  std::optional<Obstacle> obstacle_;
  std::int64_t rows_ = 0;
  bool was_overwritten_ = false;
  std::vector<delta::DataFile> added_;
  std::vector<delta::DataFile> removed_;
  std::vector<delta::RowDeletion> revived_;  ///< Rows that a vector no longer deletes.
  std::vector<delta::RowDeletion> deleted_;
  plan::PlanPtr new_rows_;
};

/// By its statistics, or else by its size.
std::int64_t EstimateRows(const std::vector<delta::DataFile>& files);

}  // namespace weir::flows::views
