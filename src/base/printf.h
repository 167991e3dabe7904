#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/value.h"

namespace weir {

/// Java's String.format, as Spark's format_string calls it: a date, a timestamp or an interval is
/// the integer that holds it, and a decimal is only text. Requires types that are neither binary
/// nor nested. Throws kInvalidFormat, or kUnsupported for %a, %h and %t.
std::string JavaPrintf(std::string_view format, std::span<const Value> values,
                       std::span<const DataType> types);

}  // namespace weir
