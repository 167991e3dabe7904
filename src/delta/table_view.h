#pragma once

#include <vector>

#include "delta/snapshot.h"

namespace weir::delta {

/// A table as one reader sees it, which may be ahead of the table's log.
struct TableView {
  Snapshot snapshot;
  /// The last commits that led to the snapshot, oldest first, if the log does not have them yet:
  /// they are staged, or were released by a run that was cut short.
  std::vector<Commit> unlogged;
};

}  // namespace weir::delta
