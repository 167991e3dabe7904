#include "engine/duckdb/parquet/columns.h"

#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/parquet/values.h"
#include "engine/duckdb/parquet_sql.h"
#include "engine/duckdb/render.h"

namespace weir::engine::duck::parquet {
namespace {

enum Repetition : std::uint8_t { kRequired, kOptional, kRepeated };

/// Parquet's ConvertedType, which is all that older readers look at.
std::optional<int> ConvertedType(TypeKind kind) {
  switch (kind) {
    case TypeKind::kString:
      return 0;
    case TypeKind::kMap:
      return 1;
    case TypeKind::kArray:
      return 3;
    case TypeKind::kDecimal:
      return 5;
    case TypeKind::kDate:
      return 6;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampNtz:
      return 10;
    case TypeKind::kByte:
      return 15;
    case TypeKind::kShort:
      return 16;
    default:
      return std::nullopt;
  }
}

/// Parquet's SchemaElement.
Thrift DescribeField(const Field& field, bool required, std::size_t children) {
  const DataType& type = field.type;
  Thrift element;
  if (!type.IsNested()) {
    element.Int32(1, static_cast<int>(PhysicalOf(type)));
    if (PhysicalOf(type) == Physical::kFixedBytes) element.Int32(2, sizeof(Int128));
  }
  element.Int32(3, required ? kRequired : kOptional).Text(4, field.name);
  if (type.IsNested()) element.Int32(5, static_cast<std::int64_t>(children));
  if (const auto converted = ConvertedType(type.kind())) element.Int32(6, *converted);
  if (type.Is(TypeKind::kDecimal)) element.Int32(7, type.scale()).Int32(8, type.precision());
  if (const auto id = field.metadata.find("parquet.field.id"); id != field.metadata.end()) {
    const auto number = ParseInteger(id->second);
    Require(number.has_value(), "a field id is a number");
    element.Int32(9, *number);
  }
  if (type.Is(TypeKind::kDecimal)) {
    const Thrift decimal = Thrift().Int32(1, type.scale()).Int32(2, type.precision());
    element.Struct(10, Thrift().Struct(5, decimal));
  } else if (type.IsTimestamp()) {
    const Thrift micros = Thrift().Struct(2, {});
    const Thrift timestamp = Thrift().Bool(1, type.Is(TypeKind::kTimestamp)).Struct(2, micros);
    element.Struct(10, Thrift().Struct(8, timestamp));
  }
  return element;
}

/// The fields inside `type`, under their names in a file.
Schema InnerFields(const DataType& type) {
  Schema fields = type.fields();
  if (type.Is(TypeKind::kArray)) fields[0].name = "element";
  if (type.Is(TypeKind::kMap)) {
    fields[0].name = "key";
    fields[1].name = "value";
  }
  if (!type.Is(TypeKind::kStruct)) return fields;
  if (fields.empty()) return {{kPlaceholderField, TypeKind::kBoolean}};
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].name = StructFieldName(type, i);
  return fields;
}

/// `parent` gives the path and the levels of what is around `field`.
Node AddField(Columns& columns, Field field, const Node& parent, bool required) {
  const bool is_variant = field.type.Is(TypeKind::kVariant);
  if (is_variant) field.type = StoredVariantType();
  Node node{.type = field.type,
            .path = parent.path,
            .required = required,
            .definition = static_cast<std::uint16_t>(parent.definition + (required ? 0 : 1)),
            .repetition = parent.repetition,
            .leaf = columns.leaves.size()};
  node.path.push_back(field.name);
  if (!field.type.IsNested()) {
    columns.elements.push_back(DescribeField(field, required, 0));
    return columns.leaves.emplace_back(node);
  }

  const Schema fields = InnerFields(field.type);
  const bool repeats = !field.type.Is(TypeKind::kStruct);
  const bool is_map = field.type.Is(TypeKind::kMap);
  columns.elements.push_back(DescribeField(field, required, repeats ? 1 : fields.size()));
  Node group = node;
  if (repeats) {
    group.path.emplace_back(is_map ? "key_value" : "list");
    ++group.definition;
    ++group.repetition;
    columns.elements.push_back(
        Thrift().Int32(3, kRepeated).Text(4, group.path.back()).Int32(5, std::ssize(fields)));
  }
  for (const Field& inner : fields) {
    const bool is_key = is_map && node.children.empty();
    node.children.push_back(AddField(columns, inner, group, is_key || is_variant));
  }
  return node;
}

}  // namespace

Columns::Columns(const Schema& schema) {
  elements.push_back(Thrift().Int32(3, kRequired).Text(4, "schema").Int32(5, std::ssize(schema)));
  for (const Field& field : schema) nodes.push_back(AddField(*this, field, {}, false));
}

}  // namespace weir::engine::duck::parquet
