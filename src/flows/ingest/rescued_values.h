#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "flows/ingest/work_columns.h"

namespace weir::flows::ingest {

/// The rows with a value that their column's type cannot hold, which is NULL in the table.
struct Rescued {
  plan::PlanPtr plan;  ///< The columns, and `rescued`. Null if there are none.
  std::int64_t rows = 0;
  std::map<std::string, std::int64_t> by_column;
};

/// Those in `files` that the table's `quarantine` does not have yet. Throws kSchemaMismatch if the
/// value is a key's or a condition's, since rows would then be lost.
Rescued FindRescued(const WorkColumns& work, const Spool::Files& files, const delta::Io& io,
                    const delta::Snapshot& quarantine);

}  // namespace weir::flows::ingest
