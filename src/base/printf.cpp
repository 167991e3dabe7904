#include "base/printf.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "base/error.h"
#include "base/number_pattern.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/unicode.h"

namespace weir {
namespace {

constexpr int kDefaultPrecision = 6;

/// One "%...".
struct Specifier {
  std::string_view text;
  std::optional<int> index;
  std::string_view flags;
  std::optional<int> width;
  std::optional<int> precision;
  char conversion = 0;  ///< In lower case.
  bool upper_case = false;

  [[nodiscard]] bool Has(char flag) const { return flags.find(flag) != std::string_view::npos; }

  [[noreturn]] void Fail(std::string_view why, std::string remedy) const {
    throw Error(codes::kInvalidFormat,
                {fmt::format("'{}' in a format {}", Printable(text), why), std::move(remedy)});
  }
};

/// The flags that go with a conversion; nothing for an unknown conversion.
std::optional<std::string_view> AllowedFlags(char conversion) {
  switch (conversion) {
      // clang-format off
    case 'b': case 'c': case 's': return "<-";
    case 'd': return "<-+ 0,(";
    case 'o': case 'x': return "<-#0";
    case 'e': return "<-#+ 0(";
    case 'f': return "<-#+ 0,(";
    case 'g': return "<-+ 0,(";
    case '%': return "-";
    case 'n': return "";
    default: return std::nullopt;
      // clang-format on
  }
}

bool IsWellFormed(const Specifier& spec) {
  const auto is_one_of = [&](std::string_view conversions) {
    return conversions.find(spec.conversion) != std::string_view::npos;
  };
  const std::optional<std::string_view> allowed = AllowedFlags(spec.conversion);
  if (!allowed || spec.flags.find_first_not_of(*allowed) != std::string_view::npos) return false;
  if ((spec.Has('-') || spec.Has('0')) && !spec.width) return false;
  if ((spec.Has('-') && spec.Has('0')) || (spec.Has('+') && spec.Has(' '))) return false;
  if (spec.precision && !is_one_of("bsefg")) return false;
  return spec.index != 0 && !(spec.upper_case && is_one_of("dofn"));
}

Specifier ReadSpecifier(const Matches& match) {
  const auto number = [&](std::string_view name) -> std::optional<int> {
    const std::optional<std::string_view> digits = match.Group(name);
    if (!digits) return std::nullopt;
    const std::int64_t value = ParseInteger(*digits).value_or(INT64_MAX);
    RequireTextFits(value);
    return static_cast<int>(value);
  };
  const std::string_view letter = *match.Group("conversion");
  const std::string lower = ToLower(letter);
  const Specifier spec = {.text = *match.Group(0),
                          .index = number("index"),
                          .flags = *match.Group("flags"),
                          .width = number("width"),
                          .precision = number("precision"),
                          .conversion = lower.empty() ? '\0' : lower[0],
                          .upper_case = lower != letter};
  if (lower == "a" || lower == "h" || lower == "t") {
    throw Error(codes::kUnsupported, {fmt::format("'{}' in a format is not supported", spec.text),
                                      "use %s with date_format, hex or hash"});
  }
  if (!IsWellFormed(spec)) {
    spec.Fail("is not valid", "write %[index$][flags][width][.precision]letter, or %% for a '%'");
  }
  return spec;
}

/// The size of the Java integer that Spark holds a value in; 0 if it does not.
int IntegerBits(const DataType& type) {
  switch (type.kind()) {
    case TypeKind::kByte:
      return 8;
    case TypeKind::kShort:
      return 16;
    case TypeKind::kInt:
    case TypeKind::kDate:
    case TypeKind::kYearMonthInterval:
      return 32;
    default:
      return type.Is(TypeKind::kLong) || type.IsTimestamp() || type.IsInterval() ? 64 : 0;
  }
}

std::string WithZeros(const Specifier& spec, std::string_view prefix, std::string_view digits,
                      std::string_view suffix = "") {
  const auto length = std::ssize(prefix) + std::ssize(digits) + std::ssize(suffix);
  const std::int64_t zeros = spec.Has('0') ? std::max<std::int64_t>(*spec.width - length, 0) : 0;
  return fmt::format("{}{}{}{}", prefix, std::string(zeros, '0'), digits, suffix);
}

std::string WithSign(const Specifier& spec, std::string_view digits, bool negative) {
  if (negative)
    return spec.Has('(') ? WithZeros(spec, "(", digits, ")") : WithZeros(spec, "-", digits);
  if (spec.Has('+')) return WithZeros(spec, "+", digits);
  return WithZeros(spec, spec.Has(' ') ? " " : "", digits);
}

std::string FormatInteger(const Specifier& spec, std::int64_t value, int bits) {
  const auto raw = static_cast<std::uint64_t>(value);
  if (spec.conversion == 'd') {
    const std::string digits = fmt::to_string(value < 0 ? 0 - raw : raw);
    return WithSign(spec, spec.Has(',') ? GroupDigits(digits, 3) : digits, value < 0);
  }
  const std::uint64_t unsigned_value = raw & (UINT64_MAX >> (64 - bits));
  if (spec.conversion == 'o') {
    return WithZeros(spec, spec.Has('#') ? "0" : "", fmt::format("{:o}", unsigned_value));
  }
  return WithZeros(spec, spec.Has('#') ? "0x" : "", fmt::format("{:x}", unsigned_value));
}

std::string Fixed(const Specifier& spec, Decimal value, int places) {
  auto [whole, fraction] = ToFixedDigits(value, places, Rounding::kHalfUp);
  if (whole.empty()) whole = "0";
  if (spec.Has(',')) whole = GroupDigits(whole, 3);
  return places > 0 || spec.Has('#') ? whole + "." + fraction : whole;
}

/// The power of ten of the first digit, once `places` digits follow it.
int Exponent(Decimal value, int places) {
  if (value.unscaled == 0) return 0;
  const auto later_digits = static_cast<int>(FormatDecimal(value.unscaled, 0).size()) - 1;
  const FixedDigits rounded =
      ToFixedDigits({value.unscaled, later_digits}, places, Rounding::kHalfUp);
  return later_digits - value.scale + (rounded.whole == "10" ? 1 : 0);
}

std::string Scientific(const Specifier& spec, Decimal value, int places) {
  const int exponent = Exponent(value, places);
  value.scale += exponent;
  return fmt::format("{}e{:+03}", Fixed(spec, value, places), exponent);
}

/// Java rounds the shortest digits, half up, where C rounds the exact binary value.
std::string FormatFloating(Specifier spec, double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) {
    spec.width = 0;  // No zeros go before it.
    return WithSign(spec, "Infinity", value < 0);
  }
  const Decimal magnitude = ShortestDecimal(std::abs(value));
  int places = spec.precision.value_or(kDefaultPrecision);
  bool scientific = spec.conversion == 'e';
  if (spec.conversion == 'g') {
    places = std::max(places - 1, 0);
    const int exponent = Exponent(magnitude, places);
    scientific = exponent < -4 || exponent > places;
    if (!scientific) places -= exponent;
  }
  return WithSign(spec, (scientific ? Scientific : Fixed)(spec, magnitude, places),
                  std::signbit(value));
}

std::string FormatCharacter(const Specifier& spec, std::int64_t code_point) {
  if (code_point < 0 || code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF)) {
    spec.Fail(fmt::format("is given {}", code_point), "give the code point of a character");
  }
  std::string text;
  AppendUtf8(text, static_cast<char32_t>(code_point));
  return text;
}

std::string Convert(const Specifier& spec, const Value& value, const DataType& type) {
  const auto cut = [&](std::string_view text) {
    return std::string(spec.precision ? FirstUtf16Units(text, *spec.precision) : text);
  };
  const int bits = IntegerBits(type);
  const char conversion = spec.conversion;
  if (conversion == 'b') {
    const bool is_false = value.IsNull() || (type.Is(TypeKind::kBoolean) && !value.AsBool());
    return cut(is_false ? "false" : "true");
  }
  if (value.IsNull()) return cut("null");
  if (conversion == 's') {
    return cut(bits > 0 ? fmt::to_string(value.AsInt()) : FormatValue(value, type));
  }
  const bool wants_floating = conversion == 'e' || conversion == 'f' || conversion == 'g';
  if (wants_floating && type.IsFloating()) return FormatFloating(spec, value.AsDouble());
  if (wants_floating || bits == 0 || (conversion == 'c' && bits == 64)) {
    spec.Fail(fmt::format("is given a value of type {}", ToUpper(type.ToString())),
              fmt::format("CAST it to {}, or use %s", wants_floating ? "DOUBLE" : "INT"));
  }
  return conversion == 'c' ? FormatCharacter(spec, value.AsInt())
                           : FormatInteger(spec, value.AsInt(), bits);
}

void AppendJustified(std::string& out, const Specifier& spec, std::string_view text) {
  std::string cased;
  if (spec.upper_case) {
    AppendUpperCase(cased, text);
    text = cased;
  }
  const std::int64_t blanks =
      std::max<std::int64_t>(spec.width.value_or(0) - CountUtf16Units(text), 0);
  if (!spec.Has('-')) out.append(blanks, ' ');
  out += text;
  if (spec.Has('-')) out.append(blanks, ' ');
  RequireTextFits(out.size());
}

}  // namespace

std::string JavaPrintf(std::string_view format, std::span<const Value> values,
                       std::span<const DataType> types) {
  static const Regex kSpecifier(R"(%(?:(?<index>\d+)\$)?(?<flags>[-#+ 0,(<]*)(?<width>\d+)?)"
                                R"((?:\.(?<precision>\d+))?(?<conversion>[a-zA-Z%]?))");
  std::string out;
  std::size_t copied = 0;
  std::size_t in_sequence = 0;  // These two count from 1.
  std::size_t index = 0;
  for (Matches match(kSpecifier, format); match.Next(); copied = match.end()) {
    out += format.substr(copied, match.start() - copied);
    const Specifier spec = ReadSpecifier(match);
    if (spec.conversion == '%' || spec.conversion == 'n') {
      AppendJustified(out, spec, spec.conversion == '%' ? "%" : "\n");
      continue;
    }
    if (!spec.Has('<')) index = spec.index ? *spec.index : ++in_sequence;
    if (index == 0 || index > values.size()) spec.Fail("has no value", "add an argument for it");
    AppendJustified(out, spec, Convert(spec, values[index - 1], types[index - 1]));
  }
  return out.append(format.substr(copied));
}

}  // namespace weir
