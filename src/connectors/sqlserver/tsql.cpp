#include "connectors/sqlserver/tsql.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/time_parse.h"

namespace weir::connectors::sqlserver {
namespace {

/// What follows a type's name.
enum class Suffix : std::uint8_t { kNone, kBytes, kCharacters, kDigits, kFraction };

struct SystemType {
  Family family;
  TypeKind kind;
  Suffix suffix = Suffix::kNone;
  const char* selected = "{}";
};

constexpr const char* kAsMoment = "CONVERT(nvarchar(34), {}, 121)";
constexpr const char* kAsLongText = "CONVERT(nvarchar(max), {})";
constexpr const char* kAsLongBytes = "CONVERT(varbinary(max), {})";
/// A plain conversion would drop the seconds of a time, and all but six digits of a float.
constexpr const char* kAsVariantText =
    "CASE WHEN CONVERT(nvarchar(20), SQL_VARIANT_PROPERTY({0}, 'BaseType')) IN ('float', 'real') "
    "THEN CONVERT(nvarchar(max), CONVERT(float, {0}), 3) "
    "WHEN CONVERT(nvarchar(20), SQL_VARIANT_PROPERTY({0}, 'BaseType')) IN ('money', 'smallmoney') "
    "THEN CONVERT(nvarchar(max), CONVERT(money, {0}), 2) "
    "WHEN CONVERT(nvarchar(20), SQL_VARIANT_PROPERTY({0}, 'BaseType')) IN ('binary', 'varbinary') "
    "THEN CONVERT(nvarchar(max), CONVERT(varbinary(8000), {0}), 1) "
    "ELSE CONVERT(nvarchar(max), {0}, 121) END";
constexpr std::int64_t kLongestNvarchar = 4000;

const std::map<std::string, SystemType, std::less<>>& SystemTypes() {
  using enum Family;
  using Kind = TypeKind;
  static const std::map<std::string, SystemType, std::less<>> kTypes = {
      {"bit", {kBit, Kind::kBoolean}},
      {"tinyint", {kInteger, Kind::kShort}},
      {"smallint", {kInteger, Kind::kShort}},
      {"int", {kInteger, Kind::kInt}},
      {"bigint", {kInteger, Kind::kLong}},
      {"decimal", {kExact, Kind::kDecimal, Suffix::kDigits}},
      {"numeric", {kExact, Kind::kDecimal, Suffix::kDigits}},
      {"money", {kExact, Kind::kDecimal, Suffix::kNone, "CONVERT(decimal(19,4), {})"}},
      {"smallmoney", {kExact, Kind::kDecimal, Suffix::kNone, "CONVERT(decimal(10,4), {})"}},
      {"real", {kFloating, Kind::kFloat}},
      {"float", {kFloating, Kind::kDouble}},
      {"date", {kMoment, Kind::kDate, Suffix::kNone, kAsMoment}},
      {"smalldatetime", {kMoment, Kind::kTimestamp, Suffix::kNone, kAsMoment}},
      {"datetime", {kMoment, Kind::kTimestamp, Suffix::kNone, kAsMoment}},
      {"datetime2", {kMoment, Kind::kTimestamp, Suffix::kFraction, kAsMoment}},
      {"datetimeoffset", {kMoment, Kind::kTimestamp, Suffix::kFraction, kAsMoment}},
      {"time", {kTime, Kind::kString, Suffix::kFraction, kAsMoment}},
      {"char", {kText, Kind::kString, Suffix::kBytes}},
      {"varchar", {kText, Kind::kString, Suffix::kBytes}},
      {"nchar", {kText, Kind::kString, Suffix::kCharacters}},
      {"nvarchar", {kText, Kind::kString, Suffix::kCharacters}},
      {"binary", {kBytes, Kind::kBinary, Suffix::kBytes}},
      {"varbinary", {kBytes, Kind::kBinary, Suffix::kBytes}},
      {"rowversion", {kRowVersion, Kind::kBinary}},
      {"uniqueidentifier", {kOrdered, Kind::kString, Suffix::kNone, "CONVERT(nvarchar(36), {})"}},
      {"hierarchyid", {kOrdered, Kind::kString, Suffix::kNone, "CONVERT(nvarchar(4000), {})"}},
      {"text", {kUnordered, Kind::kString, Suffix::kNone, kAsLongText}},
      {"ntext", {kUnordered, Kind::kString, Suffix::kNone, kAsLongText}},
      {"xml", {kUnordered, Kind::kString, Suffix::kNone, kAsLongText}},
      {"json", {kUnordered, Kind::kString, Suffix::kNone, kAsLongText}},
      {"vector", {kUnordered, Kind::kString, Suffix::kNone, kAsLongText}},
      {"sql_variant", {kUnordered, Kind::kString, Suffix::kNone, kAsVariantText}},
      {"image", {kUnordered, Kind::kBinary, Suffix::kNone, kAsLongBytes}},
      {"geography", {kUnordered, Kind::kBinary, Suffix::kNone, kAsLongBytes}},
      {"geometry", {kUnordered, Kind::kBinary, Suffix::kNone, kAsLongBytes}},
      {"clr", {kUnordered, Kind::kBinary, Suffix::kNone, kAsLongBytes}},
  };
  return kTypes;
}

std::string_view BaseName(const SourceColumn& column) {
  return std::string_view(column.source_type).substr(0, column.source_type.find('('));
}

/// The last number in its brackets. Nothing for `max`.
std::optional<std::int64_t> LastSize(const SourceColumn& column) {
  const std::string_view text = column.source_type;
  const std::size_t start = text.find_last_of("(,") + 1;
  return ParseInteger(text.substr(start, text.size() - start - 1));
}

std::string Enclosed(std::string_view opening, std::string_view text, char closing) {
  std::string enclosed(opening);
  for (const char letter : text) enclosed.append(letter == closing ? 2 : 1, letter);
  return enclosed += closing;
}

/// Without a seventh digit after the second, and without the space before an offset.
void SetTimestamp(std::string& out, std::string_view text) {
  constexpr std::size_t kSeconds = 19;
  constexpr std::size_t kMicros = 26;
  const std::size_t space = text.find(' ', kSeconds);
  out = text.substr(0, std::min(space, kMicros));
  if (space != std::string_view::npos) out += text.substr(space + 1);
}

}  // namespace

std::string Identifier(std::string_view name) { return Enclosed("[", name, ']'); }

std::string Literal(std::string_view text) { return Enclosed("N'", text, '\''); }

void SetType(SourceColumn& column, const std::string& name, std::int64_t bytes,
             std::int64_t precision, std::int64_t scale) {
  column.source_type = name == "timestamp" ? "rowversion" : name;
  const auto found = SystemTypes().find(column.source_type);
  if (found == SystemTypes().end()) {
    column.type = TypeKind::kString;
    column.unreadable = fmt::format("weir does not know the type {}", Printable(name));
    return;
  }
  const SystemType& type = found->second;
  column.type = type.kind == TypeKind::kDecimal
                    ? DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale))
                    : DataType(type.kind);
  if (type.suffix == Suffix::kDigits) {
    column.source_type += fmt::format("({},{})", precision, scale);
  } else if (type.suffix == Suffix::kFraction) {
    column.source_type += fmt::format("({})", scale);
  } else if (type.suffix != Suffix::kNone) {
    const std::int64_t length = type.suffix == Suffix::kCharacters ? bytes / 2 : bytes;
    column.source_type += bytes < 0 ? "(max)" : fmt::format("({})", length);
  }
}

Family FamilyOf(const SourceColumn& column) {
  const auto found = SystemTypes().find(BaseName(column));
  return found == SystemTypes().end() ? Family::kUnordered : found->second.family;
}

bool IsFinerThanTimestamp(const SourceColumn& column) {
  return FamilyOf(column) == Family::kMoment && LastSize(column) == 7;
}

bool IsNarrowText(const SourceColumn& column) {
  return BaseName(column) == "char" || BaseName(column) == "varchar";
}

bool KeepsValues(const SourceColumn& before, const SourceColumn& after) {
  const Family family = FamilyOf(after);
  // Another collation may have another code page.
  if (IsNarrowText(after) && before.memo != after.memo) return false;
  if (before.source_type == after.source_type) return true;
  if (FamilyOf(before) != family) return false;
  if (family == Family::kInteger) return true;
  if (family == Family::kExact) return after.type.scale() >= before.type.scale();
  // A value that is too long for its new type fails the statement. Fixed types pad theirs.
  return BaseName(after) == "nvarchar" ||
         (BaseName(before) == BaseName(after) && BaseName(after).starts_with("var"));
}

std::string Selected(const SourceColumn& column, const std::string& reference) {
  if (IsNarrowText(column)) {
    const auto length = LastSize(column);
    if (!length || *length > kLongestNvarchar) return fmt::format(kAsLongText, reference);
    return fmt::format("CONVERT(nvarchar({}), {})", *length, reference);
  }
  const auto found = SystemTypes().find(BaseName(column));
  Require(found != SystemTypes().end(), "a column that is read has a known type");
  return fmt::format(fmt::runtime(found->second.selected), reference);
}

std::string Bound(const SourceColumn& column, std::string_view value, odbc::Query& query) {
  const Family family = FamilyOf(column);
  Require(family != Family::kUnordered, "a column that is compared has an order");
  if (family == Family::kBytes || family == Family::kRowVersion) {
    query.parameters.emplace_back(odbc::Bytes{std::string(value)});
    return family == Family::kBytes ? "?" : "CONVERT(binary(8), ?)";
  }
  query.parameters.emplace_back(std::string(value));
  if (family == Family::kMoment || family == Family::kTime)
    return fmt::format("CONVERT({}, ?, 121)", column.source_type);
  if (family != Family::kText) return fmt::format("CONVERT({}, ?)", column.source_type);
  // Compared with Unicode text, a varchar would follow another order than its index does.
  // A collation's name cannot be quoted.
  const auto is_plain = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; };
  Require(!column.memo.empty() && std::ranges::all_of(column.memo, is_plain),
          "a collation has a plain name");
  return fmt::format("CONVERT({}, ? COLLATE {})", column.source_type, column.memo);
}

Micros TimeOf(std::string_view text) {
  std::string plain;
  SetTimestamp(plain, text);
  const std::optional<Micros> time = ParseSparkTimestamp(plain);
  Require(time.has_value(), "SQL Server spells a time as style 121 says");
  return *time;
}

CellMaker::CellMaker(std::span<const SourceColumn> columns)
    : texts_(columns.size()), cells_(columns.size()) {
  for (const SourceColumn& column : columns) {
    const Family family = FamilyOf(column);
    const auto type = SystemTypes().find(BaseName(column));
    Step& step = steps_.emplace_back(Step::kNone);
    if (!column.type.Is(TypeKind::kString)) {
      if (family == Family::kBit) step = Step::kBoolean;
      if (family == Family::kMoment) step = Step::kTimestamp;
    } else if (type != SystemTypes().end() && type->second.kind == TypeKind::kBinary) {
      step = Step::kHex;
    }
  }
}

std::span<const Cell> CellMaker::Make(odbc::Row row) {
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    Cell& cell = cells_[i] = row[i];
    if (steps_[i] == Step::kNone || cell.kind != Cell::Kind::kText) continue;
    std::string& text = texts_[i];
    if (steps_[i] == Step::kBoolean) {
      text = cell.text == "0" ? "false" : "true";
    } else if (steps_[i] == Step::kTimestamp) {
      SetTimestamp(text, cell.text);
    } else {
      text = fmt::format("0x{:02X}", fmt::join(std::as_bytes(std::span(cell.text)), ""));
    }
    cell.text = text;
  }
  return cells_;
}

}  // namespace weir::connectors::sqlserver
