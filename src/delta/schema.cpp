#include "delta/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "delta/action_json.h"
#include "delta/properties.h"

namespace weir::delta {
namespace {

constexpr std::array<std::pair<std::string_view, TypeKind>, 14> kTypeNames = {{
    {"boolean", TypeKind::kBoolean},
    {"byte", TypeKind::kByte},
    {"short", TypeKind::kShort},
    {"integer", TypeKind::kInt},
    {"long", TypeKind::kLong},
    {"float", TypeKind::kFloat},
    {"double", TypeKind::kDouble},
    {"string", TypeKind::kString},
    {"binary", TypeKind::kBinary},
    {"date", TypeKind::kDate},
    {"timestamp", TypeKind::kTimestamp},
    {"timestamp_ntz", TypeKind::kTimestampNtz},
    {"variant", TypeKind::kVariant},
    {"void", TypeKind::kNull},
}};

Json EncodeType(const DataType& type);

Json EncodeField(const Field& field) {
  Json metadata = Json::Object();
  for (const auto& [key, json] : field.metadata) metadata.Add(key, Json::Verbatim(json));
  Json object = Json::Object();
  object.Add("name", Json::String(field.name));
  object.Add("type", EncodeType(field.type));
  object.Add("nullable", Json::Boolean(field.nullable));
  object.Add("metadata", std::move(metadata));
  return object;
}

Json EncodeType(const DataType& type) {
  if (!type.IsNested()) return Json::String(TypeName(type));
  Json object = Json::Object();
  if (type.Is(TypeKind::kArray)) {
    object.Add("type", Json::String("array"));
    object.Add("elementType", EncodeType(type.element()));
    object.Add("containsNull", Json::Boolean(type.fields().back().nullable));
  } else if (type.Is(TypeKind::kMap)) {
    object.Add("type", Json::String("map"));
    object.Add("keyType", EncodeType(type.key()));
    object.Add("valueType", EncodeType(type.value()));
    object.Add("valueContainsNull", Json::Boolean(type.fields().back().nullable));
  } else {
    Json fields = Json::Array();
    for (const Field& field : type.fields()) fields.Push(EncodeField(field));
    object.Add("type", Json::String("struct"));
    object.Add("fields", std::move(fields));
  }
  return object;
}

std::optional<DataType> DecodeDecimal(std::string_view name) {
  constexpr std::string_view kStart = "decimal(";
  if (!name.starts_with(kStart) || !name.ends_with(')')) return std::nullopt;
  const auto parts = Split(name.substr(kStart.size(), name.size() - kStart.size() - 1), ',');
  if (parts.size() != 2) return std::nullopt;
  const std::int64_t precision = ParseInteger(Trim(parts[0])).value_or(-1);
  const std::int64_t scale = ParseInteger(Trim(parts[1])).value_or(-1);
  if (precision < 1 || precision > kMaxDecimalPrecision || scale < 0 || scale > precision) {
    return std::nullopt;
  }
  return DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale));
}

DataType DecodeTypeName(const std::string& name, const std::string& column) {
  for (const auto& [spelling, kind] : kTypeNames) {
    if (name == spelling) return kind;
  }
  if (name == "decimal") return TypeKind::kDecimal;
  if (name.starts_with("varchar(") || name.starts_with("char(")) return TypeKind::kString;
  if (const auto decimal = DecodeDecimal(name)) return *decimal;
  throw Error(codes::kUnsupported,
              {.cause = fmt::format("column '{}' has the type '{}', which weir cannot read",
                                    Printable(column), Printable(name)),
               .remedy = "have the table's writer store it as another type, such as a string"});
}

/// An array or a map, whose elements or values are nullable if `flag` does not deny it.
DataType WithNullableItems(const DataType& type, const Json& flag) {
  Schema children = type.fields();
  children.back().nullable = flag.AsBoolean().value_or(true);
  return type.WithFields(std::move(children));
}

DataType DecodeType(const Json& json, const std::string& column);

Field DecodeField(const Json& json) {
  if (!json["name"].IsString()) FailCorrupt({}, "a field of the table's schema has no name");
  Field field{.name = json["name"].text(), .nullable = json["nullable"].AsBoolean().value_or(true)};
  field.type = DecodeType(json["type"], field.name);
  for (const Json& entry : json["metadata"].items()) field.metadata[entry.key()] = entry.ToString();
  return field;
}

DataType DecodeType(const Json& json, const std::string& column) {
  if (!json.IsObject()) return DecodeTypeName(json.text(), column);
  const std::string& name = json["type"].text();
  if (name == "array") {
    return WithNullableItems(DataType::Array(DecodeType(json["elementType"], column)),
                             json["containsNull"]);
  }
  if (name == "map") {
    return WithNullableItems(
        DataType::Map(DecodeType(json["keyType"], column), DecodeType(json["valueType"], column)),
        json["valueContainsNull"]);
  }
  if (name == "udt") return DecodeType(json["sqlType"], column);
  if (name != "struct") return DecodeTypeName(name, column);
  Schema fields;
  for (const Json& field : json["fields"].items()) fields.push_back(DecodeField(field));
  return DataType::Struct(std::move(fields));
}

/// Compares two versions of a table, field by field.
class Comparison {
 public:
  Comparison(const Metadata& before, const Metadata& after) : before_(before), after_(after) {}

  [[nodiscard]] std::optional<std::string> OfFields(const Schema& old_fields,
                                                    const Schema& new_fields,
                                                    const std::string& prefix) const {
    std::map<std::string, const Field*> unmatched;
    for (const Field& field : new_fields) unmatched[ToLower(PhysicalName(after_, field))] = &field;
    const Field* lost = nullptr;
    for (const Field& field : old_fields) {
      const auto match = unmatched.extract(ToLower(PhysicalName(before_, field)));
      if (match.empty()) {
        lost = &field;
      } else if (auto change = OfTypes(field.type, match.mapped()->type, prefix + field.name)) {
        return change;
      }
    }
    // A field that only went is not read, and one that only came is rightly NULL. Together they
    // may be one field, whose old values would be lost.
    if (lost == nullptr || unmatched.empty()) return std::nullopt;
    return fmt::format("column '{}{}' was dropped and '{}{}' added", prefix, lost->name, prefix,
                       unmatched.begin()->second->name);
  }

 private:
  [[nodiscard]] std::optional<std::string> OfTypes(const DataType& from, const DataType& to,
                                                   const std::string& path) const {
    if (from.IsNested() && from.kind() == to.kind()) {
      return OfFields(from.fields(), to.fields(), path + ".");
    }
    if (from == to || from.Is(TypeKind::kNull) || IsWidening(from, to)) return std::nullopt;
    return fmt::format("column '{}' changed from {} to {}", path, from.ToString(), to.ToString());
  }

  const Metadata& before_;
  const Metadata& after_;
};

std::vector<std::string> PhysicalPartitionNames(const Metadata& metadata) {
  std::vector<std::string> names;
  for (const Field& column : metadata.schema) {
    if (IsPartitionColumn(metadata, column)) names.push_back(PhysicalName(metadata, column));
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace

std::string TypeName(const DataType& type) {
  for (const auto& [spelling, kind] : kTypeNames) {
    if (type.Is(kind)) return std::string(spelling);
  }
  return type.ToString();
}

std::string SerializeSchema(const Schema& schema) {
  return EncodeType(DataType::Struct(schema)).ToString();
}

Schema ParseSchema(std::string_view json) {
  const std::optional<Json> parsed = Json::Parse(json);
  if (!parsed || (*parsed)["type"].text() != "struct") {
    FailCorrupt({}, "the table's schema is missing or is not valid");
  }
  return DecodeType(*parsed, "").fields();
}

std::string PhysicalName(const Metadata& metadata, const Field& field) {
  const auto entry = field.metadata.find(kPhysicalNameKey);
  if (entry == field.metadata.end() || MappingOf(metadata) == ColumnMapping::kNone) {
    return field.name;
  }
  return Json::Parse(entry->second).value_or(Json()).text();
}

Field PhysicalField(const Metadata& metadata, const Field& field) {
  Field physical{.name = PhysicalName(metadata, field), .type = field.type};
  const auto id = field.metadata.find(kColumnIdKey);
  if (id != field.metadata.end() && MappingOf(metadata) != ColumnMapping::kNone) {
    physical.metadata["parquet.field.id"] = id->second;
  }
  if (field.type.IsNested()) {
    Schema children;
    for (const Field& child : field.type.fields()) {
      children.push_back(PhysicalField(metadata, child));
    }
    physical.type = field.type.WithFields(std::move(children));
  }
  return physical;
}

Field PortableField(Field field) {
  std::erase_if(field.metadata, [](const auto& entry) {
    return entry.first.starts_with("delta.") || entry.first.starts_with("parquet.");
  });
  if (field.type.IsNested()) {
    Schema children = field.type.fields();
    for (Field& child : children) {
      child = PortableField(std::move(child));
      child.nullable = true;
    }
    field.type = field.type.WithFields(std::move(children));
  }
  return field;
}

bool IsPartitionColumn(const Metadata& metadata, const Field& column) {
  return std::any_of(metadata.partition_columns.begin(), metadata.partition_columns.end(),
                     [&](const std::string& name) { return EqualsIgnoreCase(name, column.name); });
}

std::optional<std::string> FindIncompatibleChange(const Metadata& before, const Metadata& after) {
  if (PhysicalPartitionNames(before) != PhysicalPartitionNames(after)) {
    return "the partition columns changed";
  }
  return Comparison(before, after).OfFields(before.schema, after.schema, "");
}

}  // namespace weir::delta
