#include "base/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

namespace weir {
namespace {

__extension__ using UInt128 = unsigned __int128;

/// The magnitude of an intermediate result, which may have twice the digits of a decimal.
struct Wide {
  UInt128 high = 0;
  UInt128 low = 0;

  bool operator<(const Wide& other) const {
    return high != other.high ? high < other.high : low < other.low;
  }
};

struct Division {
  Wide quotient;
  UInt128 remainder = 0;
};

UInt128 Magnitude(Int128 value) { return static_cast<UInt128>(value < 0 ? -value : value); }
UInt128 Power(int exponent) { return static_cast<UInt128>(PowerOfTen(exponent)); }

Wide Add(Wide a, Wide b) {
  const UInt128 low = a.low + b.low;
  return {.high = a.high + b.high + (low < a.low ? 1U : 0U), .low = low};
}

/// Requires b <= a.
Wide Subtract(Wide a, Wide b) {
  return {.high = a.high - b.high - (a.low < b.low ? 1U : 0U), .low = a.low - b.low};
}

Wide Multiply(UInt128 a, UInt128 b) {
  const UInt128 a_low = static_cast<std::uint64_t>(a);
  const UInt128 b_low = static_cast<std::uint64_t>(b);
  const auto middle = [](UInt128 part) { return Wide{.high = part >> 64U, .low = part << 64U}; };
  const Wide outer = {.high = (a >> 64U) * (b >> 64U), .low = a_low * b_low};
  return Add(Add(outer, middle((a >> 64U) * b_low)), middle(a_low * (b >> 64U)));
}

/// Nothing if the result needs more than 256 bits.
std::optional<Wide> ShiftLeft(Wide value, int digits) {
  while (digits > 0 && (value.high != 0 || value.low != 0)) {
    const int step = std::min(digits, kMaxDecimalPrecision);
    const Wide upper = Multiply(value.high, Power(step));
    value = Multiply(value.low, Power(step));
    if (upper.high != 0 || __builtin_add_overflow(value.high, upper.low, &value.high)) {
      return std::nullopt;
    }
    digits -= step;
  }
  return value;
}

/// Requires 0 < divisor < 2^127.
Division Divide(Wide value, UInt128 divisor) {
  if (value.high == 0) {
    return {.quotient = {.low = value.low / divisor}, .remainder = value.low % divisor};
  }
  Division result = {.quotient = {.high = value.high / divisor}, .remainder = value.high % divisor};
  for (unsigned bit = 128; bit-- > 0;) {
    result.remainder = (result.remainder << 1U) | ((value.low >> bit) & 1U);
    if (result.remainder >= divisor) {
      result.remainder -= divisor;
      result.quotient.low |= UInt128{1} << bit;
    }
  }
  return result;
}

/// `inexact` says that the dividend was itself a little more than what was divided.
Wide Round(const Division& division, UInt128 divisor, bool inexact, bool negative,
           Rounding rounding) {
  const UInt128 twice = division.remainder * 2;
  const bool has_fraction = inexact || division.remainder != 0;
  const bool is_odd = (division.quotient.low & 1U) != 0;
  bool away = false;
  switch (rounding) {
    case Rounding::kHalfUp:
      away = twice >= divisor;
      break;
    case Rounding::kHalfEven:
      away = twice > divisor || (twice == divisor && (inexact || is_odd));
      break;
    case Rounding::kTowardZero:
      break;
    case Rounding::kFloor:
      away = has_fraction && negative;
      break;
    case Rounding::kCeiling:
      away = has_fraction && !negative;
      break;
  }
  return Add(division.quotient, {.low = away ? 1U : 0U});
}

Wide ShiftRight(Wide value, int digits, bool negative, Rounding rounding) {
  bool inexact = false;
  for (; digits > kMaxDecimalPrecision; digits -= kMaxDecimalPrecision) {
    const Division part = Divide(value, Power(kMaxDecimalPrecision));
    inexact = inexact || part.remainder != 0;
    value = part.quotient;
  }
  return Round(Divide(value, Power(digits)), Power(digits), inexact, negative, rounding);
}

std::optional<Int128> Fit(Wide magnitude, bool negative, int scale, const DataType& type,
                          Rounding rounding = Rounding::kHalfUp) {
  const std::optional<Wide> scaled =
      scale > type.scale() ? ShiftRight(magnitude, scale - type.scale(), negative, rounding)
                           : ShiftLeft(magnitude, type.scale() - scale);
  if (!scaled || scaled->high != 0 || scaled->low >= Power(type.precision())) return std::nullopt;
  const auto result = static_cast<Int128>(scaled->low);
  return negative ? -result : result;
}

/// Requires a scale that is up to 38 more than the value's.
Wide AtScale(Decimal value, int scale) {
  return Multiply(Magnitude(value.unscaled), Power(scale - value.scale));
}

template <class Floating>
Floating Nearest(Int128 unscaled, int scale) {
  // Both numbers are then exact, and so is the rounding of their quotient.
  constexpr Int128 kExactBelow = Int128{1} << std::numeric_limits<Floating>::digits;
  if (Magnitude(unscaled) < kExactBelow && scale >= 0 &&
      scale <= std::numeric_limits<Floating>::digits10) {
    return static_cast<Floating>(static_cast<std::int64_t>(unscaled)) /
           static_cast<Floating>(static_cast<std::int64_t>(PowerOfTen(scale)));
  }
  const std::string text = fmt::format("{}e{}", unscaled, -scale);
  Floating result = 0;
  const std::errc status = std::from_chars(text.data(), text.data() + text.size(), result).ec;
  if (status == std::errc() || scale >= 0) return result;
  return std::numeric_limits<Floating>::infinity() * (unscaled < 0 ? -1 : 1);
}

bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// Limited to a size at which any number is out of range or zero, and scales cannot overflow.
std::optional<int> ParseExponent(std::string_view text) {
  constexpr int kLargest = 100'000;
  const bool negative = TakeSign(text);
  if (text.empty()) return std::nullopt;
  int exponent = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return std::nullopt;
    exponent = std::min((exponent * 10) + (c - '0'), kLargest);
  }
  return negative ? -exponent : exponent;
}

}  // namespace

std::optional<Int128> Rescale(Decimal value, const DataType& type, Rounding rounding,
                              std::optional<int> places) {
  const bool negative = value.unscaled < 0;
  const Wide magnitude = {.low = Magnitude(value.unscaled)};
  if (!places || *places >= value.scale) {
    return Fit(magnitude, negative, value.scale, type, rounding);
  }
  const int kept = std::max(*places, -2 * kMaxDecimalPrecision);
  return Fit(ShiftRight(magnitude, value.scale - kept, negative, rounding), negative, kept, type);
}

std::optional<Int128> AddDecimals(Decimal a, Decimal b, const DataType& type) {
  const int scale = std::max(a.scale, b.scale);
  const Wide left = AtScale(a, scale);
  const Wide right = AtScale(b, scale);
  const bool negative = a.unscaled < 0;
  if (negative == (b.unscaled < 0)) return Fit(Add(left, right), negative, scale, type);
  return left < right ? Fit(Subtract(right, left), !negative, scale, type)
                      : Fit(Subtract(left, right), negative, scale, type);
}

std::optional<Int128> MultiplyDecimals(Decimal a, Decimal b, const DataType& type) {
  return Fit(Multiply(Magnitude(a.unscaled), Magnitude(b.unscaled)),
             (a.unscaled < 0) != (b.unscaled < 0), a.scale + b.scale, type);
}

std::optional<Int128> DivideDecimals(Decimal a, Decimal b, const DataType& type,
                                     Rounding rounding) {
  if (b.unscaled == 0) return std::nullopt;
  const bool negative = (a.unscaled < 0) != (b.unscaled < 0);
  const UInt128 divisor = Magnitude(b.unscaled);
  const int shift = type.scale() - a.scale + b.scale;
  const std::optional<Wide> dividend = ShiftLeft({.low = Magnitude(a.unscaled)}, shift);
  if (!dividend) return std::nullopt;
  const Division division = Divide(*dividend, divisor);
  if (shift < 0) return Fit(division.quotient, negative, a.scale - b.scale, type, rounding);
  return Fit(Round(division, divisor, false, negative, rounding), negative, type.scale(), type);
}

std::optional<Int128> DecimalRemainder(Decimal a, Decimal b, const DataType& type) {
  if (b.unscaled == 0) return std::nullopt;
  const int scale = std::max(a.scale, b.scale);
  const Wide dividend = AtScale(a, scale);
  const Wide divisor = AtScale(b, scale);
  // Only one of them was scaled up, so a divisor that is not the larger has at most 38 digits.
  const Wide rest =
      dividend < divisor ? dividend : Wide{.low = Divide(dividend, divisor.low).remainder};
  return Fit(rest, a.unscaled < 0, scale, type);
}

double DecimalToDouble(Int128 unscaled, int scale) { return Nearest<double>(unscaled, scale); }
float DecimalToFloat(Int128 unscaled, int scale) { return Nearest<float>(unscaled, scale); }

Decimal ShortestDecimal(double value) {
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  return ParseDecimalDigits({buffer.data(), end}).value_or(ParsedDecimal{}).value;
}

std::optional<ParsedDecimal> ParseDecimalDigits(std::string_view text) {
  const bool negative = TakeSign(text);
  const Int128 full = PowerOfTen(kMaxDecimalPrecision - 1);
  ParsedDecimal parsed;
  Decimal& number = parsed.value;
  bool has_digits = false;
  bool has_point = false;
  bool has_tail = false;
  for (; !text.empty() && text.front() != 'e' && text.front() != 'E'; text.remove_prefix(1)) {
    const char c = text.front();
    if (c == '.' && !has_point) {
      has_point = true;
      continue;
    }
    if (c < '0' || c > '9') return std::nullopt;
    has_digits = true;
    if (has_point) ++number.scale;
    if (number.unscaled < full) {
      number.unscaled = (number.unscaled * 10) + (c - '0');
    } else {
      if (!has_tail) parsed.round_up_tail = c >= '5';
      has_tail = true;
      --number.scale;
    }
  }
  const std::optional<int> exponent = text.empty() ? 0 : ParseExponent(text.substr(1));
  if (!has_digits || !exponent) return std::nullopt;
  number.scale -= *exponent;
  if (negative) number.unscaled = -number.unscaled;
  return parsed;
}

std::optional<Int128> FitDecimal(const ParsedDecimal& parsed, const DataType& type) {
  Decimal value = parsed.value;
  // At a smaller scale an earlier digit decides the rounding, and at a larger one nothing fits.
  if (parsed.round_up_tail && value.scale == type.scale()) {
    value.unscaled += value.unscaled < 0 ? -1 : 1;
  }
  return Rescale(value, type);
}

std::string FormatJavaDecimal(Int128 unscaled, int scale) {
  constexpr int kLeastPlainExponent = -6;
  std::string digits = FormatDecimal(unscaled < 0 ? -unscaled : unscaled, 0);
  const int exponent = static_cast<int>(digits.size()) - 1 - scale;
  if (exponent >= kLeastPlainExponent) return FormatDecimal(unscaled, scale);
  if (digits.size() > 1) digits.insert(1, ".");
  return fmt::format("{}{}E{}", unscaled < 0 ? "-" : "", digits, exponent);
}

}  // namespace weir
