#pragma once

// Text read as Spark's CAST reads it, outer white space allowed. Each function gives nothing for
// text that is not of its type.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/decimal.h"

namespace weir {

/// A sign and digits: no point, exponent or separators.
std::optional<std::int64_t> ParseSparkLong(std::string_view text);
/// With ANSI mode off, a fraction may follow, and is dropped.
std::optional<std::int64_t> ParseLegacyLong(std::string_view text);
/// Java's syntax, so "1.5d" and "0x1p3" too, and "inf", "infinity" and "nan" in any case.
std::optional<double> ParseSparkDouble(std::string_view text);
std::optional<float> ParseSparkFloat(std::string_view text);
/// FitDecimal gives the result a type.
std::optional<ParsedDecimal> ParseSparkDecimal(std::string_view text);
/// "true", "t", "yes", "y", "1" and their opposites, in any case.
std::optional<bool> ParseSparkBoolean(std::string_view text);

}  // namespace weir
