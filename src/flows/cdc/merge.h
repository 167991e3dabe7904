#pragma once

#include <cstdint>
#include <vector>

#include "delta/statistics.h"
#include "flows/cdc/history.h"
#include "flows/part_writer.h"

namespace weir::flows::cdc {

/// Which of a table's rows a merge may change.
struct Scope {
  plan::PlanPtr keys;  ///< Those with one of these keys, by positional names; all, if null.
  std::vector<delta::ColumnRange> ranges;  ///< That hold all the keys.
  /// If given, what those rows should be so far. Only keys and periods are then read of the table,
  /// and a row that is not among these counts as changed.
  plan::PlanPtr expected;
};

/// Scope::ranges, for Scope::keys.
std::vector<delta::ColumnRange> KeyRanges(engine::Engine& engine, const History& history,
                                          const plan::PlanPtr& keys);

/// Makes the rows in `scope` equal to `rows`, which are as Arrange gives them. Only files with a
/// row that differs are rewritten, or get a deletion vector. Writes the change feed if it is on.
/// Returns the number of new and changed rows.
std::int64_t Merge(PartWriter& table, engine::Engine& engine, const History& history,
                   const plan::PlanPtr& rows, const Scope& scope);

}  // namespace weir::flows::cdc
