#pragma once

// A file's statistics, written and used. A wrong bound loses rows silently and a missing one only
// costs time, so both directions give up on whatever is in doubt.

#include <string>
#include <vector>

#include "delta/snapshot.h"
#include "engine/engine.h"

namespace weir::delta {

/// The `stats` of a file written with LayoutFor.
std::string SerializeStatistics(const Metadata& metadata, const engine::WrittenFile& file);

/// The values wanted of one of the table's columns, in that column's type.
struct ColumnRange {
  std::string column;
  Value min;  ///< Inclusive, as `max` is. NULL leaves that side open.
  Value max;
  bool wants_null = false;
  bool wants_values = true;  ///< False when only NULL is wanted.
};

/// The live files that may hold a row within all of `ranges`, by their statistics and partition
/// values. Requires that the table has the columns.
std::vector<DataFile> FilesThatMayMatch(const Snapshot& snapshot,
                                        const std::vector<ColumnRange>& ranges);

}  // namespace weir::delta
