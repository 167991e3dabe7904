// Functions on JSON text.

#include "plan/functions/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "base/time_zone.h"
#include "formats/json_document.h"
#include "formats/options.h"
#include "plan/coercion.h"
#include "plan/functions/table.h"
#include "sql/parser.h"

namespace weir::plan::functions {
namespace {

using formats::JsonNode;

/// Makes the options at `index`, given or not, a literal, and checks them.
JsonOptions ResolveOptions(Binding& call, std::size_t index) {
  std::vector<Value> pairs;
  if (index < call.size()) {
    const Call* map = call.arg(index)->As<Call>();
    if (map == nullptr || map->name != "map")
      call.Mismatch(index, "options, as map('name', 'value')");
    const auto text_at = [&](std::size_t position) {
      const ExprPtr& arg = map->args.at(position);
      const Value text = ConstantValue(*arg).value_or(Value{});
      if (text.IsNull() || !arg->type.Is(kString))
        call.Mismatch(index, "a map of constant strings");
      return text;
    };
    for (std::size_t i = 0; i < map->args.size(); i += 2) {
      pairs.push_back({Row{text_at(i), text_at(i + 1)}});
    }
  }
  const Value options{std::move(pairs)};
  call.args().resize(index);
  call.args().push_back(MakeLiteral(options, DataType::Map(kString, kString)));
  return ReadJsonOptions(options, call.location());
}

bool HasOnlyStringKeys(const DataType& type) {
  if (type.Is(kMap) && !type.key().Is(kString)) return false;
  return std::all_of(type.fields().begin(), type.fields().end(),
                     [](const Field& field) { return HasOnlyStringKeys(field.type); });
}

/// Any field may be missing from the text, whatever the schema says.
DataType AllNullable(const DataType& type) {
  if (!type.IsNested()) return type;
  Schema fields = type.fields();
  for (Field& field : fields) {
    field.type = AllNullable(field.type);
    field.nullable = field.nullable || type.Is(kStruct);
  }
  return type.WithFields(std::move(fields));
}

DataType ParseSchema(const Binding& call) {
  const std::string text = call.RequiredConstant(1).AsString();
  if (Trim(text).starts_with('{')) {
    call.Fail(codes::kUnsupported, "from_json does not take a schema that is written as JSON",
              "write it as DDL, such as 'id INT, tags ARRAY<STRING>'");
  }
  const DataType type = sql::ParseDataType(text, call.arg(1)->location);
  if (!type.IsNested() || !HasOnlyStringKeys(type)) {
    call.Fail(codes::kTypeMismatch, fmt::format("from_json cannot give {}", TypeName(type)),
              "name a struct, an array or a map; the keys of maps must be strings");
  }
  if (type.Contains(kYearMonthInterval) || type.Contains(kDayTimeInterval)) {
    call.Fail(codes::kUnsupported, "from_json cannot read intervals",
              "read the field as a STRING, and cast it");
  }
  return AllNullable(type);
}

ExprPtr ResolveFromJson(Binding& call) {
  call.Expect({Exactly(kString), Exactly(kString), Optional(Any())});
  const JsonOptions options = ResolveOptions(call, 2);
  const DataType type = ParseSchema(call);
  for (const Field& field : type.fields()) {
    if (type.Is(kStruct) && field.name == options.corrupt_record_field && !field.type.Is(kString)) {
      call.Fail(codes::kTypeMismatch,
                fmt::format("'{}' is for the text of a malformed record", field.name),
                "make it a STRING");
    }
  }
  return call.Result(type);
}

ExprPtr ResolveToJson(Binding& call) {
  call.Expect({Any(), Optional(Any())});
  if (!call.type(0).IsNested()) call.Mismatch(0, "a struct, an array or a map");
  ResolveOptions(call, 1);
  return call.Result(kString);
}

ExprPtr ResolveJsonTuple(Binding& call) {
  call.Expect({Exactly(kString), Exactly(kString), Repeated(Exactly(kString))});
  Schema fields;
  for (std::size_t i = 1; i < call.size(); ++i)
    fields.push_back({fmt::format("c{}", i - 1), kString});
  return call.Result(DataType::Array(DataType::Struct(std::move(fields))));
}

DataType MergeTypes(const DataType& a, const DataType& b);

DataType SortedStruct(Schema fields) {
  std::stable_sort(fields.begin(), fields.end(),
                   [](const Field& a, const Field& b) { return a.name < b.name; });
  return DataType::Struct(std::move(fields));
}

DataType MergeStructs(Schema merged, const Schema& others) {
  for (const Field& other : others) {
    const auto same = std::find_if(merged.begin(), merged.end(), [&other](const Field& field) {
      return field.name == other.name;
    });
    if (same == merged.end()) {
      merged.push_back(other);
    } else {
      same->type = MergeTypes(same->type, other.type);
    }
  }
  return SortedStruct(std::move(merged));
}

DataType MergeTypes(const DataType& a, const DataType& b) {
  if (a == b || b.Is(kNull)) return a;
  if (a.Is(kNull)) return b;
  if (a.IsNumeric() && b.IsNumeric()) return CommonType(a, b).value_or(kDouble);
  if (a.Is(kArray) && b.Is(kArray)) return DataType::Array(MergeTypes(a.element(), b.element()));
  if (a.Is(kStruct) && b.Is(kStruct)) return MergeStructs(a.fields(), b.fields());
  return kString;
}

DataType InferScalar(const JsonNode& node, const JsonOptions& options) {
  if (node.kind == JsonNode::Kind::kNull || node.text.empty()) return kNull;
  if (node.kind == JsonNode::Kind::kString || options.primitives_as_string) return kString;
  if (node.kind == JsonNode::Kind::kBoolean) return kBoolean;
  if (ParseInteger(node.text)) return kLong;
  const std::string_view digits = node.text.substr(node.text.starts_with('-') ? 1 : 0);
  const bool fits_decimal = digits.size() <= kMaxDecimalPrecision &&
                            std::all_of(digits.begin(), digits.end(), IsAsciiDigit);
  return fits_decimal ? DataType::Decimal(static_cast<int>(digits.size()), 0) : kDouble;
}

/// The type of NULL stands for "nothing is known yet".
DataType Infer(const JsonNode& node, const JsonOptions& options) {
  Schema fields;
  for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
    fields.push_back({std::string(child->key), Infer(*child, options)});
  }
  if (node.kind == JsonNode::Kind::kObject) return SortedStruct(std::move(fields));
  if (node.kind != JsonNode::Kind::kArray) return InferScalar(node, options);
  DataType element;
  for (const Field& field : fields) element = MergeTypes(element, field.type);
  return DataType::Array(element);
}

std::string QuoteIfNeeded(const std::string& name) {
  const auto is_plain = [](char c) { return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_'; };
  if (!name.empty() && !IsAsciiDigit(name[0]) && std::all_of(name.begin(), name.end(), is_plain)) {
    return name;
  }
  return fmt::format("`{}`", weir::Join(Split(name, '`'), "``"));
}

/// An inferred type as DDL. Spark leaves out structs that have no fields, which gives nothing.
std::optional<std::string> InferredDdl(const DataType& type) {
  if (!type.IsNested()) return type.Is(kNull) ? "STRING" : ToUpper(type.ToString());
  std::vector<std::string> parts;
  for (const Field& field : type.fields()) {
    const std::optional<std::string> ddl = InferredDdl(field.type);
    if (ddl) parts.push_back(type.Is(kArray) ? *ddl : QuoteIfNeeded(field.name) + ": " + *ddl);
  }
  if (parts.empty()) return std::nullopt;
  return fmt::format("{}<{}>", type.Is(kArray) ? "ARRAY" : "STRUCT", weir::Join(parts, ", "));
}

/// Gives a literal, so that it can be the schema of from_json.
ExprPtr ResolveSchemaOfJson(Binding& call) {
  call.Expect({Exactly(kString), Optional(Any())});
  const JsonOptions options = ResolveOptions(call, 1);
  formats::JsonTextParser parser(options.syntax);
  const JsonNode* root = parser.Parse(call.RequiredConstant(0).AsString());
  if (root == nullptr && !parser.blank()) {
    call.Fail(codes::kInvalidValue, "the example given to schema_of_json is not valid JSON",
              "look for a missing quote, comma or bracket");
  }
  const DataType type = root == nullptr ? kNull : Infer(*root, options);
  if (std::optional<std::string> ddl = InferredDdl(type)) return StringLiteral(*std::move(ddl));
  if (type.Is(kStruct)) return StringLiteral("STRUCT<>");
  return StringLiteral(type.element().Is(kStruct) ? "ARRAY<STRUCT<>>" : "STRING");
}

}  // namespace

JsonOptions ReadJsonOptions(const Value& map, const Location& location) {
  Options given;
  for (const Value& pair : map.AsList()) {
    given.push_back({pair.AsList()[0].AsString(), pair.AsList()[1].AsString(), location});
  }
  formats::OptionReader reader(std::move(given));
  JsonOptions options;
  formats::TakeJsonOptions(reader, options.syntax);
  for (const auto& [name, text] : {std::pair{"dateFormat", &options.date_format},
                                   {"timestampFormat", &options.timestamp_format},
                                   {"timestampNTZFormat", &options.timestamp_ntz_format},
                                   {"timeZone", &options.time_zone},
                                   {"columnNameOfCorruptRecord", &options.corrupt_record_field}}) {
    *text = reader.Text(name).value_or(*text);
  }
  if (!TimeZone::Find(options.time_zone)) {
    formats::OptionReader::Fail(*reader.Find("timeZone"), "is not a time zone",
                                "give a region or an offset, such as 'Europe/Paris' or '+01:00'");
  }
  options.fail_fast = reader.Choice("mode", {"PERMISSIVE", "FAILFAST"}) == 1;
  options.ignore_null_fields = reader.Flag("ignoreNullFields").value_or(true);
  options.primitives_as_string = reader.Flag("primitivesAsString").value_or(false);
  reader.Ignore({"multiLine"});  // One value is one record, on however many lines.
  reader.RefuseUnknown();
  return options;
}

std::vector<Function> JsonFunctions() {
  const Parameter text = Exactly(kString);
  return {
      {":", Signature({text, text}, kString)},
      {"from_json", ResolveFromJson},
      {"get_json_object", Signature({text, text}, kString)},
      {"json_array_length", Signature({text}, kInt)},
      {"json_object_keys", Signature({text}, DataType::Array(kString))},
      {"json_tuple", ResolveJsonTuple, FunctionKind::kGenerator},
      {"schema_of_json", ResolveSchemaOfJson},
      {"to_json", ResolveToJson},
  };
}

}  // namespace weir::plan::functions
