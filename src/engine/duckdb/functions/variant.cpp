// Functions on VARIANT. Only bytes that a foreign writer damaged make those fail that never should.

#include "base/variant.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "base/variant_path.h"
#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/functions/variant_cast.h"
#include "formats/json_variant.h"
#include "formats/text_values.h"

namespace weir::engine::duck::functions {
namespace {

/// Standard JSON. What follows the first value is ignored, unless it touches a number.
class VariantParser {
 public:
  std::optional<std::string> operator()(std::string_view json) {
    const formats::JsonNode* root = parser_.Parse(json);
    if (root == nullptr) return std::nullopt;
    if (root->kind == formats::JsonNode::Kind::kNumber &&
        !Trim(Trim(json).substr(root->text.size(), 1)).empty()) {
      return std::nullopt;
    }
    return formats::JsonToVariant(*root);
  }

 private:
  formats::JsonTextParser parser_{{.single_quotes = false, .non_numeric_numbers = false}};
};

Kernel ParseJsonOrFail() {
  return FailOnNull(RowWise(VariantParser()), [](const Row& args) {
    throw Error(codes::kInvalidValue, {fmt::format("{} is not valid JSON", Show(args[0], kString)),
                                       "correct the text, or use try_parse_json to get NULL"});
  });
}

Kernel TryParseJson() {
  return RowWise([parse = VariantParser()](std::string_view json) mutable {
    try {
      return parse(json);
    } catch (const Error&) {
      return std::optional<std::string>();
    }
  });
}

Renderer VariantGet(bool is_try) {
  return [is_try](Rendering& call) {
    const TimeZone zone = TimeZone::Find(call.Constant(2).value().AsString()).value_or(TimeZone());
    auto path =
        call.Compile<VariantPath>(1, [](std::string_view text) { return VariantPath(text); });
    Kernel kernel = RowWise([path, cast = VariantCast(zone, is_try), type = call.type()](
                                std::string_view held, std::string_view text) mutable {
      const std::optional<Variant> part = path(text).Follow(Variant(held));
      return part ? cast(*part, type) : Value();
    });
    kernel.can_fail = !call.Constant(1) || !(is_try || call.type().Is(kVariant));
    return call.Native(std::move(kernel), {call.arg(0), call.arg(1)}, call.type());
  };
}

std::string RenderToVariant(Rendering& call, const Sql& operand) {
  Kernel kernel =
      RowWise([from = operand.type](const Value& value) { return ToVariant(value, from); });
  return call.Native(std::move(kernel), {operand}, kVariant);
}

bool IsVariantNull(std::optional<std::string_view> held) {
  return held && Variant(*held).kind() == Variant::Kind::kNull;
}

Value ExplodeVariant(std::string_view held) {
  const Variant variant(held);
  Row members;
  for (std::size_t i = 0; i < variant.size(); ++i) {
    const bool has_key = variant.kind() == Variant::Kind::kObject;
    members.push_back({Row{{static_cast<std::int64_t>(i)},
                           has_key ? Value{std::string(variant.Key(i))} : Value(),
                           {ToVariant(variant.At(i))}}});
  }
  return {std::move(members)};
}

std::string SchemaOfVariant(std::string_view held) {
  return formats::SchemaText(VariantSchema(Variant(held)), "OBJECT");
}

/// A schema as a VARIANT: containers as such, and any other type as its kind and parameters.
void AddSchema(VariantBuilder& builder, const DataType& type) {
  if (!type.IsNested()) {
    return builder.AddString(std::string{static_cast<char>(type.kind()),
                                         static_cast<char>(type.precision()),
                                         static_cast<char>(type.scale())});
  }
  VariantBuilder::Open open = builder.Begin();
  for (const Field& field : type.fields()) {
    type.Is(kStruct) ? builder.NextField(open, field.name) : builder.NextElement(open);
    AddSchema(builder, field.type);
  }
  type.Is(kStruct) ? builder.EndObject(open) : builder.EndArray(open);
}

DataType ReadSample(const Variant& sample) {
  if (sample.kind() == Variant::Kind::kArray) return DataType::Array(ReadSample(sample.At(0)));
  if (sample.kind() != Variant::Kind::kObject) {
    const std::string code = sample.scalar().value.AsString();
    const auto kind = static_cast<TypeKind>(code.at(0));
    return kind == kDecimal ? DataType::Decimal(code.at(1), code.at(2)) : kind;
  }
  Schema fields;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    fields.push_back({std::string(sample.Key(i)), ReadSample(sample.At(i))});
  }
  return DataType::Struct(std::move(fields));
}

std::string SampleOf(std::string_view held) {
  VariantBuilder builder;
  AddSchema(builder, VariantSchema(Variant(held)));
  return builder.Finish();
}

std::string SchemaOfSamples(const std::optional<Value>& samples) {
  DataType merged;
  const Value all = samples.value_or(Value{Row()});
  for (const Value& sample : all.AsList()) {
    merged = MergeVariantSchemas(merged, ReadSample(Variant(sample.AsString())));
  }
  return formats::SchemaText(merged, "OBJECT");
}

}  // namespace

std::string RenderVariantCast(Rendering& call, const Sql& operand, const DataType& to,
                              bool is_try) {
  if (to.Is(kVariant)) return RenderToVariant(call, operand);
  Kernel kernel = RowWise([cast = VariantCast(CastZone(call), is_try), to](std::string_view held) {
    return cast(Variant(held), to);
  });
  kernel.can_fail = !is_try && !to.Is(kString);
  return call.Native(std::move(kernel), {operand}, to);
}

std::vector<Function> VariantFunctions() {
  return {
      {"parse_json", Native(ParseJsonOrFail())},
      {"try_parse_json", Native(NeverFails(TryParseJson()))},
      {"to_variant_object", [](Rendering& call) { return RenderToVariant(call, call.arg(0)); }},
      {"variant_get", VariantGet(/*is_try=*/false)},
      {"try_variant_get", VariantGet(/*is_try=*/true)},
      {"is_variant_null", Native(NeverFails(RowWise(IsVariantNull)))},
      {"variant_explode", Native(NeverFails(RowWise(ExplodeVariant)))},
      {"schema_of_variant", Native(RowWise(SchemaOfVariant))},
      {"variant-sample", Native(RowWise(SampleOf))},
      {"variant-schema", Native(NeverFails(RowWise(SchemaOfSamples)))},
  };
}

}  // namespace weir::engine::duck::functions
