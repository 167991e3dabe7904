#include "delta/json.h"

#include <simdjson.h>

#include <utility>

#include "base/text.h"

namespace weir::delta {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr int kMaxDepth = 900;

/// A parser and its padded input, kept so that a log's many small lines cost no allocation.
class Reader {
 public:
  static Reader& OfThisThread() {
    thread_local Reader reader;
    return reader;
  }

  /// Reads `text` as the element of an array, since simdjson treats a lone scalar differently.
  ondemand::document Enclose(std::string_view text) {
    buffer_.assign("[").append(text).append("]");
    const std::size_t size = buffer_.size();
    buffer_.append(simdjson::SIMDJSON_PADDING, ' ');
    return parser_.iterate(buffer_.data(), size, buffer_.size());
  }

 private:
  ondemand::parser parser_;
  std::string buffer_;
};

Json Build(ondemand::value value, int depth) {
  if (depth > kMaxDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  switch (value.type().value()) {
    case ondemand::json_type::object: {
      Json object = Json::Object();
      for (ondemand::field member : value.get_object()) {
        const std::string_view key = member.unescaped_key(/*allow_replacement=*/true);
        object.Add(key, Build(member.value(), depth + 1));
      }
      return object;
    }
    case ondemand::json_type::array: {
      Json array = Json::Array();
      for (auto element : value.get_array()) array.Push(Build(element.value(), depth + 1));
      return array;
    }
    case ondemand::json_type::string:
      return Json::String(std::string(value.get_string(/*allow_replacement=*/true).value()));
    case ondemand::json_type::number: {
      std::string digits(Trim(value.raw_json_token()));
      static_cast<void>(value.get_double().value());  // Throws unless it is well-formed.
      return Json::Verbatim(std::move(digits));
    }
    case ondemand::json_type::boolean:
      return Json::Boolean(value.get_bool());
    default:
      if (!value.is_null().value()) throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
      return {};
  }
}

}  // namespace

Json Json::Make(Kind kind, std::string text) {
  Json json;
  json.kind_ = kind;
  json.text_ = std::move(text);
  return json;
}

Json Json::String(std::string text) { return Make(Kind::kString, std::move(text)); }
Json Json::Integer(std::int64_t number) { return Verbatim(std::to_string(number)); }
Json Json::Boolean(bool value) { return Verbatim(value ? "true" : "false"); }
Json Json::Verbatim(std::string json) { return Make(Kind::kVerbatim, std::move(json)); }
Json Json::Array() { return Make(Kind::kArray, ""); }
Json Json::Object() { return Make(Kind::kObject, ""); }

Json Json::Strings(const std::vector<std::string>& texts) {
  Json array = Array();
  for (const std::string& text : texts) array.Push(String(text));
  return array;
}

std::optional<Json> Json::Parse(std::string_view text) {
  try {
    ondemand::document document = Reader::OfThisThread().Enclose(text);
    Json enclosing = Build(document.get_value(), 0);
    if (enclosing.items_.size() != 1 || !document.at_end()) return std::nullopt;
    return std::move(enclosing.items_.front());
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> Json::PeekInteger(std::string_view text, std::string_view key) {
  try {
    ondemand::document document = Reader::OfThisThread().Enclose(text);
    std::int64_t number = 0;
    if (document.at(0)[key].get(number) != simdjson::SUCCESS) return std::nullopt;
    return number;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> Json::AsInteger() const { return ParseInteger(text_); }
std::optional<bool> Json::AsBoolean() const { return ParseBoolean(text_); }

std::vector<std::string> Json::AsStrings() const {
  std::vector<std::string> texts;
  texts.reserve(items_.size());
  for (const Json& item : items_) texts.push_back(item.text_);
  return texts;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json absent;
  for (const Json& member : items_) {
    if (member.key_ == key) return member;
  }
  return absent;
}

void Json::Push(Json element) { items_.push_back(std::move(element)); }

void Json::Set(std::string_view key, Json value) {
  std::erase_if(items_, [&](const Json& member) { return member.key_ == key; });
  Add(key, std::move(value));
}

void Json::Add(std::string_view key, Json value) {
  value.key_ = key;
  items_.push_back(std::move(value));
}

std::string Json::ToString() const {
  std::string out;
  AppendTo(out);
  return out;
}

void Json::AppendTo(std::string& out) const {
  switch (kind_) {
    case Kind::kNull:
      out += "null";
      return;
    case Kind::kVerbatim:
      out += text_;
      return;
    case Kind::kString:
      AppendJsonString(out, text_);
      return;
    case Kind::kArray:
    case Kind::kObject:
      break;
  }
  out += IsObject() ? '{' : '[';
  for (const Json& item : items_) {
    if (&item != items_.data()) out += ',';
    if (IsObject()) {
      AppendJsonString(out, item.key_);
      out += ':';
    }
    item.AppendTo(out);
  }
  out += IsObject() ? '}' : ']';
}

}  // namespace weir::delta
