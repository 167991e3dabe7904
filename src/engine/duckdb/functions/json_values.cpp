// JSON text to typed values and back: from_json and to_json.

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/date_pattern.h"
#include "base/text.h"
#include "base/variant.h"
#include "engine/duckdb/functions/json.h"
#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/functions/text_options.h"
#include "formats/json_variant.h"
#include "plan/functions/json.h"

namespace weir::engine::duck::functions {
namespace {

using formats::JsonNode;
using Kind = JsonNode::Kind;
using plan::functions::JsonOptions;
using MaybeValue = std::optional<Value>;

JsonOptions OptionsOf(const Rendering& call) {
  return plan::functions::ReadJsonOptions(TextOptionsOf(call));
}

template <class T>
MaybeValue ToValue(std::optional<T> result) {
  return result ? MaybeValue(Value{*std::move(result)}) : std::nullopt;
}

template <class Narrow>
MaybeValue ReadInteger(std::optional<std::int64_t> number) {
  return number && std::in_range<Narrow>(*number) ? ToValue(number) : std::nullopt;
}

MaybeValue ReadIntegral(const JsonNode& node, TypeKind kind) {
  std::optional<std::int64_t> number = IsJsonInteger(node) ? ParseInteger(node.text) : std::nullopt;
  // Spark's parser takes 128 to 255 for unsigned bytes.
  if (kind == kByte && number && std::in_range<std::uint8_t>(*number)) {
    return Value{std::int64_t{static_cast<std::int8_t>(*number)}};
  }
  if (kind == kByte) return ReadInteger<std::int8_t>(number);
  if (kind == kShort) return ReadInteger<std::int16_t>(number);
  return kind == kInt ? ReadInteger<std::int32_t>(number) : ToValue(number);
}

/// Padding is required, and spaces may stand only between groups of four.
MaybeValue ReadBase64(std::string_view text) {
  std::vector<unsigned char> digits;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) > ' ' || digits.size() % 4 != 0) digits.push_back(c);
  }
  std::vector<unsigned char> bytes(digits.size() + 1);
  const int size = EVP_DecodeBlock(bytes.data(), digits.data(), static_cast<int>(digits.size()));
  const auto padding = digits.end() - std::find(digits.begin(), digits.end(), '=');
  if (size < 0 || digits.size() % 4 != 0 || padding > 2) return std::nullopt;
  return Value{std::string(bytes.begin(), bytes.begin() + (size - padding))};
}

/// from_json. As in Spark, a value that does not fit makes the nearest struct field around it NULL.
class JsonReader {
 public:
  JsonReader(DataType type, JsonOptions options)
      : type_(std::move(type)),
        options_(std::move(options)),
        formats_(options_.text, DatePattern::Use::kParse),
        parser_(options_.syntax) {}

  Value operator()(std::string_view json) {
    const JsonNode* root = parser_.Parse(json);
    if (parser_.blank()) return {};
    misfit_ = nullptr;
    MaybeValue value = root == nullptr ? std::nullopt : ReadRoot(*root);
    const bool is_malformed = !value || misfit_ != nullptr;
    if (is_malformed && options_.text.fail_fast) throw Malformed(json, root != nullptr);
    if (!type_.Is(kStruct)) return std::move(value).value_or(Value{});

    if (!value) value = Value{Row(type_.fields().size())};
    formats::SetCorruptRecord(std::get<Row>(value->data), type_, options_.text,
                              is_malformed ? Value{std::string(json)} : Value{});
    return *std::move(value);
  }

 private:
  [[nodiscard]] Error Malformed(std::string_view json, bool is_json) const {
    std::string fault = "is not valid JSON";
    if (is_json) fault = "does not fit the schema";
    if (misfit_ != nullptr) fault += fmt::format(" at '{}'", Printable(misfit_->key));
    return {codes::kInvalidValue,
            {fmt::format("from_json: '{}' {}", Printable(json), fault),
             "correct the text or the schema, or use the mode PERMISSIVE to get NULLs"}};
  }

  MaybeValue ReadRoot(const JsonNode& root) {
    if (root.kind == Kind::kNull && !type_.Is(kVariant)) return std::nullopt;
    if (root.kind == Kind::kObject && type_.Is(kArray) && type_.element().Is(kStruct)) {
      return Value{Row(1, ReadStruct(root, type_.element().fields()))};
    }
    return Read(root, type_);
  }

  /// Nothing if the value does not fit.
  MaybeValue Read(const JsonNode& node, const DataType& type) {
    if (type.Is(kVariant)) return ReadVariant(node);
    if (node.kind == Kind::kNull) return Value{};
    if (!type.IsNested()) return ReadScalar(node, type);
    if (node.kind != (type.Is(kArray) ? Kind::kArray : Kind::kObject)) return std::nullopt;
    return type.Is(kStruct) ? ReadStruct(node, type.fields()) : ReadItems(node, type);
  }

  Value ReadStruct(const JsonNode& object, const Schema& fields) {
    Row values(fields.size());
    for (const JsonNode* child = object.First(); child != object.After(); child = child->After()) {
      const auto field = std::find_if(fields.begin(), fields.end(), [child](const Field& each) {
        return each.name == child->key;
      });
      if (field == fields.end()) continue;
      if (MaybeValue value = Read(*child, field->type)) {
        values[field - fields.begin()] = *std::move(value);
      } else if (misfit_ == nullptr) {
        misfit_ = child;
      }
    }
    return {std::move(values)};
  }

  /// An array or a map. Of a repeated key, lookups in Spark find the first.
  MaybeValue ReadItems(const JsonNode& node, const DataType& type) {
    Row items;
    std::unordered_set<std::string_view> keys;
    for (const JsonNode* child = node.First(); child != node.After(); child = child->After()) {
      MaybeValue value = Read(*child, type.fields().back().type);
      if (!value) return std::nullopt;
      if (type.Is(kArray)) {
        items.push_back(*std::move(value));
      } else if (keys.insert(child->key).second) {
        items.push_back({Row{{std::string(child->key)}, *std::move(value)}});
      }
    }
    return Value{std::move(items)};
  }

  [[nodiscard]] MaybeValue ReadScalar(const JsonNode& node, const DataType& type) const {
    if (type.Is(kString)) return Value{SparkJsonText(node)};
    if (type.IsIntegral()) return ReadIntegral(node, type.kind());
    if (type.IsFloating()) return ReadFloating(node, type);
    if (type.Is(kDecimal) && node.kind == Kind::kNumber) {
      return formats::ReadTextValue(node.text, type, formats_);
    }
    if (type.Is(kBoolean) && node.kind == Kind::kBoolean) return Value{node.text == "true"};
    if (type.Is(kTimestamp) && IsJsonInteger(node)) return ReadSeconds(node.text);
    if (node.kind != Kind::kString || type.Is(kBoolean)) return std::nullopt;
    if (type.Is(kBinary)) return ReadBase64(node.text);
    return type.Is(kDate) ? ReadDate(node.text) : formats::ReadTextValue(node.text, type, formats_);
  }

  static MaybeValue ReadVariant(const JsonNode& node) try {
    return Value{formats::JsonToVariant(node)};
  } catch (const Error&) {
    return std::nullopt;
  }

  [[nodiscard]] MaybeValue ReadFloating(const JsonNode& node, const DataType& type) const {
    const auto is_special = [&node] {
      constexpr std::array kWords = {"NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"};
      return std::find(kWords.begin(), kWords.end(), node.text) != kWords.end();
    };
    const bool has_digits = node.text.find_first_of("0123456789") != std::string_view::npos;
    const bool fits = has_digits ? node.kind == Kind::kNumber
                                 : options_.syntax.non_numeric_numbers && is_special();
    return fits ? MaybeValue(Value{JsonNumberValue(node, type.Is(kFloat))}) : std::nullopt;
  }

  static MaybeValue ReadSeconds(std::string_view text) {
    const std::optional<std::int64_t> seconds = ParseInteger(text);
    Micros time = 0;
    if (!seconds || __builtin_mul_overflow(*seconds, kMicrosPerSecond, &time)) return std::nullopt;
    return Value{time};
  }

  /// Text that is no date may still be a number of days, which old versions of Spark wrote.
  [[nodiscard]] MaybeValue ReadDate(std::string_view text) const {
    const std::optional<std::int64_t> days = formats_.Read(text, kDate);
    return ReadInteger<std::int32_t>(
        days || !options_.text.date_format.empty() ? days : ParseInteger(text));
  }

  DataType type_;
  JsonOptions options_;
  formats::TimeFormats formats_;
  formats::JsonTextParser parser_;
  const JsonNode* misfit_ = nullptr;  // The first field of this text that was made NULL.
};

/// to_json.
class JsonWriter {
 public:
  JsonWriter(DataType type, const JsonOptions& options)
      : type_(std::move(type)),
        formats_(options.text, DatePattern::Use::kFormat),
        zone_(options.text.zone),
        ignore_null_fields_(options.ignore_null_fields) {}

  /// Valid until the next call.
  std::string_view operator()(const Value& value) {
    text_.clear();
    Append(text_, value, type_);
    return text_;
  }

 private:
  void Append(std::string& out, const Value& value, const DataType& type) const {
    if (value.IsNull()) {
      out += "null";
    } else if (type.IsNested()) {
      out += type.Is(kArray) ? '[' : '{';
      AppendItems(out, value.AsList(), type);
      out += type.Is(kArray) ? ']' : '}';
    } else if (type.IsTimestamp() || type.Is(kDate)) {
      AppendJsonString(out, formats_.Write(value.AsInt(), type.kind()));
    } else if (type.Is(kDecimal)) {
      out += formats::WriteTextValue(value, type, formats_);
    } else if (type.Is(kVariant)) {
      AppendVariantJson(out, Variant(value.AsString()), zone_);
    } else {
      out += FormatJson(value, type);
    }
  }

  void AppendItems(std::string& out, const std::vector<Value>& items, const DataType& type) const {
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (type.Is(kStruct) && ignore_null_fields_ && items[i].IsNull()) continue;
      if (out.size() > start) out += ',';
      if (type.Is(kArray)) {
        Append(out, items[i], type.element());
      } else if (type.Is(kStruct)) {
        AppendMember(out, type.fields()[i].name, items[i], type.fields()[i].type);
      } else {
        const Row& pair = items[i].AsList();
        AppendMember(out, FormatKey(pair[0], type.key()), pair[1], type.value());
      }
    }
  }

  void AppendMember(std::string& out, std::string_view name, const Value& value,
                    const DataType& type) const {
    AppendJsonString(out, name);
    out += ':';
    Append(out, value, type);
  }

  /// Spark writes a key in its inner form: a date, a timestamp or an interval as a number.
  static std::string FormatKey(const Value& key, const DataType& type) {
    if (!key.IsNull() && (type.Is(kStruct) || type.Is(kArray))) {
      std::vector<std::string> parts;
      for (const Value& part : key.AsList())
        parts.push_back(FormatKey(part, type.fields()[type.Is(kArray) ? 0 : parts.size()].type));
      return fmt::format("[{}]", Join(parts, ","));
    }
    return FormatValue(key, std::holds_alternative<std::int64_t>(key.data) ? kLong : type);
  }

  DataType type_;
  formats::TimeFormats formats_;
  TimeZone zone_;
  bool ignore_null_fields_;
  std::string text_;
};

std::string RenderFromJson(Rendering& call) {
  const JsonOptions options = OptionsOf(call);
  const Kernel kernel = RowWise(JsonReader(call.type(), options));
  return call.Native(options.text.fail_fast ? kernel : NeverFails(kernel), {call.arg(0)},
                     call.type());
}

std::string RenderToJson(Rendering& call) {
  return call.Native(NeverFails(RowWise(JsonWriter(call.arg(0).type, OptionsOf(call)))),
                     {call.arg(0)}, kString);
}

}  // namespace

std::vector<Function> JsonValueFunctions() {
  return {{"from_json", RenderFromJson}, {"to_json", RenderToJson}};
}

}  // namespace weir::engine::duck::functions
