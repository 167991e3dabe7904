#pragma once

#include <string>

#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {

/// With a seed, it gives the orders that Spark gives in its first partition.
std::string RenderShuffle(Rendering& call);

}  // namespace weir::engine::duck::functions
