#pragma once

// Casts between simple types with ANSI mode off.

#include <optional>

#include "engine/duckdb/functions/kernel.h"

namespace weir::engine::duck::functions {

/// Nothing for a cast that converts values as it does in ANSI mode.
std::optional<Kernel> LegacyCastKernel(const DataType& from, const DataType& to);

/// Whether such a cast gives NULL for a value that it cannot convert, and does not fail.
bool LegacyCastGivesNull(const DataType& from, const DataType& to);

}  // namespace weir::engine::duck::functions
