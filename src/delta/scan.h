#pragma once

#include <string>
#include <vector>

#include "delta/log.h"
#include "plan/plan.h"

namespace weir::delta {

/// Hidden BIGINTs: the position of a row's file in the scan's list, and of the row in that file.
inline constexpr const char* kFileIndexColumn = "_weir_file_index";
inline constexpr const char* kRowIndexColumn = "_weir_row_index";

struct ScanOptions {
  std::string label;
  bool streaming = false;
  /// Whether the output ends with kFileIndexColumn and kRowIndexColumn.
  bool with_positions = false;
};

/// Reads `files` of the table under the snapshot's schema. The output is the table's columns and
/// then, hidden, `_metadata` and plan::kOriginColumn. Of the files it reads only deletion vectors.
/// The result is one TableScan.
plan::PlanPtr Scan(const Io& io, const Snapshot& snapshot, const std::vector<DataFile>& files,
                   const ScanOptions& options);

}  // namespace weir::delta
