#pragma once

#include <string_view>

#include "plan/functions/table.h"

namespace weir::plan::functions {

/// The bits of a hash by which approx_count_distinct tells values apart, unless its plan gives
/// another number as a second argument.
inline constexpr int kDefaultCountingBits = 9;

Function Aggregate(std::string_view names, Resolver resolve);
Function WithinGroup(Function function);

}  // namespace weir::plan::functions
