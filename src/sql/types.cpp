#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "sql/grammar.h"

namespace weir::sql::grammar {
namespace {

constexpr auto kPlainTypes = std::to_array<std::pair<std::string_view, TypeKind>>({
    {"INT", TypeKind::kInt},
    {"INTEGER", TypeKind::kInt},
    {"BIGINT", TypeKind::kLong},
    {"LONG", TypeKind::kLong},
    {"SMALLINT", TypeKind::kShort},
    {"SHORT", TypeKind::kShort},
    {"TINYINT", TypeKind::kByte},
    {"BYTE", TypeKind::kByte},
    {"DOUBLE", TypeKind::kDouble},
    {"FLOAT", TypeKind::kFloat},
    {"REAL", TypeKind::kFloat},
    {"BOOLEAN", TypeKind::kBoolean},
    {"BINARY", TypeKind::kBinary},
    {"DATE", TypeKind::kDate},
    {"TIMESTAMP WITHOUT TIME ZONE", TypeKind::kTimestampNtz},
    {"TIMESTAMP", TypeKind::kTimestamp},
    {"TIMESTAMP_LTZ", TypeKind::kTimestamp},
    {"TIMESTAMP_NTZ", TypeKind::kTimestampNtz},
    {"VARIANT", TypeKind::kVariant},
    {"VOID", TypeKind::kNull},
});

// In the order of IntervalUnit.
constexpr auto kIntervalUnits =
    std::to_array<std::string_view>({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"});

IntervalUnit ParseIntervalUnit(Cursor& in) {
  for (std::size_t i = 0; i < kIntervalUnits.size(); ++i) {
    if (in.Accept(kIntervalUnits.at(i))) return static_cast<IntervalUnit>(i);
  }
  in.Fail("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
}

DataType ParseDecimalParameters(Cursor& in) {
  const std::size_t start = in.position();
  if (!in.Accept("(")) return TypeKind::kDecimal;
  const std::int64_t precision = ParseWholeNumber(in);
  const std::int64_t scale = in.Accept(",") ? ParseWholeNumber(in) : 0;
  in.Expect(")");
  if (precision < 1 || precision > kMaxDecimalPrecision || scale < 0 || scale > precision) {
    throw Error(codes::kSyntax, in.From(start),
                {.cause = fmt::format("there is no DECIMAL({}, {})", precision, scale),
                 .remedy = fmt::format("give a precision from 1 to {}, and a scale no larger",
                                       kMaxDecimalPrecision)});
  }
  return DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale));
}

DataType ParseStructFields(Cursor& in) {
  if (in.Accept("<>") || in.Accept("< >")) return DataType::Struct({});
  in.Expect("<");
  Schema fields = CommaList(in, ParseField);
  if (!in.Accept(">")) in.Fail("',' or '>'");
  return DataType::Struct(std::move(fields));
}

std::optional<DataType> AcceptNestedType(Cursor& in) {
  if (in.Accept("STRUCT")) return ParseStructFields(in);
  const std::string_view kind = in.AcceptAny({"ARRAY", "MAP"});
  if (kind.empty()) return std::nullopt;
  in.Expect("<");
  DataType type = ParseType(in);
  if (kind == "MAP") {
    in.Expect(",");
    type = DataType::Map(type, ParseType(in));
  } else {
    type = DataType::Array(type);
  }
  in.Expect(">");
  return type;
}

bool AcceptTextType(Cursor& in) {
  if (!in.AcceptAny({"VARCHAR", "CHAR", "CHARACTER"}).empty()) {
    if (!in.At("(")) in.Fail("a length", "write STRING, or give a length as in VARCHAR(20)");
    Parenthesized(in, ParseWholeNumber);
  } else if (!in.Accept("STRING")) {
    return false;
  }
  SkipCollation(in);
  return true;
}

}  // namespace

DataType ParseType(Cursor& in) {
  const Cursor::Subtree subtree(in, 1);
  if (AcceptTextType(in)) return TypeKind::kString;
  for (const auto& [name, kind] : kPlainTypes) {
    if (in.Accept(name)) return kind;
  }
  if (!in.AcceptAny({"DECIMAL", "DEC", "NUMERIC"}).empty()) return ParseDecimalParameters(in);
  if (in.Accept("INTERVAL")) {
    const bool has_unit =
        std::ranges::any_of(kIntervalUnits, [&](auto unit) { return in.At(unit); });
    return has_unit ? ParseIntervalUnits(in) : TypeKind::kCalendarInterval;
  }
  if (auto nested = AcceptNestedType(in)) return *std::move(nested);
  if (in.AtAny({"TIME", "GEOGRAPHY", "GEOMETRY"})) {
    in.Refuse(fmt::format("the {} type", in.Peek().value), "keep the value as a STRING");
  }
  in.Fail("a type", "use a type such as STRING, INT, BIGINT, DOUBLE, DECIMAL(10, 2) or TIMESTAMP");
}

Field ParseField(Cursor& in) {
  Field field = {.name = ParseColumnName(in).text};
  in.Accept(":");
  field.type = ParseType(in);
  field.nullable = !in.Accept("NOT NULL");
  if (in.Accept("COMMENT")) AppendJsonString(field.metadata["comment"], ParseString(in));
  return field;
}

void SkipCollation(Cursor& in) {
  if (in.Accept("COLLATE UTF8_BINARY") || !in.At("COLLATE") || !in.AtName(1)) return;
  in.Refuse("COLLATE on a type", "put it where the text is compared, or use lower()");
}

DataType ParseIntervalUnits(Cursor& in) {
  const std::size_t start = in.position();
  const IntervalUnit first = ParseIntervalUnit(in);
  if (!in.Accept("TO")) return DataType::Interval(first, first);
  const IntervalUnit last = ParseIntervalUnit(in);
  if (last <= first || (first <= IntervalUnit::kMonth && last > IntervalUnit::kMonth)) {
    throw Error(codes::kSyntax, in.From(start),
                {.cause = fmt::format("there is no interval {}", in.WrittenFrom(start)),
                 .remedy = "use YEAR TO MONTH, or a falling range within DAY TO SECOND"});
  }
  return DataType::Interval(first, last);
}

}  // namespace weir::sql::grammar
