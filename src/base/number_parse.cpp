#include "base/number_parse.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>

#include "base/text.h"

namespace weir {
namespace {

/// Spark trims DEL too, except where it leaves the parsing to Java.
enum class Blanks : std::uint8_t { kJava, kSpark };

std::string_view TrimControls(std::string_view text, Blanks blanks) {
  const auto is_blank = [blanks](char c) {
    return static_cast<unsigned char>(c) <= ' ' || (c == '\x7f' && blanks == Blanks::kSpark);
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool IsAnyWord(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return EqualsIgnoreCase(text, word); });
}

/// Whether a number that no floating type holds is too large for it, rather than too small.
bool IsHuge(std::string_view digits, bool is_hex) {
  if (is_hex) return digits.find('-') == std::string_view::npos;
  const Decimal value = ParseDecimalDigits(digits).value_or(ParsedDecimal{}).value;
  return value.scale <= 0 ||
         (value.scale <= kMaxDecimalPrecision && value.unscaled >= PowerOfTen(value.scale));
}

template <class Floating>
std::optional<Floating> ParseUnsigned(std::string_view text) {
  if (text.empty() || (text.front() != '.' && (text.front() < '0' || text.front() > '9'))) {
    if (!IsAnyWord(text, {"inf", "infinity"})) return std::nullopt;
    return std::numeric_limits<Floating>::infinity();
  }
  if (IsAnyWord(text.substr(text.size() - 1), {"d", "f"})) text.remove_suffix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) {
    text.remove_prefix(2);
    if (text.starts_with('-') || text.find_first_of("pP") == std::string_view::npos) {
      return std::nullopt;
    }
  }
  Floating value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(
      text.data(), end, value, is_hex ? std::chars_format::hex : std::chars_format::general);
  if (stop != end || status == std::errc::invalid_argument) return std::nullopt;
  if (status == std::errc()) return value;
  return IsHuge(text, is_hex) ? std::numeric_limits<Floating>::infinity() : 0;
}

template <class Floating>
std::optional<Floating> ParseFloating(std::string_view text) {
  text = TrimControls(text, Blanks::kJava);
  if (EqualsIgnoreCase(text, "nan") || text == "+NaN" || text == "-NaN") {
    return std::numeric_limits<Floating>::quiet_NaN();
  }
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::optional<Floating> value = ParseUnsigned<Floating>(text);
  return value && negative ? -*value : value;
}

}  // namespace

std::optional<std::int64_t> ParseSparkLong(std::string_view text) {
  text = TrimControls(text, Blanks::kSpark);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, value);
  return stop == end && status == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> ParseLegacyLong(std::string_view text) {
  text = TrimControls(text, Blanks::kSpark);
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return ParseSparkLong(text);
  if (text.find_first_not_of("0123456789", point + 1) != std::string_view::npos) return {};
  const std::string_view whole = text.substr(0, point);
  if (whole.empty() || whole == "+" || whole == "-") return 0;
  return whole.back() >= '0' && whole.back() <= '9' ? ParseSparkLong(whole) : std::nullopt;
}

std::optional<double> ParseSparkDouble(std::string_view text) {
  return ParseFloating<double>(text);
}

std::optional<float> ParseSparkFloat(std::string_view text) { return ParseFloating<float>(text); }

std::optional<ParsedDecimal> ParseSparkDecimal(std::string_view text) {
  return ParseDecimalDigits(TrimControls(text, Blanks::kJava));
}

std::optional<bool> ParseSparkBoolean(std::string_view text) {
  text = TrimControls(text, Blanks::kSpark);
  if (IsAnyWord(text, {"true", "t", "yes", "y", "1"})) return true;
  if (IsAnyWord(text, {"false", "f", "no", "n", "0"})) return false;
  return std::nullopt;
}

}  // namespace weir
