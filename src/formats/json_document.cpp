#include "formats/json_document.h"

#include <simdjson.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "formats/json_syntax.h"
#include "formats/values.h"

namespace weir::formats {

namespace ondemand = simdjson::ondemand;
using Kind = JsonNode::Kind;

/// Visits every value, because simdjson's On-Demand parser does not check what it skips.
class JsonParser {
 public:
  /// With `mend_escapes`, half a surrogate pair becomes U+FFFD and is no fault.
  JsonParser(const JsonSpec& spec, int max_depth, bool mend_escapes)
      : spec_(spec), max_depth_(max_depth), mend_escapes_(mend_escapes) {}

  /// The outermost node, or null. Requires SIMDJSON_PADDING readable bytes behind `text`.
  const JsonNode* Parse(std::string_view text) {
    too_deep_ = false;
    blank_ = false;
    if (ParseStandard(text)) return nodes_.data();
    rewritten_ = ToStandardJson(text, spec_);
    blank_ = Trim(rewritten_).empty();
    rewritten_.reserve(rewritten_.size() + simdjson::SIMDJSON_PADDING);
    return rewritten_ != text && ParseStandard(rewritten_) ? nodes_.data() : nullptr;
  }

  [[nodiscard]] bool too_deep() const { return too_deep_; }
  /// Whether the text held only comments.
  [[nodiscard]] bool blank() const { return blank_; }

 private:
  static bool Ok(simdjson::error_code code) { return code == simdjson::SUCCESS; }

  bool ParseStandard(std::string_view text) {
    nodes_.clear();
    ondemand::document document;
    ondemand::value root;
    const std::size_t capacity = text.size() + simdjson::SIMDJSON_PADDING;
    return Ok(parser_.iterate(text.data(), text.size(), capacity).get(document)) &&
           Ok(document.get_value().get(root)) && Add(root, "", 1) && document.at_end();
  }

  bool Add(ondemand::value value, std::string_view key, int depth) {
    const std::size_t index = nodes_.size();
    nodes_.emplace_back().key = key;
    const std::string_view token = value.raw_json_token();
    if (token.starts_with('"')) {
      nodes_[index].kind = Kind::kString;
      return Ok(value.get_string(mend_escapes_).get(nodes_[index].text));
    }
    if (!token.starts_with('{') && !token.starts_with('[')) {
      return ReadScalar(Trim(token), nodes_[index]);
    }
    too_deep_ = depth > max_depth_;
    if (too_deep_) return false;
    const bool ok =
        token.starts_with('{') ? AddFields(value, index, depth) : AddElements(value, index, depth);
    nodes_[index].descendants = static_cast<std::uint32_t>(nodes_.size() - index - 1);
    return ok;
  }

  bool AddFields(ondemand::value value, std::size_t parent, int depth) {
    nodes_[parent].kind = Kind::kObject;
    ondemand::object object;
    if (!Ok(value.get_object().get(object))) return false;
    for (auto field : object) {
      std::string_view key;
      ondemand::value child;
      if (!Ok(field.unescaped_key(mend_escapes_).get(key)) || !Ok(field.value().get(child)) ||
          !Add(child, key, depth + 1)) {
        return false;
      }
      ++nodes_[parent].children;
    }
    return true;
  }

  bool AddElements(ondemand::value value, std::size_t parent, int depth) {
    nodes_[parent].kind = Kind::kArray;
    ondemand::array array;
    if (!Ok(value.get_array().get(array))) return false;
    for (auto element : array) {
      ondemand::value child;
      if (!Ok(element.get(child)) || !Add(child, "", depth + 1)) return false;
      ++nodes_[parent].children;
    }
    return true;
  }

  bool ReadScalar(std::string_view token, JsonNode& node) const {
    node.text = token;
    node.kind = Kind::kNumber;
    if (const auto number = ScanNumber(token)) {
      return !token.starts_with('+') && !number->whole.empty() &&
             (!number->has_point || !number->fraction.empty()) &&
             (!number->HasLeadingZero() || spec_.leading_zeros);
    }
    if (token == "null" || token == "true" || token == "false") {
      node.kind = token == "null" ? Kind::kNull : Kind::kBoolean;
      return true;
    }
    return spec_.non_numeric_numbers && token != "INF" && ParseNonFinite(token).has_value();
  }

  const JsonSpec& spec_;
  int max_depth_;
  bool mend_escapes_;
  ondemand::parser parser_;
  std::vector<JsonNode> nodes_;
  std::string rewritten_;
  bool too_deep_ = false;
  bool blank_ = false;
};

namespace {

/// Spark's limit, and one level for the array that ParseAsArray adds.
constexpr int kMaxTextNesting = 1001;

bool HoldsOnlyObjects(const JsonNode& array) {
  for (const JsonNode* child = array.First(); child != array.After(); child = child->After()) {
    if (child->kind != Kind::kObject) return false;
  }
  return true;
}

/// False for the numbers that only a lenient parser takes, such as `NaN` and `007`.
bool IsStandardNumber(std::string_view text) {
  const auto number = ScanNumber(text);
  return number && !number->HasLeadingZero();
}

}  // namespace

void AppendJson(std::string& out, const JsonNode& node) {
  if (node.kind == Kind::kArray || node.kind == Kind::kObject) {
    const bool is_object = node.kind == Kind::kObject;
    out += is_object ? '{' : '[';
    for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
      if (child != node.First()) out += ',';
      if (is_object) {
        AppendJsonString(out, child->key);
        out += ':';
      }
      AppendJson(out, *child);
    }
    out += is_object ? '}' : ']';
  } else if (node.kind == Kind::kString ||
             (node.kind == Kind::kNumber && !IsStandardNumber(node.text))) {
    AppendJsonString(out, node.text);
  } else {
    out += node.text;
  }
}

JsonTextParser::JsonTextParser(const JsonSpec& spec)
    : spec_(spec),
      parser_(std::make_unique<JsonParser>(spec_, kMaxTextNesting, /*mend_escapes=*/true)) {}
JsonTextParser::~JsonTextParser() = default;

const JsonNode* JsonTextParser::Parse(std::string_view text) {
  const JsonNode* array = ParseAsArray(text);
  blank_ = array != nullptr && array->children == 0;
  if (array == nullptr) array = ParseAsArray(FirstJsonValue(text, spec_));
  return array == nullptr || array->children == 0 ? nullptr : array->First();
}

/// The brackets let a scalar be the whole text, and the copy gives simdjson its padding.
const JsonNode* JsonTextParser::ParseAsArray(std::string_view text) {
  wrapped_.assign("[").append(text).append("\n]");
  wrapped_.reserve(wrapped_.size() + simdjson::SIMDJSON_PADDING);
  return parser_->Parse(wrapped_);
}

JsonRecords::JsonRecords(const JsonSpec& spec)
    : parser_(std::make_unique<JsonParser>(spec, kMaxNesting, /*mend_escapes=*/false)) {}
JsonRecords::~JsonRecords() = default;

void JsonRecords::Reset(Block& block) {
  block.text.reserve(block.text.size() + simdjson::SIMDJSON_PADDING);
  block_ = &block;
  position_ = 0;
  has_carriage_returns_ = block.text.find('\r') != std::string::npos;
  elements_end_ = nullptr;
}

const JsonRecord* JsonRecords::Next() {
  if (elements_end_ != nullptr) {
    record_.object = record_.object->After();
    if (record_.object != elements_end_) return &record_;
    elements_end_ = nullptr;
  }
  while (NextText()) {
    if (record_.text.empty()) continue;
    const JsonNode* root = parser_->Parse(record_.text);
    record_.object = nullptr;
    if (root == nullptr) {
      if (parser_->blank()) continue;
      static_assert(kMaxNesting == 64, "the message gives the limit");
      record_.fault = parser_->too_deep() ? "it is nested more than 64 levels deep"
                                          : "it is not a valid JSON object";
    } else if (root->kind == Kind::kObject) {
      record_.object = root;
    } else if (!HoldsOnlyObjects(*root)) {
      record_.fault = "it is an array of something other than objects";
    } else if (root->children == 0) {
      continue;
    } else {
      record_.object = root->First();
      elements_end_ = root->After();
    }
    return &record_;
  }
  return nullptr;
}

bool JsonRecords::NextText() {
  if (block_ == nullptr) return false;
  const std::string_view text = block_->text;
  if (position_ >= (block_->records ? block_->records->size() : text.size())) {
    block_ = nullptr;
    return false;
  }
  if (block_->records) {
    const Block::Span span = (*block_->records)[position_++];
    record_.text = text.substr(span.start, span.end - span.start);
    return true;
  }
  const std::size_t end =
      has_carriage_returns_ ? std::ranges::find_if(text.substr(position_),
                                                   [](char c) { return c == '\n' || c == '\r'; }) -
                                  text.begin()
                            : std::min(text.find('\n', position_), text.size());
  record_.text = Trim(text.substr(position_, end - position_));
  if (record_.text.ends_with("},")) record_.text.remove_suffix(1);
  position_ = end + 1;
  return true;
}

bool IsValidUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace weir::formats
