#include "formats/avro_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/json_document.h"

namespace weir::formats {
namespace {

class AvroSchemaParser {
 public:
  using Ptr = std::shared_ptr<const AvroType>;
  using enum AvroType::Kind;

  explicit AvroSchemaParser(const std::string& path) : path_(path) {}

  Ptr ParseRoot(const JsonNode* node) {
    if (node == nullptr) Fail("is not JSON");
    Ptr root = Parse(*node, "");
    if (root->kind == kRecord) return root;
    return Finish({.kind = kRecord,
                   .type = DataType::Struct({{"value", root->type}}),
                   .children = {root},
                   .names = {Quoted("value")}});
  }

 private:
  [[noreturn]] void Fail(std::string_view problem) const {
    throw DamagedFile(path_, fmt::format("the Avro schema {}", problem));
  }

  static std::string Quoted(std::string_view text) {
    std::string json;
    AppendJsonString(json, text);
    return json;
  }

  static const JsonNode* Find(const JsonNode& object, std::string_view key) {
    for (const JsonNode* node = object.First(); node != object.After(); node = node->After()) {
      if (node->key == key) return node;
    }
    return nullptr;
  }

  static std::string_view TextOf(const JsonNode& object, std::string_view key) {
    const JsonNode* node = Find(object, key);
    return node == nullptr ? "" : node->text;
  }

  [[nodiscard]] const JsonNode& Get(const JsonNode& object, std::string_view key) const {
    const JsonNode* node = Find(object, key);
    if (node == nullptr) Fail(fmt::format("lacks a `{}`", key));
    return *node;
  }

  [[nodiscard]] Ptr Finish(AvroType type) const {
    const int own_depth = type.kind == kUnion && type.names.empty() ? 0 : 1;
    for (const Ptr& child : type.children) {
      type.fields += child->fields;
      type.depth = std::max(type.depth, child->depth + own_depth);
    }
    // An optional field counts three times: itself, its type and null.
    if (type.fields > 3 * kMaxColumns) throw TooManyColumns(path_);
    if (type.depth > kMaxNesting) throw NestedTooDeep(Location::InFile(path_), kMaxNesting);
    return std::make_shared<const AvroType>(std::move(type));
  }

  Ptr Parse(const JsonNode& node, const std::string& space) {
    if (node.kind == JsonNode::Kind::kString) return Named(node.text, space);
    if (node.kind == JsonNode::Kind::kArray) return Union(node, space);
    const JsonNode& type = Get(node, "type");
    if (type.text == "array" || type.text == "map") {
      const Ptr value = Parse(Get(node, type.text == "map" ? "values" : "items"), space);
      if (type.text == "array") return Finish({kArray, DataType::Array(value->type), {value}});
      return Finish({kMap, DataType::Map(TypeKind::kString, value->type), {value}});
    }
    if (type.text == "record" || type.text == "error" || type.text == "enum" ||
        type.text == "fixed") {
      return Define(node, type.text, space);
    }
    const Ptr plain = Parse(type, space);
    return plain->children.empty() ? Finish(WithMeaning(*plain, node)) : plain;
  }

  [[nodiscard]] Ptr Named(std::string_view name, const std::string& space) const {
    using Type = TypeKind;
    static const std::map<std::string_view, std::pair<AvroType::Kind, Type>> kPrimitives = {
        {"null", {kNull, Type::kNull}},     {"boolean", {kBoolean, Type::kBoolean}},
        {"int", {kInteger, Type::kInt}},    {"long", {kInteger, Type::kLong}},
        {"float", {kFloat, Type::kFloat}},  {"double", {kDouble, Type::kDouble}},
        {"bytes", {kBytes, Type::kBinary}}, {"string", {kString, Type::kString}}};
    if (const auto found = kPrimitives.find(name); found != kPrimitives.end())
      return Finish({found->second.first, found->second.second});
    auto found = named_.find(fmt::format("{}.{}", space, name));
    if (found == named_.end()) found = named_.find(std::string(name));
    if (found == named_.end()) Fail(fmt::format("names the unknown type '{}'", Printable(name)));
    if (found->second) return found->second;
    throw Error(
        codes::kUnsupported, Location::InFile(path_),
        {.cause = fmt::format("the Avro type '{}' holds itself, as no column can", Printable(name)),
         .remedy = "convert the file to JSON, and read it with `singleVariantColumn`"});
  }

  Ptr Define(const JsonNode& node, std::string_view kind, std::string space) {
    std::string name(Get(node, "name").text);
    if (Find(node, "namespace") != nullptr) space = TextOf(node, "namespace");
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
      space = name.substr(0, dot);
    } else if (!space.empty()) {
      name = fmt::format("{}.{}", space, name);
    }
    named_[name] = nullptr;
    AvroType type{kEnum, TypeKind::kString};
    if (kind == "fixed") {
      const std::int64_t size = ParseInteger(TextOf(node, "size")).value_or(-1);
      if (size < 0) Fail("has a fixed type without a size");
      type = WithMeaning({kFixed, TypeKind::kBinary, {}, {}, static_cast<std::size_t>(size)}, node);
    } else if (kind == "enum") {
      const JsonNode& symbols = Get(node, "symbols");
      for (const JsonNode* each = symbols.First(); each != symbols.After(); each = each->After())
        type.names.push_back(Quoted(each->text));
    } else {
      type = Record(Get(node, "fields"), space);
    }
    return named_[name] = Finish(std::move(type));
  }

  AvroType Record(const JsonNode& list, const std::string& space) {
    AvroType record{kRecord};
    Schema fields;
    std::set<std::string> names;
    for (const JsonNode* each = list.First(); each != list.After(); each = each->After()) {
      const std::string name(Get(*each, "name").text);
      if (name.empty() || !names.insert(ToLower(name)).second)
        Fail(fmt::format("has a field '{}' with no name of its own", Printable(name)));
      record.children.push_back(Parse(Get(*each, "type"), space));
      record.names.push_back(Quoted(name));
      fields.push_back({name, record.children.back()->type});
    }
    // A column cannot be a struct of nothing, so this one is the text `{}`.
    record.type = fields.empty() ? TypeKind::kString : DataType::Struct(std::move(fields));
    return record;
  }

  Ptr Union(const JsonNode& list, const std::string& space) {
    AvroType type{kUnion};
    Schema members;
    std::set<TypeKind> kinds;
    for (const JsonNode* each = list.First(); each != list.After(); each = each->After()) {
      const Ptr& branch = type.children.emplace_back(Parse(*each, space));
      if (branch->kind == kUnion) Fail("has a union in a union");
      const std::string name = fmt::format("member{}", members.size());
      type.names.push_back(Quoted(name));
      if (branch->kind == kNull) continue;
      members.push_back({name, branch->type});
      kinds.insert(branch->type.kind());
    }
    const auto are = [&](TypeKind a, TypeKind b) {
      return members.size() == 2 && kinds == std::set{a, b};
    };
    if (members.size() == 1) type.type = members.front().type;
    if (are(TypeKind::kInt, TypeKind::kLong)) type.type = TypeKind::kLong;
    if (are(TypeKind::kFloat, TypeKind::kDouble)) type.type = TypeKind::kDouble;
    if (members.size() > 1 && type.type.Is(TypeKind::kNull)) {
      type.type = DataType::Struct(std::move(members));
    } else {
      type.names.clear();
    }
    return Finish(std::move(type));
  }

  /// A logical type that is unknown, or does not suit the type below it, is ignored.
  [[nodiscard]] AvroType WithMeaning(AvroType type, const JsonNode& node) const {
    std::string_view logical = TextOf(node, "logicalType");
    if (logical == "date" && type.type.Is(TypeKind::kInt)) type.type = TypeKind::kDate;
    const std::int64_t precision = ParseInteger(TextOf(node, "precision")).value_or(0);
    const std::int64_t scale = ParseInteger(TextOf(node, "scale")).value_or(0);
    if (logical == "decimal" && type.type.Is(TypeKind::kBinary) && precision > 0 && scale >= 0 &&
        scale <= precision) {
      if (precision > kMaxDecimalPrecision) {
        throw Error(codes::kUnsupported, Location::InFile(path_),
                    {.cause = fmt::format("the file has a decimal of {} digits", precision),
                     .remedy = "write it with at most 38, or as a string"});
      }
      type.type = DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale));
    }
    const bool is_local = logical.starts_with("local-");
    if (is_local) logical.remove_prefix(logical.find('-') + 1);
    if ((logical == "timestamp-millis" || logical == "timestamp-micros") &&
        type.type.Is(TypeKind::kLong)) {
      type.type = is_local ? TypeKind::kTimestampNtz : TypeKind::kTimestamp;
      type.micros_per_tick = logical.ends_with("millis") ? 1000 : 1;
    }
    return type;
  }

  const std::string& path_;
  std::map<std::string, Ptr> named_;  // Null while it is being defined.
};

}  // namespace

std::shared_ptr<const AvroType> ParseAvroSchema(std::string_view json, const std::string& path) {
  JsonTextParser parser({.comments = true});
  return AvroSchemaParser(path).ParseRoot(parser.Parse(json));
}

}  // namespace weir::formats
