// Functions on JSON text.

#include "plan/functions/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/decimal.h"
#include "base/text.h"
#include "formats/json_document.h"
#include "formats/options.h"
#include "plan/coercion.h"
#include "plan/functions/table.h"
#include "plan/functions/text_arguments.h"

namespace weir::plan::functions {
namespace {

using formats::JsonNode;

ExprPtr ResolveFromJson(Binding& call) {
  call.Expect({Exactly(kString), Exactly(kString), Optional(Any())});
  const JsonOptions options = ReadJsonOptions(ResolveOptions(call, 2));
  const DataType type = ResolveSchema(call, 1);
  if ((!type.IsNested() && !type.Is(kVariant)) || !HasOnlyStringKeys(type)) {
    call.Fail(codes::kTypeMismatch, fmt::format("from_json cannot give {}", TypeName(type)),
              "name a struct, an array, a map or VARIANT; the keys of maps must be strings");
  }
  if (type.Contains(kCalendarInterval)) {
    call.Fail(codes::kUnsupported, "from_json cannot read an INTERVAL without units",
              "read the field as a STRING, and cast it");
  }
  CheckCorruptRecordField(call, type, options.text);
  return call.Result(type);
}

ExprPtr ResolveToJson(Binding& call) {
  call.Expect({Any(), Optional(Any())});
  if (!call.type(0).IsNested() && !call.type(0).Is(kVariant)) {
    call.Mismatch(0, "a struct, an array, a map or a VARIANT");
  }
  ReadJsonOptions(ResolveOptions(call, 1));
  return call.Result(kString);
}

ExprPtr ResolvePathOperator(Binding& call) {
  call.Expect({Exactly(OneOf({kString, kVariant})), Exactly(kString)});
  if (call.type(0).Is(kString)) return call.Result(kString);
  std::string path = call.RequiredConstant(1).AsString();
  // The parser writes a name in backticks as `.['name']`.
  for (std::size_t at = path.find(".['"); at != std::string::npos; at = path.find(".['", at + 1)) {
    const bool is_in_key = std::count(path.data(), path.data() + at, '\'') % 2 == 1;
    if (!is_in_key) path.erase(at, 1);
  }
  return call.Rewrite("variant_get", {call.arg(0), StringLiteral(std::move(path))});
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
                   [](const Field& a, const Field& b) { return JavaLess(a.name, b.name); });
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

std::optional<DataType> InferDecimal(std::string_view text) {
  const std::optional<Variant::Scalar> exact = formats::ReadExactDecimal(text);
  if (!exact) return std::nullopt;
  const Int128 unscaled = exact->value.AsDecimal();
  const auto digits = std::ssize(FormatDecimal(unscaled < 0 ? -unscaled : unscaled, 0));
  const int scale = exact->type.scale();
  return DataType::Decimal(std::max(static_cast<int>(digits), scale), scale);
}

DataType InferString(std::string_view text, const JsonOptions& options) {
  if (const auto decimal = options.prefers_decimal ? InferDecimal(text) : std::nullopt) {
    return *decimal;
  }
  if (!options.infer_timestamp) return kString;
  const formats::TimeFormats times(options.text, DatePattern::Use::kParse);
  return times.Read(text, kTimestamp) ? kTimestamp : kString;
}

DataType InferScalar(const JsonNode& node, const JsonOptions& options) {
  if (node.kind == JsonNode::Kind::kNull || node.text.empty()) return kNull;
  if (node.kind == JsonNode::Kind::kString) return InferString(node.text, options);
  if (options.primitives_as_string) return kString;
  if (node.kind == JsonNode::Kind::kBoolean) return kBoolean;
  if (ParseInteger(node.text)) return kLong;
  if (const auto parsed = ParseDecimalDigits(node.text);
      options.prefers_decimal && parsed && parsed->value.scale < 0 &&
      node.text.find_first_of("eE") != std::string_view::npos) {
    throw Error(codes::kInvalidValue,
                {fmt::format("no DECIMAL has the scale of {}", node.text),
                 "write it without an exponent, or leave out `prefersDecimal`"});
  }
  const bool is_whole = node.text.find_first_not_of("-0123456789") == std::string_view::npos;
  return is_whole || options.prefers_decimal ? InferDecimal(node.text).value_or(kDouble) : kDouble;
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

/// Without the fields of which nothing is known.
DataType WithoutUnknown(const DataType& type) {
  Schema fields;
  for (const Field& field : type.fields()) {
    const DataType known = WithoutUnknown(field.type);
    if (!known.Is(kNull)) fields.push_back({field.name, known});
  }
  if (!type.IsNested()) return type;
  return fields.empty() ? kNull : type.WithFields(std::move(fields));
}

/// Gives a literal, so that it can be the schema of from_json.
ExprPtr ResolveSchemaOfJson(Binding& call) {
  call.Expect({Exactly(kString), Optional(Any())});
  const JsonOptions options = ReadJsonOptions(ResolveOptions(call, 1));
  formats::JsonTextParser parser(options.syntax);
  const JsonNode* root = parser.Parse(call.RequiredConstant(0).AsString());
  if (root == nullptr && !parser.blank()) {
    call.Fail(codes::kInvalidValue, "the example given to schema_of_json is not valid JSON",
              "look for a missing quote, comma or bracket");
  }
  const DataType type = root == nullptr ? kNull : Infer(*root, options);
  const DataType kept = options.drop_all_null ? WithoutUnknown(type) : type;
  const std::optional<DataType> settled = formats::SettleInferred(kept);
  if (settled && !(kept.Is(kNull) && type.IsNested())) {
    return StringLiteral(formats::SchemaText(*settled));
  }
  if (type.Is(kStruct)) return StringLiteral("STRUCT<>");
  return StringLiteral(type.element().Is(kStruct) ? "ARRAY<STRUCT<>>" : "STRING");
}

}  // namespace

JsonOptions ReadJsonOptions(Options given) {
  formats::OptionReader reader(std::move(given));
  JsonOptions options = {.text = formats::TakeTextOptions(reader)};
  formats::TakeJsonOptions(reader, options.syntax);
  options.ignore_null_fields = reader.Flag("ignoreNullFields").value_or(true);
  options.primitives_as_string = reader.Flag("primitivesAsString").value_or(false);
  options.prefers_decimal = reader.Flag("prefersDecimal").value_or(false);
  options.infer_timestamp = reader.Flag("inferTimestamp").value_or(false);
  options.drop_all_null = reader.Flag("dropFieldIfAllNull").value_or(false);
  reader.RefuseUnknown();
  return options;
}

std::vector<Function> JsonFunctions() {
  const Parameter text = Exactly(kString);
  return {
      {":", ResolvePathOperator},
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
