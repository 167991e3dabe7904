#include "plan/functions/text_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/json_document.h"
#include "sql/parser.h"

namespace weir::plan::functions {
namespace {

Row OptionPairs(const Binding& call, std::size_t index) {
  const auto* folded = call.arg(index)->As<Literal>();
  if (folded != nullptr && !folded->value.IsNull() &&
      call.type(index) == DataType::Map(kString, kString) &&
      std::ranges::none_of(folded->value.AsList(),
                           [](const Value& pair) { return pair.AsList()[1].IsNull(); })) {
    return folded->value.AsList();
  }
  const Call* map = call.arg(index)->As<Call>();
  if (map == nullptr || map->name != "map") {
    call.Mismatch(index, "options, as map('name', 'value')");
  }
  const auto text_at = [&](std::size_t position) {
    const ExprPtr& arg = map->args.at(position);
    Value text = ConstantValue(*arg).value_or(Value{});
    if (text.IsNull() || !arg->type.Is(kString)) call.Mismatch(index, "a map of constant strings");
    return text;
  };
  Row pairs;
  for (std::size_t i = 0; i < map->args.size(); i += 2) {
    pairs.push_back({Row{text_at(i), text_at(i + 1)}});
  }
  return pairs;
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

/// A type as StructType.json() writes it.
class JsonSchemaReader {
 public:
  using Node = formats::JsonNode;

  explicit JsonSchemaReader(const Binding& call) : call_(call) {}

  [[nodiscard]] DataType Read(const Node* node, int depth = 0) const {
    if (node == nullptr || depth > formats::kMaxNesting) Fail();
    if (node->kind == Node::Kind::kString) {
      return sql::ParseDataType(std::string(node->text), call_.location());
    }
    const auto inner = [&](std::string_view key) { return Read(&Member(*node, key), depth + 1); };
    const std::string_view kind = Member(*node, "type").text;
    if (kind == "array") return DataType::Array(inner("elementType"));
    if (kind == "map") return DataType::Map(inner("keyType"), inner("valueType"));
    if (kind != "struct") Fail();
    Schema fields;
    const Node& list = Member(*node, "fields");
    for (const Node* field = list.First(); field != list.After(); field = field->After()) {
      fields.push_back(
          {std::string(Member(*field, "name").text), Read(&Member(*field, "type"), depth + 1)});
    }
    return DataType::Struct(std::move(fields));
  }

 private:
  [[noreturn]] void Fail() const {
    call_.Fail(codes::kInvalidValue,
               fmt::format("the schema given to {} is not valid", call_.site().name),
               "write it as DDL, such as 'id INT, tags ARRAY<STRING>'");
  }

  [[nodiscard]] const Node& Member(const Node& object, std::string_view key) const {
    for (const Node* child = object.First(); child != object.After(); child = child->After()) {
      if (child->key == key) return *child;
    }
    Fail();
  }

  const Binding& call_;
};

}  // namespace

Options ResolveOptions(Binding& call, std::size_t index) {
  Row pairs = index < call.size() ? OptionPairs(call, index) : Row();
  const auto is_zone = [](const Value& pair) {
    return EqualsIgnoreCase(pair.AsList()[0].AsString(), "timeZone");
  };
  const std::string& zone = call.session().settings.time_zone;
  if (zone != "UTC" && std::ranges::none_of(pairs, is_zone)) {
    pairs.push_back({Row{{std::string("timeZone")}, {zone}}});
  }
  const Value options{std::move(pairs)};
  call.args().resize(index);
  call.args().push_back(MakeLiteral(options, DataType::Map(kString, kString)));
  return OptionsIn(options, call.location());
}

Options OptionsIn(const Value& map, const Location& location) {
  Options options;
  for (const Value& pair : map.AsList()) {
    options.push_back({pair.AsList()[0].AsString(), pair.AsList()[1].AsString(), location});
  }
  return options;
}

DataType ResolveSchema(const Binding& call, std::size_t index) {
  const std::string text = call.RequiredConstant(index).AsString();
  if (!Trim(text).starts_with('{')) {
    return AllNullable(sql::ParseDataType(text, call.arg(index)->location));
  }
  formats::JsonTextParser parser(formats::JsonSpec{});
  return JsonSchemaReader(call).Read(parser.Parse(text));
}

bool HasOnlyStringKeys(const DataType& type) {
  if (type.Is(kMap) && !type.key().Is(kString)) return false;
  return std::ranges::all_of(type.fields(), HasOnlyStringKeys, &Field::type);
}

void CheckCorruptRecordField(const Binding& call, const DataType& type,
                             const formats::TextOptions& options) {
  for (const Field& field : type.fields()) {
    if (type.Is(kStruct) && field.name == options.corrupt_record_field && !field.type.Is(kString)) {
      call.Fail(codes::kTypeMismatch,
                fmt::format("'{}' is for the text of a malformed record", field.name),
                "make it a STRING");
    }
  }
}

}  // namespace weir::plan::functions
