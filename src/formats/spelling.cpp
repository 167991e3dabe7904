#include "formats/spelling.h"

#include <fmt/format.h>
#include <unicode/udat.h>
#include <unicode/uloc.h>
#include <unicode/unum.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/regex.h"
#include "base/scanner.h"
#include "base/text.h"
#include "formats/json_document.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

/// A number in which each mark stands before three digits.
struct GroupedNumber {
  std::string plain;
  std::string_view mark;
  int marks = 0;
  bool has_fraction = false;
};

std::optional<GroupedNumber> ScanGrouped(std::string_view text, char point) {
  const std::array<std::string_view, 7> marks = {
      point == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019", "\u2009"};
  Scanner in(text);
  const bool negative = in.Take('-');
  const std::string_view first = in.TakeWhile(IsAsciiDigit);
  if (first.empty() || first.size() > 3 || first.front() == '0') return std::nullopt;
  const auto* mark = std::ranges::find_if(
      marks, [&](std::string_view each) { return in.rest().starts_with(each); });
  if (mark == marks.end()) return std::nullopt;
  GroupedNumber number{fmt::format("{}{}", negative ? "-" : "", first), *mark};
  std::string_view group;
  // In India, groups before the last have two digits: 12,34,567.
  for (; in.TakeIgnoringCase(*mark); ++number.marks) {
    group = in.TakeWhile(IsAsciiDigit);
    if (group.size() != 3 && (group.size() != 2 || *mark != ",")) return std::nullopt;
    number.plain += group;
  }
  if (group.size() != 3) return std::nullopt;
  const bool is_indian = number.plain.size() < first.size() + (3 * number.marks);
  if (in.Take(point)) {
    const std::string_view fraction = in.TakeWhile(IsAsciiDigit);
    number.has_fraction = !fraction.empty();
    number.plain += fmt::format("{}{}", point, fraction);
  }
  if (!in.AtEnd() || (is_indian && !number.has_fraction)) return std::nullopt;
  return number;
}

/// The parts of a date, in the order in which they are written but for the year.
struct SpelledDate {
  int year = 0;
  int first = 0;
  int second = 0;
  DateOrder order = DateOrder::kUnknown;  ///< As far as it shows itself.
  std::string time;                       ///< Empty, or with a space before it.
};

std::optional<int> TakeMonthName(Scanner& in) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string name = ToLower(in.TakeWhile(IsAsciiLetter));
  const auto* month = std::ranges::find_if(kMonths, [&](std::string_view each) {
    return name == each || name == each.substr(0, 3) || (name == "sept" && each.starts_with(name));
  });
  if (month == kMonths.end()) return std::nullopt;
  return static_cast<int>(month - kMonths.begin()) + 1;
}

/// A time with AM or PM gets 24 hours. The rest of it is left for ValueParser to check.
std::optional<std::string> ToTimeOfDay(std::string_view text) {
  if (text.empty()) return "";
  Scanner in(text);
  in.Take(',');
  auto hour = in.Take(' ') ? in.TakeNumber(1, 2) : std::nullopt;
  if (!hour || !in.rest().starts_with(':')) return std::nullopt;
  std::string_view rest = in.rest();
  const std::string half =
      ToLower(rest.substr(rest.size() - std::min<std::size_t>(rest.size(), 2)));
  if (half == "am" || half == "pm") {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = (*hour % 12) + (half == "pm" ? 12 : 0);
    rest = Trim(rest.substr(0, rest.size() - 2));
  }
  return fmt::format(" {}{}", *hour, rest);
}

/// The year must have four digits, since its century is never guessed.
std::optional<SpelledDate> ScanDate(std::string_view text) {
  using enum DateOrder;
  constexpr std::size_t kShortest = 8;
  if (text.size() < kShortest) return std::nullopt;
  Scanner in(text);
  const auto number = [&](std::size_t least, std::size_t most) {
    return static_cast<int>(in.TakeNumber(least, most).value_or(0));
  };
  const auto take_mark = [&] {
    const char mark = in.AtEnd() ? '\0' : in.rest().front();
    return std::string_view("/.- ").find(mark) != std::string_view::npos && in.Take(mark) ? mark
                                                                                          : '\0';
  };
  SpelledDate date{.year = number(4, 4)};
  if (date.year > 0) {
    const char mark = take_mark();
    date = {date.year, number(1, 2), mark > ' ' && in.Take(mark) ? number(1, 2) : 0, kMonthFirst};
  } else if (IsAsciiLetter(text.front())) {
    date = {0, TakeMonthName(in).value_or(0), take_mark() != 0 ? number(1, 2) : 0, kMonthFirst};
    in.Take(',');
    if (take_mark() != 0) date.year = number(4, 4);
  } else {
    date.first = number(1, 2);
    const char mark = take_mark();
    const bool is_named = !in.AtEnd() && IsAsciiLetter(in.rest().front());
    date.second = is_named ? TakeMonthName(in).value_or(0) : number(1, 2);
    if (mark != 0 && (is_named || mark != ' ') && in.Take(mark)) date.year = number(4, 4);
    // No country writes the month first with dots.
    if (is_named || mark == '.' || date.first > 12) date.order = kDayFirst;
    if (!is_named && date.second > 12) date.order = kMonthFirst;
  }
  auto time = ToTimeOfDay(in.rest());
  if (date.year == 0 || date.first == 0 || date.second == 0 || !time) return std::nullopt;
  date.time = std::move(*time);
  return date;
}

/// The one of two that is shown; else `otherwise` if neither is, and `both` if both are.
template <class T>
T Shown(std::pair<bool, T> a, std::pair<bool, T> b, T otherwise, T both) {
  if (a.first == b.first) return a.first ? both : otherwise;
  return a.first ? a.second : b.second;
}

}  // namespace

std::optional<std::string> Ungrouped(std::string_view text, const Spelling& spelling) {
  auto number = ScanGrouped(text, spelling.decimal_point);
  if (!number) return std::nullopt;
  const bool is_known = number->mark == " " ? spelling.has_spaces : spelling.has_thousands;
  const bool has_other_use = number->mark == " " || number->mark == "," || number->mark == ".";
  const bool is_evident = number->has_fraction || (number->mark == "," && number->marks > 1);
  if (has_other_use && !is_known && !is_evident) return std::nullopt;
  return std::move(number->plain);
}

std::optional<std::string> InIsoOrder(std::string_view text, DateOrder order) {
  auto date = ScanDate(text);
  if (!date) return std::nullopt;
  if (date->order != DateOrder::kUnknown) order = date->order;
  if (order == DateOrder::kUnknown && date->first != date->second) return std::nullopt;
  if (order == DateOrder::kDayFirst) std::swap(date->first, date->second);
  return fmt::format("{:04}-{}-{}{}", date->year, date->first, date->second, date->time);
}

void SpellingClues::Note(std::string_view text) {
  if (text.find_first_of(".,") != std::string_view::npos) {
    const auto by_point = ScanGrouped(text, '.');
    const auto by_comma = ScanGrouped(text, ',');
    const auto has_fraction = [&](char point) {
      return !ScanNumber(text, point).value_or(Number()).fraction.empty();
    };
    const bool plain_point = has_fraction('.');
    const bool plain_comma = has_fraction(',');
    unclear_number_ |= by_point && plain_comma;
    point_ |= (plain_point && !by_comma) || (by_point && by_point->has_fraction);
    comma_ |= plain_comma && !by_point;
    grouped_comma_ |= by_comma && by_comma->has_fraction;
    commas_ |= by_point && by_point->mark == "," && (by_point->marks > 1 || by_point->has_fraction);
    dots_ |= by_comma && by_comma->marks > 1;
    unclear_dot_ |= by_comma && plain_point;
  }
  // Only the order of two numbers before a year is in question.
  if (text.substr(0, 3).find_first_of("/-") == std::string_view::npos) return;
  const auto date = ScanDate(text);
  if (!date || std::ranges::any_of(text.substr(0, 4), IsAsciiLetter)) return;
  day_first_ |= date->order == DateOrder::kDayFirst;
  month_first_ |= date->order == DateOrder::kMonthFirst;
  unclear_date_ |= date->order == DateOrder::kUnknown;
}

bool SpellingClues::IsUnusual() const {
  return comma_ || grouped_comma_ || commas_ || dots_ || unclear_number_ || unclear_date_;
}

std::vector<Spelling> SpellingClues::Decide(const std::vector<SpellingClues>& columns,
                                            const Context& context) {
  using enum DateOrder;
  constexpr char kUnclear = '\0';
  // Where nothing says that a column holds numbers, `8,10` may be a list and `100.200.300` an id.
  const bool expects_comma =
      context.expects_comma && std::ranges::none_of(columns, &SpellingClues::point_);
  const auto shows_comma = [&](std::size_t i) {
    const SpellingClues& own = columns[i];
    return own.grouped_comma_ || (own.comma_ && expects_comma) ||
           (context.numeric[i] && (own.comma_ || own.dots_));
  };
  SpellingClues file;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    file.point_ |= columns[i].point_ || columns[i].commas_;
    file.comma_ |= shows_comma(i);
    file.commas_ |= columns[i].commas_;
    file.dots_ |= columns[i].grouped_comma_;
    file.day_first_ |= columns[i].day_first_;
    file.month_first_ |= columns[i].month_first_;
  }
  const char usual_point = Shown<char>({file.point_, '.'}, {file.comma_, ','}, kUnclear, kUnclear);
  const auto order_of = [](const SpellingClues& clues, DateOrder otherwise) {
    return Shown<DateOrder>({clues.day_first_, kDayFirst}, {clues.month_first_, kMonthFirst},
                            otherwise, kUnknown);
  };
  const DateOrder usual_order = order_of(file, context.csv.date_order);

  std::vector<Spelling> spellings;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const SpellingClues& own = columns[i];
    const bool shows_point = own.point_ || own.commas_;
    const char point = context.csv.decimal_point.value_or(
        Shown<char>({shows_point, '.'}, {shows_comma(i), ','}, usual_point, kUnclear));
    // Another column's decimal point does not show that this file marks its thousands at all.
    const bool is_grouped = shows_point || shows_comma(i) || context.csv.decimal_point ||
                            (point == ',' ? file.dots_ && !own.dots_ : file.commas_);
    spellings.push_back({.decimal_point = point == kUnclear ? '.' : point,
                         .has_thousands = point != kUnclear && is_grouped,
                         .has_spaces = context.numeric[i] || own.point_ || shows_comma(i),
                         .is_unclear = point == kUnclear && own.unclear_dot_,
                         .date_order = order_of(own, usual_order)});
  }
  return spellings;
}

bool LooksLikeValue(std::string_view text) {
  static const Regex kValue(
      R"(^(?:\p{Sc} ?-?[\d.,]+|-?[\d.,]+ ?(?:\p{Sc}|%| [A-Za-z]{1,3})|-?[\d.]+,[\d,]+|\d+\.\d{3}|\d\d?([/.-])\d\d?\1\d\d(?:\d\d)?(?: .*)?)$)");
  return IsValidUtf8(text) && Matches(kValue, text).Next();
}

std::string SuggestOption(std::string_view text, const DataType& type) {
  if (type.Is(TypeKind::kDate) || type.IsTimestamp()) {
    const bool has_digits = std::ranges::any_of(text, IsAsciiDigit);
    const char* kind = type.Is(TypeKind::kTimestampNtz) ? "timestampNTZ" : "timestamp";
    if (has_digits) {
      return fmt::format("the option `{}Format` gives its pattern, such as 'dd/MM/yyyy{}'",
                         type.IsTimestamp() ? kind : "date", type.IsTimestamp() ? " HH:mm" : "");
    }
  } else if (type.IsNumeric() && (ScanGrouped(text, '.') || ScanGrouped(text, ',') ||
                                  (ScanNumber(text, ',') && !ScanNumber(text)))) {
    return "the option `locale`, such as 'en-US' or 'de-DE', says what its marks mean";
  }
  if (std::ranges::none_of(text, IsAsciiDigit))
    return "the option `nullValue` names text that stands for no value";
  return "the option `schemaHints` or `schema` gives the column another type";
}

bool ApplyLocale(const std::string& name, CsvSpec& csv) {
  const std::string locale = EqualsIgnoreCase(name, "US") ? "en_US" : name;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUNumberFormatPointer numbers(
      unum_open(UNUM_DECIMAL, nullptr, 0, locale.c_str(), nullptr, &status));
  const std::string language = ToLower(locale.substr(0, locale.find_first_of("-_")));
  bool is_known = false;
  for (int i = 0; i < uloc_countAvailable(); ++i) is_known |= language == uloc_getAvailable(i);
  if (!is_known || U_FAILURE(status) != 0) return false;
  std::array<UChar, 64> text{};
  unum_getSymbol(numbers.getAlias(), UNUM_DECIMAL_SEPARATOR_SYMBOL, text.data(), text.size(),
                 &status);
  csv.decimal_point = text[0] == u',' ? ',' : '.';
  const icu::LocalUDateFormatPointer dates(
      udat_open(UDAT_NONE, UDAT_SHORT, locale.c_str(), u"UTC", -1, nullptr, 0, &status));
  if (U_FAILURE(status) != 0) return false;
  udat_toPattern(dates.getAlias(), 0, text.data(), text.size(), &status);
  const auto place = [&](UChar letter) { return std::ranges::find(text, letter); };
  // A language alone, or one that starts with the year, does not tell.
  if (place(u'M') < place(u'y') && locale != "en")
    csv.date_order = place(u'd') < place(u'M') ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  return true;
}

}  // namespace weir::formats
