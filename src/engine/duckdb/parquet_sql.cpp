#include "engine/duckdb/parquet_sql.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck {
namespace {

/// Rebuilds a value under other field names, with each TIMESTAMP remade by `make_timestamp`. A cast
/// would match fields by name, and would take eight times as long over a timestamp.
class Converter {
 public:
  explicit Converter(const char* make_timestamp) : make_timestamp_(make_timestamp) {}

  std::string Convert(const std::string& value, const DataType& from, const DataType& to) {
    if (from == to && !to.Contains(TypeKind::kTimestamp)) return value;
    Require(from.kind() == to.kind() && from.fields().size() == to.fields().size() &&
                (to.IsNested() || from == to),
            "a column is stored as the type that it has");
    switch (to.kind()) {
      case TypeKind::kArray:
        return ConvertElements(value, from.element(), to.element());
      case TypeKind::kMap:
        return fmt::format(
            "map_from_entries({})",
            ConvertElements(fmt::format("map_entries({})", value), DataType::Struct(from.fields()),
                            DataType::Struct(to.fields())));
      case TypeKind::kStruct:
        return ConvertFields(value, from, to);
      default:
        return fmt::format("{}(epoch_us({}))", make_timestamp_, value);
    }
  }

 private:
  std::string ConvertElements(const std::string& list, const DataType& from, const DataType& to) {
    const std::string element = fmt::format("element{}", ++lambdas_);
    return fmt::format("list_transform({}, lambda {}: {})", list, element,
                       Convert(element, from, to));
  }

  std::string ConvertFields(const std::string& value, const DataType& from, const DataType& to) {
    std::vector<std::string> fields;
    for (std::size_t i = 0; i < to.fields().size(); ++i) {
      const std::string field =
          fmt::format("struct_extract({}, {})", value, QuoteString(StructFieldName(from, i)));
      fields.push_back(fmt::format("{} := {}", QuoteIdentifier(StructFieldName(to, i)),
                                   Convert(field, from.fields()[i].type, to.fields()[i].type)));
    }
    return fmt::format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value,
                       Join(fields, ", "));
  }

  const char* make_timestamp_;
  int lambdas_ = 0;
};

}  // namespace

std::string RenderFileList(const std::vector<std::string>& paths) {
  std::vector<std::string> patterns;
  patterns.reserve(paths.size());
  for (const std::string& path : paths) {
    std::string pattern;
    for (const char c : path) {
      if (c == '*' || c == '?' || c == '[') {
        pattern += {'[', c, ']'};
      } else {
        pattern += c;
      }
    }
    patterns.push_back(QuoteString(pattern));
  }
  return fmt::format("[{}]", Join(patterns, ", "));
}

std::string RenderStoredType(const DataType& stored) {
  return RenderTypeWith(stored, "TIMESTAMPTZ");
}

std::string RenderToStored(const std::string& column, const DataType& type,
                           const DataType& stored) {
  // DuckDB would write whatever type it computed, so the cast guards the table's schema.
  return fmt::format("CAST({} AS {})", Converter("make_timestamptz").Convert(column, type, stored),
                     RenderStoredType(stored));
}

std::string RenderFromStored(const std::string& column, const DataType& stored,
                             const DataType& type) {
  return Converter("make_timestamp").Convert(column, stored, type);
}

}  // namespace weir::engine::duck
