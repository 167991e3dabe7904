#include "engine/duckdb/parquet_sql.h"

#include <fmt/format.h>

#include <cstdint>
#include <utility>

#include "base/text.h"
#include "base/variant.h"
#include "engine/duckdb/callback.h"
#include "engine/duckdb/functions/kernel.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck {
namespace {

DataType WithStoredVariants(const DataType& type) {
  if (type.Is(TypeKind::kVariant)) return StoredVariantType();
  if (!type.Contains(TypeKind::kVariant)) return type;
  Schema fields = type.fields();
  for (Field& field : fields) field.type = WithStoredVariants(field.type);
  return type.WithFields(std::move(fields));
}

void SplitVariants(duckdb_data_chunk input, duckdb_vector output) {
  const DataType held_type = TypeKind::kVariant;
  const DataType parts_type = StoredVariantType();
  const KernelVector variants(duckdb_data_chunk_get_vector(input, 0), held_type);
  for (idx_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; ++row) {
    if (variants.IsNull(row)) {
      WriteNull(output, row, parts_type);
      continue;
    }
    const auto held = variants.Read<std::string_view>(row);
    const std::size_t size = VariantMetadataSize(held);
    WriteString(duckdb_struct_vector_get_child(output, 0), row, held.substr(size));
    WriteString(duckdb_struct_vector_get_child(output, 1), row, held.substr(0, size));
  }
}

void JoinVariants(duckdb_data_chunk input, duckdb_vector output) {
  const DataType bytes = TypeKind::kBinary;
  const KernelVector values(duckdb_data_chunk_get_vector(input, 0), bytes);
  const KernelVector metadata(duckdb_data_chunk_get_vector(input, 1), bytes);
  std::string held;
  for (idx_t row = 0, count = duckdb_data_chunk_get_size(input); row < count; ++row) {
    if (values.IsNull(row) || metadata.IsNull(row)) {
      WriteNull(output, row, bytes);
      continue;
    }
    const auto keys = metadata.Read<std::string_view>(row);
    held.assign(keys.substr(0, VariantMetadataSize(keys)));
    WriteString(output, row, held.append(values.Read<std::string_view>(row)));
  }
}

/// Rebuilds a value under other field names, with each TIMESTAMP and VARIANT in its other form. A
/// cast would match fields by name, and would take eight times as long over a timestamp.
class Converter {
 public:
  enum Direction : std::uint8_t { kToFile, kFromFile };

  Converter(Direction direction, Execution& execution)
      : direction_(direction), execution_(execution) {}

  std::string Convert(const std::string& value, const DataType& from, const DataType& to) {
    if (from == to && !to.Contains(TypeKind::kTimestamp) && !to.Contains(TypeKind::kVariant)) {
      return value;
    }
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
      case TypeKind::kVariant:
        return ConvertVariant(value);
      default:
        return fmt::format("make_timestamp{}(epoch_us({}))", direction_ == kToFile ? "tz" : "",
                           value);
    }
  }

 private:
  std::string ConvertVariant(const std::string& value) {
    if (direction_ == kToFile) {
      return RenderCallback(execution_, {.result = StoredVariantType(), .run = SplitVariants},
                            {value});
    }
    return RenderCallback(execution_, {.result = TypeKind::kVariant, .run = JoinVariants},
                          {fmt::format("struct_extract({}, 'value')", value),
                           fmt::format("struct_extract({}, 'metadata')", value)});
  }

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

  Direction direction_;
  Execution& execution_;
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

DataType StoredVariantType() {
  return DataType::Struct({{"value", TypeKind::kBinary}, {"metadata", TypeKind::kBinary}});
}

std::string RenderStoredType(const DataType& stored) {
  return RenderTypeWith(WithStoredVariants(stored), "TIMESTAMPTZ");
}

std::string RenderToStored(const std::string& column, const DataType& type, const DataType& stored,
                           Execution& execution) {
  // DuckDB would write whatever type it computed, so the cast guards the table's schema.
  return fmt::format("CAST({} AS {})",
                     Converter(Converter::kToFile, execution).Convert(column, type, stored),
                     RenderStoredType(stored));
}

std::string RenderFromStored(const std::string& column, const DataType& stored,
                             const DataType& type, Execution& execution) {
  return Converter(Converter::kFromFile, execution).Convert(column, stored, type);
}

}  // namespace weir::engine::duck
