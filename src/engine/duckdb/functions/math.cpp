// Mathematical functions, and those that make new numbers. DuckDB's own fail outside their
// domains, where Spark's give NaN or NULL.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <limits>
#include <memory>
#include <mutex>
#include <numbers>
#include <utility>

#include "base/decimal.h"
#include "base/strict_math.h"
#include "base/text.h"
#include "engine/duckdb/functions/random.h"
#include "engine/duckdb/functions/table.h"

namespace weir::engine::duck::functions {
namespace {

using Integer = std::optional<std::int64_t>;
using Real = std::optional<double>;

Renderer UnaryReal(double (*function)(double)) { return Native(NeverFails(RowWise(function))); }

Renderer BinaryReal(double (*function)(double, double)) {
  return Native(NeverFails(RowWise(function)));
}

/// NULL for arguments up to `limit`.
Renderer Logarithm(double (*function)(double), double limit = 0) {
  return Native(NeverFails(
      RowWise([function, limit](double x) { return x <= limit ? Real() : function(x); })));
}

Real LogToBase(double base, double x) {
  return base <= 0 || x <= 0 ? Real() : StrictLog(x) / StrictLog(base);
}

// Spark's own formulas, which lose more digits than C's functions do.

constexpr double kLargestToSquare = 0x1.fffffffffffffp511;

double Asinh(double x) {
  if (std::abs(x) < kLargestToSquare) return StrictLog(x + std::sqrt((x * x) + 1));
  return std::copysign(std::numbers::ln2 + StrictLog(std::abs(x)), x);
}

double Acosh(double x) {
  if (x >= kLargestToSquare) return std::numbers::ln2 + StrictLog(x);
  return x < 1 ? std::nan("") : StrictLog(x + std::sqrt((x * x) - 1));
}

double Atanh(double x) { return 0.5 * (std::log1p(x) - std::log1p(-x)); }

double Signum(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }

/// Rounds the digits that `value` is printed with, as Spark does, so 2.675 becomes 2.68.
double RoundPrinted(double value, int places, Rounding rounding, bool is_float) {
  if (!std::isfinite(value)) return value;
  Decimal digits = ShortestDecimal(value);
  if (digits.scale > places) {
    const DataType whole = DataType::Decimal(kMaxDecimalPrecision, 0);
    digits = {Rescale({digits.unscaled, digits.scale - places}, whole, rounding).value_or(0),
              places};
  }
  return is_float ? DecimalToFloat(digits.unscaled, digits.scale)
                  : DecimalToDouble(digits.unscaled, digits.scale);
}

int PlacesArgument(const Rendering& call) {
  constexpr std::int64_t kMostPlaces = 400;  // More than any double has, either way.
  return static_cast<int>(
      std::clamp(call.Constant(1).value_or(Value()).AsInt(), -kMostPlaces, kMostPlaces));
}

/// For an integer, whose type may be too small for the result.
Renderer RoundedAndWrapped(Rounding rounding) {
  return [rounding](Rendering& call) {
    const auto round = [places = PlacesArgument(call), rounding](std::int64_t value) {
      const DataType whole = DataType::Decimal(kMaxDecimalPrecision, 0);
      return static_cast<std::int64_t>(Rescale({value}, whole, rounding, places).value_or(0));
    };
    return call.Native(NeverFails(RowWise(round)), {call.arg(0)}, call.type());
  };
}

std::string RenderRounded(Rendering& call, Rounding rounding) {
  const Sql& number = call.arg(0);
  const DataType& type = call.type();
  const int places = PlacesArgument(call);
  if (type.IsFloating()) {
    const auto round = [places, rounding, is_float = type.Is(kFloat)](double value) {
      return RoundPrinted(value, places, rounding, is_float);
    };
    return call.Native(NeverFails(RowWise(round)), {number}, type);
  }
  if (type.IsIntegral() && places >= 0) return number.text;
  const auto of_decimal = [places, rounding, type, scale = number.type.scale()](Int128 value) {
    return Rescale({value, scale}, type, rounding, places);
  };
  const auto of_integer = [places, rounding, range = IntegerRange(type)](std::int64_t value) {
    const std::optional<Int128> rounded =
        Rescale({.unscaled = value}, DataType::Decimal(kMaxDecimalPrecision, 0), rounding, places);
    return rounded ? range.Fit(*rounded) : std::nullopt;
  };
  if (type.Is(kDecimal) && type.precision() < kMaxDecimalPrecision) {
    return call.Native(NeverFails(RowWise(of_decimal)), {number}, type);
  }
  const auto fail = [from = number.type, type](const Row& args) {
    throw Error(type.Is(kDecimal) ? codes::kNumericValueOutOfRange : codes::kArithmeticOverflow,
                {.cause = fmt::format("{} does not fit in {} once it is rounded",
                                      Show(args[0], from), TypeName(type)),
                 .remedy = "CAST it to a wider type first"});
  };
  return call.Native(
      FailOnNull(type.Is(kDecimal) ? RowWise(of_decimal) : RowWise(of_integer), fail), {number},
      type);
}

Renderer Rounded(Rounding rounding) {
  return [rounding](Rendering& call) {
    if (call.size() == 2) return RenderRounded(call, rounding);
    return call.Native(NeverFails(RowWise([rounding](double value) {
      return Saturate(rounding == Rounding::kFloor ? std::floor(value) : std::ceil(value));
    })));
  };
}

Integer Factorial(std::int64_t n) {
  constexpr std::int64_t kLargest = 20;
  if (n < 0 || n > kLargest) return std::nullopt;
  std::int64_t product = 1;
  for (; n > 1; --n) product *= n;
  return product;
}

Integer WidthBucket(double value, double first, double last, std::int64_t count) {
  if (count <= 0 || count == std::numeric_limits<std::int64_t>::max() || std::isnan(value) ||
      !std::isfinite(first) || !std::isfinite(last) || first == last) {
    return std::nullopt;
  }
  if (first < last ? value < first : value > first) return 0;
  if (first < last ? value >= last : value <= last) return count + 1;
  return std::min(Saturate(static_cast<double>(count) * (value - first) / (last - first)), count) +
         1;
}

std::string RenderBitGet(Rendering& call) {
  const int width = IntegerRange(call.arg(0).type).bits();
  return call.Native(RowWise([width](std::int64_t value, std::int64_t position) {
    if (position < 0 || position >= width) {
      throw Error(codes::kInvalidParameterValue,
                  {.cause = fmt::format("a number of {} bits has no bit {}", width, position),
                   .remedy = fmt::format("give a position from 0 to {}", width - 1)});
    }
    return (value >> position) & 1;
  }));
}

std::string RenderBitReverse(Rendering& call) {
  return call.Native(
      NeverFails(RowWise([width = IntegerRange(call.type()).bits()](std::int64_t value) {
        std::uint64_t reversed = 0;
        for (int bit = 0; bit < width; ++bit) reversed = (reversed << 1U) | ((value >> bit) & 1);
        return static_cast<std::int64_t>(reversed);
      })));
}

/// Works in 64 bits, which a negative base `to` reads as signed. The number ends before the first
/// character that is not one of its digits.
template <bool kSaturates>
std::optional<std::string> ConvertBase(std::string_view text, std::int64_t from, std::int64_t to) {
  constexpr std::int64_t kLargestBase = 36;
  const auto is_base = [](std::int64_t base) { return base >= 2 && base <= kLargestBase; };
  const std::size_t first = text.find_first_not_of(' ');
  if (!is_base(from) || !is_base(std::abs(to)) || first == std::string_view::npos) return {};
  bool negative = text[first] == '-';
  const std::string_view digits = text.substr(negative ? first + 1 : first);
  std::uint64_t value = 0;
  const bool overflows =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, static_cast<int>(from))
          .ec == std::errc::result_out_of_range;
  if (overflows) value = std::numeric_limits<std::uint64_t>::max();
  if (overflows && !kSaturates) {
    throw Error(
        codes::kArithmeticOverflow,
        {.cause = fmt::format("{} does not fit in 64 bits", Show({std::string(text)}, kString)),
         .remedy = "convert a shorter part of it"});
  }
  const bool has_sign_bit = static_cast<std::int64_t>(value) < 0;
  if (to > 0 && negative) value = has_sign_bit ? std::numeric_limits<std::uint64_t>::max() : -value;
  if (to < 0 && has_sign_bit) {
    value = -value;
    negative = true;
  }
  std::array<char, std::numeric_limits<std::uint64_t>::digits> buffer{};
  char* end =
      std::to_chars(buffer.begin(), buffer.end(), value, static_cast<int>(std::abs(to))).ptr;
  return (negative && to < 0 ? "-" : "") + ToUpper({buffer.data(), end});
}

Kernel Drawing(std::function<void(const Batch&)> run) {
  return {.run = std::move(run), .can_fail = false, .is_random = true};
}

Renderer Random(double (XorShift::*draw)()) {
  return [draw](Rendering& call) {
    const auto seed = call.size() == 0 ? RandomSeed() : call.Constant(0).value_or(Value()).AsInt();
    const auto generator = std::make_shared<XorShift>(static_cast<std::uint64_t>(seed));
    const auto mutex = std::make_shared<std::mutex>();
    return call.Native(Drawing([generator, mutex, draw](const Batch& batch) {
      const std::scoped_lock lock(*mutex);
      for (idx_t row = 0; row < batch.rows; ++row) batch.result.Write(row, ((*generator).*draw)());
    }));
  };
}

std::string RenderUuid(Rendering& call) {
  call.MarkRandom();
  return call.Expand("uuid()");
}

std::string RenderIncreasingId(Rendering& call) {
  const auto next = std::make_shared<std::atomic<idx_t>>(0);
  return call.Native(Drawing([next](const Batch& batch) {
    const idx_t first = next->fetch_add(batch.rows);
    for (idx_t row = 0; row < batch.rows; ++row) {
      batch.result.Write(row, static_cast<std::int64_t>(first + row));
    }
  }));
}

}  // namespace

std::vector<Function> MathFunctions() {
  return {
      {"round", Rounded(Rounding::kHalfUp)},
      {"bround", Rounded(Rounding::kHalfEven)},
      {"wrapping round", RoundedAndWrapped(Rounding::kHalfUp)},
      {"wrapping bround", RoundedAndWrapped(Rounding::kHalfEven)},
      {"floor", Rounded(Rounding::kFloor)},
      {"ceil", Rounded(Rounding::kCeiling)},
      {"rint", UnaryReal(std::nearbyint)},
      {"signum", UnaryReal(Signum)},

      {"pow", BinaryReal(StrictPow)},
      {"hypot", BinaryReal(std::hypot)},
      {"sqrt", UnaryReal(std::sqrt)},
      {"cbrt", UnaryReal([](double x) { return static_cast<double>(std::cbrtl(x)); })},
      {"exp", UnaryReal(StrictExp)},
      {"expm1", UnaryReal(std::expm1)},
      {"ln", Logarithm(StrictLog)},
      {"log10", Logarithm(std::log10)},
      {"log2", Logarithm([](double x) { return StrictLog(x) / std::numbers::ln2; })},
      {"log1p", Logarithm(std::log1p, -1)},
      {"log", Native(NeverFails(RowWise(LogToBase)))},

      {"sin", UnaryReal(std::sin)},
      {"cos", UnaryReal(std::cos)},
      {"tan", UnaryReal(std::tan)},
      {"cot", UnaryReal([](double x) { return 1 / std::tan(x); })},
      {"sec", UnaryReal([](double x) { return 1 / std::cos(x); })},
      {"csc", UnaryReal([](double x) { return 1 / std::sin(x); })},
      {"asin", UnaryReal(std::asin)},
      {"acos", UnaryReal(std::acos)},
      {"atan", UnaryReal(std::atan)},
      // Adding zero makes a negative zero positive.
      {"atan2", BinaryReal([](double y, double x) { return std::atan2(y + 0.0, x + 0.0); })},
      {"sinh", UnaryReal(std::sinh)},
      {"cosh", UnaryReal(std::cosh)},
      {"tanh", UnaryReal(std::tanh)},
      {"asinh", UnaryReal(Asinh)},
      {"acosh", UnaryReal(Acosh)},
      {"atanh", UnaryReal(Atanh)},
      {"degrees", UnaryReal([](double x) { return x * (180 / std::numbers::pi); })},
      {"radians", UnaryReal([](double x) { return x * (std::numbers::pi / 180); })},

      {"isnan", Template("coalesce(isnan($0), false)")},
      {"nanvl", Template("CASE WHEN isnan($0) THEN $1 ELSE $0 END")},
      {"factorial", Native(NeverFails(RowWise(Factorial)))},
      {"width_bucket", Native(NeverFails(RowWise(WidthBucket)))},
      {"bit_count", Template("bit_count(CAST($0 AS BIGINT))")},
      {"bit_get", RenderBitGet},
      {"bit_reverse", RenderBitReverse},
      {"conv", Native(RowWise(ConvertBase<false>))},
      {"saturating conv", Native(NeverFails(RowWise(ConvertBase<true>)))},
      {"bin", Template("bin($0)")},

      {"rand", Random(&XorShift::Uniform)},
      {"randn", Random(&XorShift::Normal)},
      {"uuid", RenderUuid},
      {"monotonically_increasing_id", RenderIncreasingId},
  };
}

}  // namespace weir::engine::duck::functions
