#pragma once

// Replies in JSON, with their numbers as they were written.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json_document.h"

namespace weir::http {

using formats::JsonNode;

/// Owns its nodes and their text, which stay in place when it is moved.
class Json {
 public:
  Json() = default;
  explicit Json(std::string_view text);

  /// Null unless the text was one object, array or `null`, and no more.
  [[nodiscard]] const JsonNode* root() const { return root_; }

 private:
  std::unique_ptr<formats::JsonTextParser> parser_;
  const JsonNode* root_ = nullptr;
};

// Each of these takes a null node as one that is absent.

bool IsKind(const JsonNode* node, JsonNode::Kind kind);
std::vector<const JsonNode*> Children(const JsonNode* node);
/// The last field called `key`. Null if there is none.
const JsonNode* Member(const JsonNode* object, std::string_view key);
/// Follows names with dots between them. A name may hold dots itself, as `@odata.nextLink` does.
const JsonNode* Descend(const JsonNode* object, std::string_view path);
/// A string's value, or a number or a Boolean as written. Empty for all else.
std::string_view ScalarText(const JsonNode* node);
std::string MemberText(const JsonNode* object, std::string_view key);

/// A JSON object of strings.
using TextMap = std::map<std::string, std::string>;
/// Leaves out what is empty.
std::string ToJson(const TextMap& map);
/// Empty for text that is no object.
TextMap ParseTextMap(std::string_view text);

}  // namespace weir::http
