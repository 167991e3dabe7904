#pragma once

#include <string>
#include <vector>

#include "delta/log.h"
#include "plan/plan.h"

namespace weir::delta {

struct ScanOptions {
  std::string label;
  bool streaming = false;
};

/// Reads `files` of the table under the snapshot's schema. The output is the table's columns and
/// then, hidden, `_metadata` and plan::kOriginColumn.
plan::PlanPtr Scan(const Io& io, const Snapshot& snapshot, const std::vector<DataFile>& files,
                   const ScanOptions& options);

}  // namespace weir::delta
