#pragma once

// What a plain stream makes of a Delta table's commits.

#include <vector>

#include "delta/change_feed.h"
#include "sources/delta_options.h"
#include "sources/delta_source.h"

namespace weir::sources {

inline constexpr const char* kStartOver =
    "rebuild the table that reads it: weir run --full-refresh <that table>";

Batch ToBatch(delta::Changes changes);

/// The files of `commit` that hold rows that are new to a stream, and no others.
std::vector<delta::DataFile> NewFiles(const delta::Commit& commit);

struct Appended {
  Batch batch;
  bool diverges = false;  ///< The stream keeps rows that the table has lost.
};

/// The rows that `revisions` added, and the present ones of Rereading::origins. A repair is
/// followed; any other commit that changes rows throws kSourceRowsChanged, unless an option allows
/// it.
Appended ReadAppended(const delta::History& history, const DeltaRequest& request,
                      const DeltaOptions& options, const std::vector<delta::Revision>& revisions);

}  // namespace weir::sources
