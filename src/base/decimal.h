#pragma once

// Exact decimal arithmetic. A result is unscaled, is rounded as its type's scale requires, and is
// nothing when it has too many digits for the type's precision.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace weir {

/// `unscaled` times ten to the power of minus `scale`, with up to 38 digits.
struct Decimal {
  Int128 unscaled = 0;
  int scale = 0;
};

enum class Rounding : std::uint8_t { kHalfUp, kHalfEven, kTowardZero, kFloor, kCeiling };

/// `value` as a `type`. With `places`, which may be negative, it is first rounded to that many.
std::optional<Int128> Rescale(Decimal value, const DataType& type,
                              Rounding rounding = Rounding::kHalfUp,
                              std::optional<int> places = std::nullopt);

/// These round half up. A divisor of zero gives nothing.
std::optional<Int128> AddDecimals(Decimal a, Decimal b, const DataType& type);
std::optional<Int128> MultiplyDecimals(Decimal a, Decimal b, const DataType& type);
std::optional<Int128> DivideDecimals(Decimal a, Decimal b, const DataType& type,
                                     Rounding rounding = Rounding::kHalfUp);
/// Has the sign of `a`.
std::optional<Int128> DecimalRemainder(Decimal a, Decimal b, const DataType& type);

/// Java's text for a decimal, which has an exponent below a millionth.
std::string FormatJavaDecimal(Int128 unscaled, int scale);

/// The nearest double or float.
double DecimalToDouble(Int128 unscaled, int scale);
float DecimalToFloat(Int128 unscaled, int scale);
/// The shortest decimal that reads back as `value`, which must be finite. Its scale is unbounded.
Decimal ShortestDecimal(double value);

/// Text such as "-1.5e3". Nothing if it is not a number. Only the first 38 digits are kept, so the
/// scale is unbounded; `round_up_tail` says whether the next digit was 5 or more.
struct ParsedDecimal {
  Decimal value;
  bool round_up_tail = false;
};
std::optional<ParsedDecimal> ParseDecimalDigits(std::string_view text);
/// Rounds half up.
std::optional<Int128> FitDecimal(const ParsedDecimal& parsed, const DataType& type);

}  // namespace weir
