#include "connectors/http/json.h"

#include "base/text.h"
#include "formats/json_syntax.h"

namespace weir::http {

Json::Json(std::string_view text) {
  const formats::JsonSpec spec{.single_quotes = false, .leading_zeros = true};
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = Trim(text);
  const bool is_nested = text.starts_with('{') || text.starts_with('[');
  if (is_nested ? formats::FirstJsonValue(text, spec).size() != text.size() : text != "null")
    return;
  parser_ = std::make_unique<formats::JsonTextParser>(spec);
  root_ = parser_->Parse(text);
}

bool IsKind(const JsonNode* node, JsonNode::Kind kind) {
  return node != nullptr && node->kind == kind;
}

std::vector<const JsonNode*> Children(const JsonNode* node) {
  std::vector<const JsonNode*> children;
  if (node == nullptr) return children;
  children.reserve(node->children);
  for (const JsonNode* child = node->First(); child != node->After(); child = child->After())
    children.push_back(child);
  return children;
}

const JsonNode* Member(const JsonNode* object, std::string_view key) {
  if (!IsKind(object, JsonNode::Kind::kObject)) return nullptr;
  const JsonNode* found = nullptr;
  for (const JsonNode* child = object->First(); child != object->After(); child = child->After()) {
    if (child->key == key) found = child;
  }
  return found;
}

const JsonNode* Descend(const JsonNode* object, std::string_view path) {
  if (object == nullptr) return nullptr;
  if (const JsonNode* whole = Member(object, path)) return whole;
  for (std::size_t dot = 0; (dot = path.find('.', dot + 1)) != std::string_view::npos;) {
    if (const JsonNode* found = Descend(Member(object, path.substr(0, dot)), path.substr(dot + 1)))
      return found;
  }
  return nullptr;
}

std::string_view ScalarText(const JsonNode* node) {
  return node == nullptr || node->kind == JsonNode::Kind::kNull ? "" : node->text;
}

std::string MemberText(const JsonNode* object, std::string_view key) {
  return std::string(ScalarText(Member(object, key)));
}

std::string ToJson(const TextMap& map) {
  std::string text = "{";
  for (const auto& [key, value] : map) {
    if (value.empty()) continue;
    if (text.size() > 1) text += ',';
    AppendJsonString(text, key);
    text += ':';
    AppendJsonString(text, value);
  }
  return text + "}";
}

TextMap ParseTextMap(std::string_view text) {
  const Json json(text);
  TextMap map;
  if (!IsKind(json.root(), JsonNode::Kind::kObject)) return map;
  for (const JsonNode* field : Children(json.root())) map.emplace(field->key, ScalarText(field));
  return map;
}

}  // namespace weir::http
