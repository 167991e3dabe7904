// Arithmetic and casts with ANSI mode off. A kernel's integer is cut to the width of its type as it
// is written, which is what wraps it around.

#include "engine/duckdb/functions/lenient.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/decimal.h"
#include "base/number_parse.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;

template <class Operation>
Renderer Wrapping(Operation operation) {
  return Native(NeverFails(RowWise([operation](std::int64_t a, std::int64_t b) {
    return static_cast<std::int64_t>(
        operation(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  })));
}

std::int64_t WrappingNegative(std::int64_t value) {
  return static_cast<std::int64_t>(-static_cast<std::uint64_t>(value));
}

std::int64_t WrappingAbs(std::int64_t value) { return value < 0 ? WrappingNegative(value) : value; }

Integer WrappingDiv(std::int64_t a, std::int64_t b) {
  if (b == 0) return std::nullopt;
  return b == -1 ? WrappingNegative(a) : a / b;
}

std::string RenderWrappingDiv(Rendering& call) {
  if (call.arg(0).type.Is(kLong)) return call.Native(NeverFails(RowWise(WrappingDiv)));
  const auto divide = [left = call.arg(0).type.scale(), right = call.arg(1).type.scale()](
                          Int128 a, Int128 b) -> Integer {
    const std::optional<Int128> quotient = DivideDecimals(
        {a, left}, {b, right}, DataType::Decimal(kMaxDecimalPrecision, 0), Rounding::kTowardZero);
    return quotient ? Integer(static_cast<std::int64_t>(*quotient)) : std::nullopt;
  };
  return call.Native(NeverFails(RowWise(divide)));
}

/// As in Java, a number stops at the ends of INT before it is cut to a narrower type.
Kernel Saturating(const DataType& to) {
  return RowWise([is_long = to.Is(kLong)](double value) {
    using Limits = std::numeric_limits<std::int32_t>;
    return Saturate(is_long ? value : std::clamp<double>(value, Limits::min(), Limits::max()));
  });
}

Kernel ToIntegral(const DataType& from, const DataType& to) {
  if (from.IsFloating()) return Saturating(to);
  if (from.IsIntegral()) return RowWise([](std::int64_t value) { return value; });
  if (from.Is(kDecimal)) {
    return RowWise([unit = PowerOfTen(from.scale())](Int128 value) {
      return static_cast<std::int64_t>(value / unit);
    });
  }
  return RowWise([range = IntegerRange(to)](std::string_view text) {
    const Integer value = ParseLegacyLong(text);
    return value ? range.Fit(*value) : std::nullopt;
  });
}

Kernel ToBigEndian(const DataType& from) {
  return RowWise([bits = IntegerRange(from).bits()](std::int64_t value) {
    std::string bytes;
    for (int shift = bits - 8; shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
    return Value{std::move(bytes)};
  });
}

Kernel SecondsToTimestamp() {
  return RowWise([](double seconds) -> Integer {
    return std::isfinite(seconds) ? Integer(Saturate(seconds * kMicrosPerSecond)) : std::nullopt;
  });
}

}  // namespace

std::optional<Kernel> LegacyCastKernel(const DataType& from, const DataType& to) {
  if (to.IsIntegral() && (from.IsNumeric() || from.Is(kString))) return ToIntegral(from, to);
  if (from.IsIntegral() && to.Is(kBinary)) return ToBigEndian(from);
  if (from.Is(kDecimal) && to.Is(kString)) {
    return RowWise(
        [scale = from.scale()](Int128 value) { return FormatJavaDecimal(value, scale); });
  }
  if (from.IsFloating() && to.Is(kTimestamp)) return SecondsToTimestamp();
  if (from.Is(kDate) && (to.IsNumeric() || to.Is(kBoolean))) {
    return RowWise([](std::int64_t /*days*/) { return std::nullopt; });
  }
  if (from.Is(kTimestamp) && to.Is(kBoolean)) return RowWise([](Micros time) { return time != 0; });
  if (from.Is(kBoolean) && to.Is(kTimestamp)) return RowWise([](bool on) { return on ? 1 : 0; });
  return std::nullopt;
}

bool LegacyCastGivesNull(const DataType& from, const DataType& to) {
  return !from.IsInterval() && !to.IsInterval() && (from.Is(kString) || !to.Is(kTimestamp));
}

std::vector<Function> LenientFunctions() {
  return {
      {"wrapping +", Wrapping(std::plus())},
      {"wrapping -", Wrapping(std::minus())},
      {"wrapping *", Wrapping(std::multiplies())},
      {"wrapping div", RenderWrappingDiv},
      {"wrapping negative", Native(NeverFails(RowWise(WrappingNegative)))},
      {"wrapping abs", Native(NeverFails(RowWise(WrappingAbs)))},
  };
}

}  // namespace weir::engine::duck::functions
