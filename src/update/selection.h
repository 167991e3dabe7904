#pragma once

#include <map>

#include "pipeline/graph.h"
#include "update/update.h"

namespace weir::update {

enum class Refresh : std::uint8_t { kNone, kNormal, kFull };

/// How each dataset takes part in an update. A full refresh spreads to the tables that stream from
/// it, since their progress would mean nothing afterwards. Throws kUnknownTable or kWouldLoseData.
std::map<const pipeline::Dataset*, Refresh> Select(const pipeline::Graph& graph,
                                                   const warehouse::Namespace& defaults,
                                                   const UpdateOptions& options);

}  // namespace weir::update
