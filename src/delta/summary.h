#pragma once

// A copy, as JSON, of what the latest of weir's checkpoints says of a table's live files. With it a
// table is loaded without the engine, without a listing of its log and without its tombstones, so
// at a cost that does not grow with its history. Other readers ignore it, and it may be lost.

#include <optional>
#include <string>

#include "delta/log.h"

namespace weir::delta {

std::string SummaryPath(const std::string& root);

/// Makes the summary that of `snapshot`, whose checkpoint is written, unless it is of a later one.
void Summarise(const Io& io, const Snapshot& snapshot);

/// As LoadSnapshot, but with only some of the tombstones. Nothing if the summary and the commits
/// after it do not lead to `version`.
std::optional<Snapshot> LoadFromSummary(const Io& io, const std::string& root, Version version);

}  // namespace weir::delta
