#include "base/number_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

namespace weir {
namespace {

constexpr int kMaxPlaces = 340;  // Java's limit for a double.

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool Take(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

void StripLeadingZeros(std::string& digits) { digits.erase(0, digits.find_first_not_of('0')); }

void PadLeft(std::string& text, std::size_t length, char filler) {
  if (text.size() < length) text.insert(0, length - text.size(), filler);
}

/// Takes digits, commas and white space, and gives the digits between the commas.
std::vector<std::string> TakeDigitGroups(std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find_first_not_of("0123456789, \t\n\v\f\r"));
  text.remove_prefix(taken.size());
  std::vector<std::string> groups(1);
  for (const char c : taken) {
    if (c == ',') groups.emplace_back();
    if (IsDigit(c)) groups.back() += c;
  }
  return groups;
}

/// Takes the optional sign that `token` allows, and says whether it was a minus.
bool TakeTokenSign(std::string_view& text, std::string_view token) {
  if (token == "S" && Take(text, '+')) return false;
  return (token == "S" || token == "MI") && Take(text, '-');
}

void AppendSign(std::string& out, std::string_view token, bool negative) {
  if (token.empty()) return;
  if (negative || token == "S") {
    const char minus = token == "PR" ? '>' : '-';
    out.insert(out.find_last_not_of(' ') + 1, 1, negative ? minus : '+');
  } else {
    out.append(token == "PR" ? 2 : 1, ' ');
  }
}

/// A blank that stands for a missing digit goes before the sign, which stays next to the number.
void AppendBlank(std::string& out) { out.insert(out.find_last_not_of("+-<") + 1, 1, ' '); }

/// A prefix or a suffix of a DecimalFormat, as it is shown. Sets `is_percent` if it has that sign.
std::string Unquote(std::string_view affix, bool& is_percent) {
  std::string text;
  bool quoted = false;
  while (!affix.empty()) {
    if (affix.starts_with("''")) {
      affix.remove_prefix(1);
    } else if (Take(affix, '\'')) {
      quoted = !quoted;
      continue;
    }
    is_percent = is_percent || (!quoted && affix[0] == '%');
    text += affix[0];
    affix.remove_prefix(1);
  }
  return text;
}

}  // namespace

FixedDigits ToFixedDigits(Decimal value, int places, Rounding rounding) {
  if (value.unscaled < 0) value.unscaled = -value.unscaled;
  if (const int dropped = value.scale - places; dropped > kMaxDecimalPrecision) {
    value = {.unscaled = 0, .scale = places};
  } else if (dropped > 0) {
    const DataType integer = DataType::Decimal(kMaxDecimalPrecision, 0);
    value = {.unscaled = *Rescale({value.unscaled, dropped}, integer, rounding), .scale = places};
  }
  std::string digits = FormatDecimal(value.unscaled, 0) + std::string(places - value.scale, '0');
  StripLeadingZeros(digits);
  PadLeft(digits, places, '0');
  const std::size_t point = digits.size() - places;
  return {.whole = digits.substr(0, point), .fraction = digits.substr(point)};
}

std::string GroupDigits(std::string_view digits, std::size_t size) {
  std::string out;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (i > 0 && (digits.size() - i) % size == 0) out += ',';
    out += digits[i];
  }
  return out;
}

NumberTemplate::NumberTemplate(std::string_view format) {
  static const Regex kGrammar(R"(\A(?<lead>S|MI)?(?<dollar>\$)?(?<whole>[09]+(?:[,G][09]+)*)?)"
                              R"((?<point>[.D])?(?<fraction>[09]*)(?<trail>S|MI|PR)?\z)");
  const auto invalid = [&] {
    return Error(codes::kInvalidFormat,
                 {fmt::format("'{}' is not a number format", Printable(format)),
                  "write [S|MI][$], 1 to 38 digits such as 9,990.00, then [S|MI|PR]"});
  };
  const std::string upper = ToUpper(format);
  Matches match(kGrammar, upper);
  if (!match.Next()) throw invalid();
  leading_sign_ = match.Group("lead").value_or("");
  trailing_sign_ = match.Group("trail").value_or("");
  has_dollar_ = match.Group("dollar").has_value();
  has_point_ = match.Group("point").has_value();
  scale_ = match.Group("fraction")->size();
  if (const std::optional<std::string_view> whole = match.Group("whole")) {
    static const Regex kSeparator("[,G]");
    for (const std::string_view group : kSeparator.Split(*whole, 0)) {
      groups_.push_back({.digits = group.size(), .zero_padded = group[0] == '0'});
      whole_digits_ += group.size();
    }
  }
  const std::size_t precision = whole_digits_ + scale_;
  if (precision == 0 || precision > kMaxDecimalPrecision) throw invalid();
  if (!leading_sign_.empty() && (leading_sign_ == trailing_sign_ || trailing_sign_ == "PR")) {
    throw invalid();
  }
}

DataType NumberTemplate::type() const {
  return DataType::Decimal(static_cast<int>(whole_digits_ + scale_), static_cast<int>(scale_));
}

void NumberTemplate::AppendWhole(std::string& out, std::string_view digits) const {
  for (const Group& group : groups_) {
    if (&group != &groups_.front()) IsDigit(out.back()) ? out.push_back(',') : AppendBlank(out);
    for (const char digit : digits.substr(0, group.digits)) {
      if (digit != ' ') {
        out += digit;
      } else {
        group.zero_padded ? out.push_back('0') : AppendBlank(out);
      }
    }
    digits.remove_prefix(group.digits);
  }
}

std::string NumberTemplate::Format(Decimal value) const {
  const bool negative = value.unscaled < 0;
  auto [whole, fraction] = ToFixedDigits(value, std::max(value.scale, 0), Rounding::kHalfUp);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  if (whole.size() > whole_digits_ || fraction.size() > scale_) {
    whole.assign(whole_digits_, '#');
    fraction.assign(scale_, '#');
  }
  PadLeft(whole, whole_digits_, ' ');
  fraction.resize(scale_, '0');

  std::string out = negative && trailing_sign_ == "PR" ? "<" : "";
  AppendSign(out, leading_sign_, negative);
  if (has_dollar_) out += '$';
  AppendWhole(out, whole);
  if (has_point_) {
    if (out.ends_with(' ')) out.back() = '0';
    out += fraction.empty() ? " " : "." + fraction;
  }
  AppendSign(out, trailing_sign_, negative);
  return out;
}

bool NumberTemplate::FitsGroups(const std::vector<std::string>& groups) const {
  if (groups.size() > groups_.size()) return false;
  const std::size_t absent = groups_.size() - groups.size();
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const std::size_t found = i < absent ? 0 : groups[i - absent].size();
    if (found > groups_[i].digits) return false;
    if (found < groups_[i].digits && groups_[i].zero_padded) return false;
  }
  return true;
}

std::optional<Int128> NumberTemplate::Parse(std::string_view text) const {
  const bool bracketed = trailing_sign_ == "PR" && Take(text, '<');
  const bool leading_minus = TakeTokenSign(text, leading_sign_);
  if (has_dollar_ && !Take(text, '$')) return std::nullopt;
  std::string whole;
  if (!groups_.empty()) {
    const std::vector<std::string> groups = TakeDigitGroups(text);
    if (!FitsGroups(groups)) return std::nullopt;
    whole = Join(groups, "");
  }
  std::string fraction;
  if (has_point_ && Take(text, '.') && scale_ > 0) {
    const std::vector<std::string> groups = TakeDigitGroups(text);
    if (groups.size() > 1 || groups[0].size() > scale_) return std::nullopt;
    fraction = groups[0];
  }
  const bool trailing_minus = TakeTokenSign(text, trailing_sign_);
  if (bracketed && !Take(text, '>')) return std::nullopt;
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;

  fraction.resize(scale_, '0');
  Int128 unscaled = 0;
  for (const char digit : whole + fraction) unscaled = unscaled * 10 + (digit - '0');
  return bracketed || leading_minus != trailing_minus ? -unscaled : unscaled;
}

DecimalPattern::DecimalPattern(std::string_view pattern) {
  if (pattern.empty()) return;
  static const Regex kGrammar(
      fmt::format(R"(\A(?<prefix>{0})(?<digits>[#0,.]+)(?!E)(?<suffix>{0}))"
                  R"((?:;(?<minusPrefix>{0})[#0,.]*(?<minusSuffix>{0}))?\z)",
                  R"((?:'[^']*'|[^#0,.;'\u2030\u00A4])*+)"));
  Matches match(kGrammar, pattern);
  if (!match.Next() || !ReadDigits(*match.Group("digits"))) {
    throw Error(codes::kInvalidFormat,
                {fmt::format("'{}' is not a number pattern that weir knows", Printable(pattern)),
                 "write digits such as #,##0.00 with any text before or after; for an exponent, "
                 "use format_string('%e', x)"});
  }
  const auto affix = [&](std::string_view name) {
    return Unquote(match.Group(name).value_or(""), is_percent_);
  };
  negative_ = {.prefix = affix("minusPrefix"), .suffix = affix("minusSuffix")};
  is_percent_ = false;  // Only the positive form decides.
  positive_ = {.prefix = affix("prefix"), .suffix = affix("suffix")};
  if (pattern.ends_with(';') || !match.Group("minusPrefix") || negative_ == positive_) {
    negative_ = {.prefix = "-" + positive_.prefix, .suffix = positive_.suffix};
  }
}

bool DecimalPattern::ReadDigits(std::string_view digits) {
  static const Regex kGrammar(R"(\A(?<whole>[#,]*[0,]*(?<!,))(?:\.(?<fraction>0*#*))?\z)");
  Matches match(kGrammar, digits);
  if (!match.Next()) return false;
  const std::string_view whole = *match.Group("whole");
  const bool has_point = match.Group("fraction").has_value();
  const std::string_view fraction = match.Group("fraction").value_or("");
  const std::size_t comma = whole.rfind(',');
  group_size_ = comma == std::string_view::npos ? 0 : whole.size() - comma - 1;
  least_whole_digits_ = std::count(whole.begin(), whole.end(), '0');
  least_places_ = std::count(fraction.begin(), fraction.end(), '0');
  most_places_ = static_cast<int>(fraction.size());
  always_has_point_ = has_point && (whole.empty() || fraction.empty());
  if (has_point && least_whole_digits_ + least_places_ == 0) {
    (whole.empty() ? least_places_ : least_whole_digits_) = 1;
  }
  return digits != ".";
}

DecimalPattern DecimalPattern::WithPlaces(int places) {
  if (places > kMaxPlaces) {
    throw Error(codes::kLimitExceeded,
                {fmt::format("a number cannot be shown with {} decimal places", places),
                 fmt::format("ask for at most {}", kMaxPlaces)});
  }
  DecimalPattern pattern("");
  pattern.most_places_ = places;
  pattern.least_places_ = places;
  return pattern;
}

std::string DecimalPattern::LayOut(FixedDigits digits) const {
  auto& [whole, fraction] = digits;
  fraction.resize(std::max(fraction.find_last_not_of('0') + 1, least_places_), '0');
  PadLeft(whole, std::max<std::size_t>(least_whole_digits_, fraction.empty() ? 1 : 0), '0');
  if (group_size_ > 0) whole = GroupDigits(whole, group_size_);
  return fraction.empty() && !always_has_point_ ? whole : whole + "." + fraction;
}

std::string DecimalPattern::WithAffixes(std::string_view number, bool negative) const {
  const Affixes& affixes = negative ? negative_ : positive_;
  return fmt::format("{}{}{}", affixes.prefix, number, affixes.suffix);
}

std::string DecimalPattern::Format(Decimal value) const {
  if (is_percent_) value.scale -= 2;
  return WithAffixes(LayOut(ToFixedDigits(value, most_places_, Rounding::kHalfEven)),
                     value.unscaled < 0);
}

std::string DecimalPattern::Format(double value) const {
  if (std::isnan(value)) return "NaN";
  const double magnitude = std::abs(value) * (is_percent_ ? 100 : 1);
  if (std::isinf(magnitude)) return WithAffixes("∞", value < 0);
  // Java shows no more than the shortest digits, but rounds by the exact binary value.
  Decimal shown = ShortestDecimal(magnitude);
  if (shown.scale > most_places_) {
    shown = ParseDecimalDigits(fmt::format("{:.{}f}", magnitude, most_places_))->value;
  }
  return WithAffixes(LayOut(ToFixedDigits(shown, most_places_, Rounding::kHalfEven)),
                     std::signbit(value));
}

}  // namespace weir
