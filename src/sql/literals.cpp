#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

/// Blames the literal that began at `start`.
[[noreturn]] void FailLiteral(const Cursor& in, std::size_t start, std::string_view fault,
                              std::string remedy) {
  throw Error(
      codes::kSyntax, in.From(start),
      {.cause = fmt::format("{} {}", in.WrittenFrom(start), fault), .remedy = std::move(remedy)});
}

// Numbers. Each function takes the digits with their sign and without their suffix.

std::optional<Literal> IntegerLiteral(std::string_view number, TypeKind kind) {
  const auto value = ParseInteger(number);
  if (!value || (kind == TypeKind::kByte && !std::in_range<std::int8_t>(*value)) ||
      (kind == TypeKind::kShort && !std::in_range<std::int16_t>(*value)) ||
      (kind == TypeKind::kInt && !std::in_range<std::int32_t>(*value))) {
    return std::nullopt;
  }
  return Literal{{*value}, kind};
}

template <class Float>
std::optional<Literal> FloatingLiteral(std::string_view number, TypeKind kind) {
  Float value = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), value).ec != std::errc()) {
    return std::nullopt;
  }
  return Literal{{static_cast<double>(value)}, kind};
}

std::optional<Literal> DecimalLiteral(std::string_view number) {
  Scanner in(number);
  const int sign = in.TakeSign();
  std::string digits(in.TakeWhile(IsAsciiDigit));
  const std::string_view fraction = in.Take('.') ? in.TakeWhile(IsAsciiDigit) : "";
  digits += fraction;
  auto scale = static_cast<std::int64_t>(fraction.size());
  if (in.Take('E')) {
    const int exponent_sign = in.TakeSign();
    scale -= exponent_sign * in.TakeNumber(1, 4).value_or(0);
  }
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  if (scale < 0) digits.append(-std::exchange(scale, 0), '0');
  const auto precision = std::max(static_cast<std::int64_t>(digits.size()), scale);
  if (!in.AtEnd() || precision > kMaxDecimalPrecision) return std::nullopt;

  Int128 unscaled = 0;
  for (const char digit : digits) unscaled = (unscaled * 10) + (digit - '0');
  return Literal{{sign * unscaled},
                 DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale))};
}

std::optional<Literal> NumberLiteral(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_of("BYSLFD"));
  const std::string_view suffix = text.substr(number.size());
  if (suffix == "Y") return IntegerLiteral(number, TypeKind::kByte);
  if (suffix == "S") return IntegerLiteral(number, TypeKind::kShort);
  if (suffix == "L") return IntegerLiteral(number, TypeKind::kLong);
  if (suffix == "F") return FloatingLiteral<float>(number, TypeKind::kFloat);
  if (suffix == "BD") return DecimalLiteral(number);
  if (suffix == "D" || number.find('E') != std::string_view::npos) {
    return FloatingLiteral<double>(number, TypeKind::kDouble);
  }
  for (const TypeKind kind : {TypeKind::kInt, TypeKind::kLong}) {
    if (auto literal = IntegerLiteral(number, kind)) return literal;
  }
  return DecimalLiteral(number);
}

/// The sign is part of the literal, which is what makes -2147483648 an INT.
Literal ParseNumber(Cursor& in) {
  const std::size_t start = in.position();
  const std::string sign = in.Accept("-") ? "-" : "";
  if (auto literal = NumberLiteral(sign + in.Take().value)) return *std::move(literal);
  FailLiteral(in, start, "does not fit its type",
              "use a wider type: L is BIGINT, BD is DECIMAL of up to 38 digits, and D is DOUBLE");
}

// Intervals.

bool AtIntervalUnit(const Cursor& in, std::size_t ahead) {
  return in.At(TokenKind::kWord, ahead) && ParseUnitInterval("1 " + in.Peek(ahead).value);
}

/// How many tokens make the interval amount at `ahead`; 0 if there is none.
std::size_t AmountLength(const Cursor& in, std::size_t ahead) {
  const std::size_t sign = in.AtAny({"+", "-"}, ahead) ? 1 : 0;
  if (in.At(":", ahead + sign) && in.AtName(ahead + sign + 1)) return sign + 2;
  const bool is_amount =
      in.At(TokenKind::kNumber, ahead + sign) || in.At(TokenKind::kString, ahead + sign);
  return is_amount ? sign + 1 : 0;
}

bool AtIntervalTerm(const Cursor& in, std::size_t ahead) {
  const std::size_t length = AmountLength(in, ahead);
  return length != 0 && AtIntervalUnit(in, ahead + length);
}

/// A sign outside the quotes and one inside them become one.
std::string ParseAmount(Cursor& in) {
  const bool negated = in.AcceptAny({"+", "-"}) == "-";
  const std::string text = in.At(TokenKind::kNumber) ? in.Take().value : ParseString(in);
  Scanner amount(Trim(text));
  const bool negative = amount.TakeSign() < 0;
  return (negated == negative ? "+" : "-") + std::string(amount.rest());
}

Literal ParseRangeInterval(Cursor& in, std::size_t start) {
  const std::string fields = ParseAmount(in);
  const DataType type = ParseIntervalUnits(in);
  if (const auto value = ParseSparkInterval(fields, type)) return {{*value}, type};
  FailLiteral(in, start, "is not a valid interval",
              "write its fields as in '1-6' YEAR TO MONTH or '2 10:30:00' DAY TO SECOND");
}

/// After INTERVAL, which was at `start`.
Literal ParseInterval(Cursor& in, std::size_t start) {
  if (in.At("TO", AmountLength(in, 0) + 1)) return ParseRangeInterval(in, start);
  std::string terms;
  while (AtIntervalTerm(in, 0)) {
    terms += ParseAmount(in) + " ";
    terms += in.Take().value + " ";
  }
  if (terms.empty() && in.At(TokenKind::kNumber)) {
    in.Take();
    in.ExpectAny({"YEARS", "MONTHS", "WEEKS", "DAYS", "HOURS", "MINUTES", "SECONDS"});
  }
  if (terms.empty()) terms = ParseString(in);

  const auto interval = ParseUnitInterval(terms);
  if (!interval) {
    FailLiteral(in, start, "is not a valid interval",
                "write it as in INTERVAL 1 DAY 2 HOURS; only seconds may have a fraction");
  }
  const bool in_months = interval->first <= IntervalUnit::kMonth;
  if (in_months && interval->last > IntervalUnit::kMonth) {
    FailLiteral(in, start, "mixes years or months with smaller units",
                "add two intervals in turn: x + INTERVAL 1 MONTH + INTERVAL 2 DAYS");
  }
  return {{in_months ? interval->months : interval->micros},
          DataType::Interval(interval->first, interval->last)};
}

// Dates, timestamps and bytes.

/// `DATE'today'` and its kin become calls, so that they follow the update's clock.
ExprPtr RelativeTime(std::string_view word, const Location& location) {
  if (word == "now") return MakeCall("current_timestamp", {}, location);
  ExprPtr today = MakeCall("current_date", {}, location);
  if (word == "today") return today;
  if (word != "yesterday" && word != "tomorrow") return nullptr;
  const ExprPtr one = MakeExpr(Literal{{std::int64_t{1}}, TypeKind::kInt}, location);
  return MakeCall(word == "tomorrow" ? "date_add" : "date_sub", {today, one}, location);
}

std::optional<std::int64_t> ParseTimeText(std::string_view text, TypeKind kind) {
  if (kind == TypeKind::kDate) return ParseSparkDate(text);
  return kind == TypeKind::kTimestamp ? ParseSparkTimestamp(text) : ParseSparkTimestampNtz(text);
}

/// After the type's name, which was at `start`.
ExprPtr ParseTime(Cursor& in, TypeKind kind, std::size_t start) {
  const std::string text = ParseString(in);
  const Location location = in.From(start);
  const std::string word = ToLower(Trim(text));
  if (ExprPtr relative = RelativeTime(word, location)) {
    return MakeExpr(Cast{.operand = std::move(relative), .type = kind}, location);
  }
  const auto parts = kind == TypeKind::kTimestamp ? SplitSparkTimestamp(text) : std::nullopt;
  if (parts && !parts->days) {
    // A time alone is today's, and only the session knows which day that is.
    const ExprPtr time = MakeExpr(Literal{{text}, TypeKind::kString}, location);
    return MakeExpr(Cast{.operand = time, .type = kind}, location);
  }
  if (const auto value = word == "epoch" ? 0 : ParseTimeText(text, kind)) {
    return MakeExpr(Literal{.value = {*value}, .type = kind, .is_local = parts && !parts->zone},
                    location);
  }
  FailLiteral(
      in, start, kind == TypeKind::kDate ? "is not a valid date" : "is not a valid timestamp",
      kind == TypeKind::kDate ? "write it as yyyy-MM-dd" : "write it as yyyy-MM-dd HH:mm:ss");
}

/// After X, which was at `start`.
Literal ParseBytes(Cursor& in, std::size_t start) {
  std::string hex = ParseString(in);
  if (hex.size() % 2 != 0) hex.insert(0, "0");
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    unsigned char byte = 0;
    const char* end = hex.data() + i + 2;
    if (std::from_chars(hex.data() + i, end, byte, 16).ptr != end) {
      FailLiteral(in, start, "is not hexadecimal", "use only 0-9 and A-F");
    }
    bytes += static_cast<char>(byte);
  }
  return {{std::move(bytes)}, TypeKind::kBinary};
}

std::optional<TypeKind> TimeKindNamed(std::string_view word) {
  if (word == "DATE") return TypeKind::kDate;
  if (word == "TIMESTAMP" || word == "TIMESTAMP_LTZ") return TypeKind::kTimestamp;
  if (word == "TIMESTAMP_NTZ") return TypeKind::kTimestampNtz;
  return std::nullopt;
}

std::optional<Literal> AcceptPlainLiteral(Cursor& in) {
  const std::size_t start = in.position();
  if (in.At(TokenKind::kNumber, in.At("-") ? 1 : 0)) return ParseNumber(in);
  if (in.At(TokenKind::kString) || (in.At(":") && in.AtName(1))) {
    return Literal{{ParseString(in)}, TypeKind::kString};
  }
  if (!in.At(TokenKind::kWord) || in.At(".", 1)) return std::nullopt;
  if (in.AtAny({"TRUE", "FALSE"})) return Literal{{in.Take().value == "TRUE"}, TypeKind::kBoolean};
  if (in.At("NULL")) {
    in.Take();
    return Literal{};
  }
  if (in.At("X") && in.At(TokenKind::kString, 1)) {
    in.Take();
    return ParseBytes(in, start);
  }
  // `interval - 1` is arithmetic on a column of that name.
  if (in.At("INTERVAL") && (AmountLength(in, 1) == 1 || AtIntervalTerm(in, 1))) {
    in.Take();
    return ParseInterval(in, start);
  }
  return std::nullopt;
}

}  // namespace

std::string ParseString(Cursor& in) {
  if (auto value = in.AcceptParameter()) return *std::move(value);
  if (!in.At(TokenKind::kString)) in.Fail("a string", "put text in quotes");
  std::string text;
  while (in.At(TokenKind::kString)) text += in.Take().value;
  return text;
}

std::int64_t ParseWholeNumber(Cursor& in) {
  const std::string sign = in.Accept("-") ? "-" : "";
  const auto number =
      in.At(TokenKind::kNumber) ? ParseInteger(sign + in.Peek().value) : std::nullopt;
  if (!number) in.Fail("a whole number");
  in.Take();
  return *number;
}

ExprPtr AcceptLiteral(Cursor& in) {
  if (ExprPtr argument = in.AcceptArgument()) return argument;
  const std::size_t start = in.position();
  if (auto literal = AcceptPlainLiteral(in)) return MakeExpr(*std::move(literal), in.From(start));
  if (!in.At(TokenKind::kWord) || !in.At(TokenKind::kString, 1)) return nullptr;
  if (in.At("TIME")) in.Refuse("the TIME type", "keep the value as a STRING");
  const auto kind = TimeKindNamed(in.Peek().value);
  if (!kind) return nullptr;
  in.Take();
  return ParseTime(in, *kind, start);
}

}  // namespace weir::sql::grammar
