#pragma once

#include "base/types.h"

namespace weir {

/// The digits that Delta reckons with when an integer widens to a decimal.
inline constexpr int kIntDigits = 10;
inline constexpr int kLongDigits = 20;

/// Whether Delta lets files that hold `from` stay in a column of `to`, which then holds every value
/// unchanged. Not for nested types.
bool IsWidening(const DataType& from, const DataType& to);

}  // namespace weir
