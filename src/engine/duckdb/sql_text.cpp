// Names, types and constants as DuckDB SQL.

#include <fmt/format.h>

#include <vector>

#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/render.h"
#include "engine/duckdb/vectors.h"

namespace weir::engine::duck {
namespace {

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) {
    quoted += c;
    if (c == quote) quoted += c;
  }
  return quoted + quote;
}

std::string RenderBytes(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return fmt::format("from_hex('{}')", hex);
}

std::string RenderStructType(const DataType& type, std::string_view timestamp) {
  std::vector<std::string> fields;
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    fields.push_back(QuoteIdentifier(StructFieldName(type, i)) + " " +
                     RenderTypeWith(type.fields()[i].type, timestamp));
  }
  if (fields.empty()) fields.push_back(QuoteIdentifier(kPlaceholderField) + " BOOLEAN");
  return fmt::format("STRUCT({})", Join(fields, ", "));
}

std::string RenderListLiteral(const std::vector<Value>& values, const DataType& element) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const Value& value : values) items.push_back(RenderLiteral(value, element));
  return fmt::format("[{}]", Join(items, ", "));
}

std::string RenderMapLiteral(const std::vector<Value>& pairs, const DataType& type) {
  std::vector<Value> keys;
  std::vector<Value> values;
  for (const Value& pair : pairs) {
    keys.push_back(pair.AsList()[0]);
    values.push_back(pair.AsList()[1]);
  }
  return fmt::format("map({}, {})", RenderListLiteral(keys, type.key()),
                     RenderListLiteral(values, type.value()));
}

std::string RenderStructLiteral(const std::vector<Value>& values, const DataType& type) {
  std::vector<std::string> fields;
  for (std::size_t i = 0; i < values.size(); ++i) {
    fields.push_back(RenderLiteral(values[i], type.fields()[i].type));
  }
  return fmt::format("row({})", fields.empty() ? "NULL" : Join(fields, ", "));
}

/// An expression that gives exactly `value` when it is cast to its type.
std::string RenderUncast(const Value& value, const DataType& type) {
  if (value.IsNull()) return "NULL";
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return value.AsBool() ? "true" : "false";
    case TypeKind::kDecimal:
    case TypeKind::kFloat:
    case TypeKind::kDouble:
      return Quote(FormatValue(value, type), '\'');
    case TypeKind::kString:
      return QuoteString(value.AsString());
    case TypeKind::kBinary:
    case TypeKind::kCalendarInterval:
    case TypeKind::kVariant:
      return RenderBytes(value.AsString());
    case TypeKind::kDate:
      return fmt::format("make_date({})", value.AsInt());
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return fmt::format("make_timestamp(CAST({} AS BIGINT))", value.AsInt());
    case TypeKind::kArray:
      return RenderListLiteral(value.AsList(), type.element());
    case TypeKind::kMap:
      return RenderMapLiteral(value.AsList(), type);
    case TypeKind::kStruct:
      return RenderStructLiteral(value.AsList(), type);
    default:
      return std::to_string(value.AsInt());
  }
}

}  // namespace

std::string ColumnName(plan::ColumnId id) { return fmt::format("c{}", id); }

std::string QuoteIdentifier(std::string_view name) { return Quote(name, '"'); }

std::string QuoteString(std::string_view text) {
  const std::string valid = ToValidUtf8(text);
  if (valid.find('\0') == std::string::npos) return Quote(valid, '\'');
  return fmt::format("decode({})", RenderBytes(valid));
}

std::string RenderType(const DataType& type) { return RenderTypeWith(type, "TIMESTAMP"); }

std::string RenderTypeWith(const DataType& type, std::string_view timestamp) {
  switch (type.kind()) {
    case TypeKind::kBoolean:
      return "BOOLEAN";
    case TypeKind::kByte:
      return "TINYINT";
    case TypeKind::kShort:
      return "SMALLINT";
    case TypeKind::kNull:
    case TypeKind::kInt:
    case TypeKind::kYearMonthInterval:
      return "INTEGER";
    case TypeKind::kLong:
    case TypeKind::kDayTimeInterval:
      return "BIGINT";
    case TypeKind::kDecimal:
      return fmt::format("DECIMAL({},{})", type.precision(), type.scale());
    case TypeKind::kFloat:
      return "FLOAT";
    case TypeKind::kDouble:
      return "DOUBLE";
    case TypeKind::kString:
      return "VARCHAR";
    case TypeKind::kBinary:
    case TypeKind::kCalendarInterval:
    case TypeKind::kVariant:
      return "BLOB";
    case TypeKind::kDate:
      return "DATE";
    case TypeKind::kTimestamp:
      return std::string(timestamp);
    case TypeKind::kTimestampNtz:
      return "TIMESTAMP";
    case TypeKind::kArray:
      return RenderTypeWith(type.element(), timestamp) + "[]";
    case TypeKind::kMap:
      return fmt::format("MAP({}, {})", RenderTypeWith(type.key(), timestamp),
                         RenderTypeWith(type.value(), timestamp));
    case TypeKind::kStruct:
      break;
  }
  return RenderStructType(type, timestamp);
}

std::string StructFieldName(const DataType& type, std::size_t index) {
  const Schema& fields = type.fields();
  const std::string& name = fields[index].name;
  const bool printable =
      !name.empty() && name.find('\0') == std::string::npos && name == ToValidUtf8(name);
  if (printable && FindField(fields, name) == index) return name;
  std::string substitute = fmt::format("#{}", index);
  while (FindField(fields, substitute)) substitute += '#';
  return substitute;
}

std::string RenderLiteral(const Value& value, const DataType& type) {
  return fmt::format("CAST({} AS {})", RenderUncast(value, type), RenderType(type));
}

}  // namespace weir::engine::duck
