#include "formats/json_variant.h"

#include <limits>

#include "base/number_parse.h"
#include "base/text.h"
#include "base/variant.h"
#include "formats/text_values.h"

namespace weir::formats {
namespace {

void AddJsonNumber(VariantBuilder& builder, std::string_view text) {
  if (const auto integer = ParseInteger(text)) return builder.Add({*integer}, TypeKind::kLong);
  if (text.find_first_of("eE") == std::string_view::npos) {
    if (const auto exact = ReadExactDecimal(text)) return builder.Add(exact->value, exact->type);
  }
  builder.Add({ParseSparkDouble(text).value_or(std::numeric_limits<double>::quiet_NaN())},
              TypeKind::kDouble);
}

void AddJson(VariantBuilder& builder, const JsonNode& node) {
  switch (node.kind) {
    case JsonNode::Kind::kNull:
      return builder.AddNull();
    case JsonNode::Kind::kBoolean:
      return builder.Add({node.text == "true"}, TypeKind::kBoolean);
    case JsonNode::Kind::kNumber:
      return AddJsonNumber(builder, node.text);
    case JsonNode::Kind::kString:
      return builder.AddString(node.text);
    default:
      break;
  }
  const bool is_object = node.kind == JsonNode::Kind::kObject;
  VariantBuilder::Open open = builder.Begin();
  for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
    is_object ? builder.NextField(open, child->key) : builder.NextElement(open);
    AddJson(builder, *child);
  }
  is_object ? builder.EndObject(open) : builder.EndArray(open);
}

}  // namespace

std::string JsonToVariant(const JsonNode& node) {
  VariantBuilder builder;
  AddJson(builder, node);
  return builder.Finish();
}

}  // namespace weir::formats
