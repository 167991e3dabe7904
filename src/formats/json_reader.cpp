#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/json_document.h"
#include "formats/json_syntax.h"
#include "formats/json_variant.h"
#include "formats/names.h"
#include "formats/row_reader.h"
#include "formats/values.h"

namespace weir::formats {
namespace {

using Kind = JsonNode::Kind;

/// A type, with what it takes to bind values to it quickly.
struct Target {
  Target(DataType of, bool case_sensitive)
      : type(std::move(of)), names(type.fields(), case_sensitive) {
    for (const Field& field : type.fields()) {
      children.emplace_back(field.type, case_sensitive);
    }
  }

  void SetInferred() {
    inferred = true;
    for (Target& child : children) child.SetInferred();
  }

  DataType type;
  bool inferred = false;
  NameIndex names;
  std::vector<Target> children;
  /// The key and the field found at each position of the last object; most objects repeat them.
  std::vector<std::pair<std::string, std::optional<std::size_t>>> last_keys;
  std::vector<const JsonNode*> bound;  ///< For each field, its value in the current object.
};

std::string ToJson(const JsonNode& node) {
  std::string json;
  AppendJson(json, node);
  return json;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (text.size() % 4 != 0) return std::nullopt;
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  std::string bytes;
  std::size_t bits = 0;
  unsigned count = 0;
  for (const char c : text) {
    const std::size_t digit = kAlphabet.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = (bits << 6U) | digit;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

bool HasDistinctKeys(const JsonNode& object) {
  std::set<std::string_view> keys;
  for (const JsonNode* entry = object.First(); entry != object.After(); entry = entry->After()) {
    if (!keys.insert(entry->key).second) return false;
  }
  return true;
}

/// The Write functions give what they could not store, as JSON; it is empty if all was stored.
class JsonReader final : public RowReader {
 public:
  JsonReader(BlockQueue& queue, bool reject_rescued)
      : RowReader(queue, reject_rescued),
        is_xml_(spec().format == Format::kXml),
        values_(spec().values),
        records_(spec().json),
        root_(DataType::Struct(spec().schema), spec().case_sensitive) {
    for (std::size_t i = 0; i < root_.children.size(); ++i) {
      if (inferred()[i] != 0) root_.children[i].SetInferred();
    }
  }

 private:
  void StartBlock(Block& block) override { records_.Reset(block); }

  std::string_view NextRecord() override {
    record_ = records_.Next();
    return record_ == nullptr ? std::string_view() : record_->text;
  }

  std::string_view Fault() override {
    return record_->object == nullptr ? record_->fault : std::string_view();
  }

  [[nodiscard]] bool IsUnfinished() const override {
    return spec().format == Format::kJson && IsUnclosed(record_->text, spec().json);
  }

  std::string_view WriteValues(const std::vector<ColumnWriter*>& columns,
                               std::size_t row) override {
    if (spec().json.single_variant) {
      const std::string rest = WriteVariant(*record_->object, *columns.front(), row);
      if (!rest.empty()) Rescue(spec().schema.front().name, rest);
      return {};
    }
    WriteFields(
        *record_->object, root_, row, [&](std::size_t i) -> ColumnWriter& { return *columns[i]; },
        [&](std::string_view name, const std::string& json) {
          Rescue(name, json);
          const auto index = root_.names.Find(name);
          if (index && root_.bound[*index] != nullptr && !root_.bound[*index]->text.empty() &&
              json == ToJson(*root_.bound[*index]))
            Suggest(spec().schema[*index], root_.bound[*index]->text, record_->text);
        });
    return {};
  }

  static std::optional<std::size_t> FindField(Target& target, std::size_t position,
                                              std::string_view key) {
    if (position == target.last_keys.size()) {
      target.last_keys.emplace_back(key, target.names.Find(key));
    } else if (target.last_keys[position].first != key) {
      target.last_keys[position] = {std::string(key), target.names.Find(key)};
    }
    return target.last_keys[position].second;
  }

  /// Of two keys for one field, the one spelled as the field wins, or else the later one.
  template <class WriterOf, class Rescuer>
  void WriteFields(const JsonNode& object, Target& target, std::size_t row,
                   const WriterOf& writer_of, const Rescuer& rescue) {
    const Schema& fields = target.type.fields();
    target.bound.assign(fields.size(), nullptr);
    std::size_t position = 0;
    for (const JsonNode* node = object.First(); node != object.After(); node = node->After()) {
      const auto index = FindField(target, position++, node->key);
      const JsonNode* spare = node;
      if (index) {
        const JsonNode*& bound = target.bound[*index];
        const std::string& name = fields[*index].name;
        if (bound == nullptr || bound->key != name || node->key == name) std::swap(bound, spare);
      }
      if (spare != nullptr && spare->kind != Kind::kNull && (index || RescuesUnknown())) {
        rescue(spare->key, ToJson(*spare));
      }
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (target.bound[i] == nullptr) {
        writer_of(i).SetNull(row);
        continue;
      }
      const std::string rest = Write(*target.bound[i], target.children[i], writer_of(i), row);
      if (!rest.empty()) rescue(fields[i].name, rest);
    }
  }

  std::string Write(const JsonNode& node, Target& target, ColumnWriter& out, std::size_t row) {
    const TypeKind kind = target.type.kind();
    if (kind == TypeKind::kVariant) return WriteVariant(node, out, row);
    const bool is_empty = is_xml_ && node.kind == Kind::kString && node.text.empty();
    if (node.kind == Kind::kNull || (is_empty && kind != TypeKind::kString)) {
      out.SetNull(row);
      return {};
    }
    if (is_xml_) {
      if (auto rest = WriteReshaped(node, target, out, row)) return std::move(*rest);
    }
    if (kind == TypeKind::kStruct && node.kind == Kind::kObject) {
      return WriteStruct(node, target, out, row);
    }
    if ((kind == TypeKind::kArray && node.kind == Kind::kArray) ||
        (kind == TypeKind::kMap && node.kind == Kind::kObject && HasDistinctKeys(node))) {
      return WriteList(node, target, out, row);
    }
    if (WriteScalar(node, target, out, row)) return {};
    out.SetNull(row);
    return ToJson(node);
  }

  /// XML does not show that an element may repeat, or may have attributes. Nothing if the value has
  /// the shape of its type.
  std::optional<std::string> WriteReshaped(const JsonNode& node, Target& target, ColumnWriter& out,
                                           std::size_t row) {
    const std::string& value_tag = spec().xml.value_tag;
    if (target.type.Is(TypeKind::kArray) && node.kind != Kind::kArray) {
      const std::size_t position = out.SetList(row, 1);
      return Write(node, target.children.back(), out.Child(0), position);
    }
    if (target.type.Is(TypeKind::kStruct) && node.kind == Kind::kString) {
      if (!target.names.Find(value_tag)) return std::nullopt;
      const std::array wrapped = {JsonNode{.children = 1, .descendants = 1, .kind = Kind::kObject},
                                  JsonNode{.key = value_tag, .text = node.text, .kind = node.kind}};
      return WriteStruct(wrapped.front(), target, out, row);
    }
    if (target.type.IsNested() || node.kind == Kind::kString) return std::nullopt;
    for (const JsonNode* each = node.First(); each != node.After(); each = each->After()) {
      if (node.kind != Kind::kObject || each->key != value_tag) continue;
      const bool fits = Write(*each, target, out, row).empty();
      return fits && !RescuesUnknown() ? "" : ToJson(node);
    }
    out.SetNull(row);
    return ToJson(node);
  }

  static std::string WriteVariant(const JsonNode& node, ColumnWriter& out, std::size_t row) try {
    out.SetBytes(row, JsonToVariant(node));
    return {};
  } catch (const Error&) {
    out.SetNull(row);
    return ToJson(node);
  }

  std::string WriteStruct(const JsonNode& node, Target& target, ColumnWriter& out,
                          std::size_t row) {
    std::string rest;
    WriteFields(
        node, target, row, [&](std::size_t i) -> ColumnWriter& { return out.Child(i); },
        [&](std::string_view name, const std::string& json) {
          rest += rest.empty() ? '{' : ',';
          AppendJsonString(rest, name);
          rest += ':' + json;
        });
    return rest.empty() ? rest : rest + '}';
  }

  /// A list with a value that does not fit is rescued whole, which keeps that value's position.
  std::string WriteList(const JsonNode& node, Target& target, ColumnWriter& out, std::size_t row) {
    const bool is_map = target.type.Is(TypeKind::kMap);
    ColumnWriter& values = out.Child(is_map ? 1 : 0);
    std::size_t position = out.SetList(row, node.children);
    bool fits = true;
    for (const JsonNode* entry = node.First(); entry != node.After(); entry = entry->After()) {
      if (is_map) out.Child(0).SetBytes(position, entry->key);
      fits &= Write(*entry, target.children.back(), values, position++).empty();
    }
    return fits ? std::string() : ToJson(node);
  }

  bool WriteScalar(const JsonNode& node, const Target& target, ColumnWriter& out,
                   std::size_t row) const {
    const DataType& type = target.type;
    const bool is_nested = node.kind == Kind::kArray || node.kind == Kind::kObject;
    if (type.Is(TypeKind::kString)) {
      out.SetBytes(row, is_nested ? std::string_view(ToJson(node)) : node.text);
      return true;
    }
    if (node.kind == Kind::kString && type.Is(TypeKind::kBinary)) {
      const auto bytes = DecodeBase64(node.text);
      if (bytes) out.SetBytes(row, *bytes);
      return bytes.has_value();
    }
    if (node.kind == Kind::kNumber && type.Is(TypeKind::kTimestamp)) {
      return !target.inferred && spec().format == Format::kJson &&
             WriteEpochSeconds(node.text, out, row);
    }
    const bool is_guessed = target.inferred && spec().format != Format::kAvro;
    return (is_xml_ ? !is_nested : Suits(node, type)) &&
           values_.Parse(is_xml_ ? Trim(node.text) : node.text, type, {.inferred = is_guessed}, out,
                         row);
  }

  /// Whether a value of this JSON kind may stand for `type`, as in Spark.
  static bool Suits(const JsonNode& node, const DataType& type) {
    if (node.kind == Kind::kNumber) return type.IsNumeric();
    if (node.kind == Kind::kBoolean) return type.Is(TypeKind::kBoolean);
    if (node.kind != Kind::kString) return false;
    if (type.IsFloating()) return ParseNonFinite(node.text).has_value();
    return type.Is(TypeKind::kDecimal) || type.Is(TypeKind::kDate) || type.IsTimestamp();
  }

  /// A number past the year 9999 is most likely milliseconds, and does not fit.
  static bool WriteEpochSeconds(std::string_view text, ColumnWriter& out, std::size_t row) {
    constexpr std::int64_t kYear1 = -62'135'596'800;
    constexpr std::int64_t kYear10000 = 253'402'300'800;
    const auto seconds = ParseInteger(text);
    if (!seconds || *seconds < kYear1 || *seconds >= kYear10000) return false;
    out.SetInteger(row, *seconds * kMicrosPerSecond);
    return true;
  }

  bool is_xml_;
  ValueParser values_;
  JsonRecords records_;
  const JsonRecord* record_ = nullptr;
  Target root_;
};

}  // namespace

std::unique_ptr<RowReader> MakeJsonReader(BlockQueue& queue, bool reject_rescued) {
  return std::make_unique<JsonReader>(queue, reject_rescued);
}

}  // namespace weir::formats
