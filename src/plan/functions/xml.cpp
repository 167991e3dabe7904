// Functions on XML text.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/xml_text.h"
#include "plan/functions/table.h"
#include "plan/functions/text_arguments.h"

namespace weir::plan::functions {
namespace {

Resolver OfXPath(DataType result) {
  return [result = std::move(result)](Binding& call) {
    call.Expect({Exactly(kString), Exactly(kString)});
    const Value path = call.Constant(1);
    if (path.IsNull() || path.AsString().empty()) return NullOf(result);
    try {
      const formats::XPath checked(path.AsString());
    } catch (const Error& error) {
      throw error.OrAt(call.location());
    }
    call.args()[1] = StringLiteral(path.AsString());
    return call.Result(result);
  };
}

bool HasArrayOfArrays(const DataType& type) {
  if (!type.Is(kStruct) && type.IsNested() && type.fields().back().type.Is(kArray)) return true;
  return std::ranges::any_of(type.fields(), HasArrayOfArrays, &Field::type);
}

ExprPtr ResolveFromXml(Binding& call) {
  call.Expect({Exactly(kString), Exactly(kString), Optional(Any())});
  const formats::XmlOptions options = formats::ReadXmlOptions(ResolveOptions(call, 2));
  const DataType type = ResolveSchema(call, 1);
  const bool has_interval = type.Contains(kYearMonthInterval) || type.Contains(kDayTimeInterval) ||
                            type.Contains(kCalendarInterval);
  if ((!type.Is(kStruct) && !type.Is(kVariant)) || !HasOnlyStringKeys(type) || has_interval ||
      type.Contains(kBinary) || HasArrayOfArrays(type)) {
    call.Fail(codes::kUnsupported, fmt::format("from_xml cannot give {}", TypeName(type)),
              "name a struct or VARIANT, without BINARY, intervals, or arrays directly in arrays "
              "or maps");
  }
  CheckCorruptRecordField(call, type, options.text);
  return call.Result(type);
}

ExprPtr ResolveToXml(Binding& call) {
  call.Expect({Any(), Optional(Any())});
  if (!call.type(0).Is(kStruct) && !call.type(0).Is(kVariant)) {
    call.Mismatch(0, "a struct or a VARIANT");
  }
  formats::ReadXmlOptions(ResolveOptions(call, 1));
  return call.Result(kString);
}

/// Gives a literal, so that it can be the schema of from_xml.
ExprPtr ResolveSchemaOfXml(Binding& call) try {
  call.Expect({Exactly(kString), Optional(Any())});
  const formats::XmlOptions options = formats::ReadXmlOptions(ResolveOptions(call, 1));
  const std::string example = call.RequiredConstant(0).AsString();
  return StringLiteral(formats::SchemaText(formats::InferXml(example, options)));
} catch (const Error& error) {
  throw error.OrAt(call.location());
}

}  // namespace

std::vector<Function> XmlFunctions() {
  return {
      {"from_xml", ResolveFromXml},
      {"to_xml", ResolveToXml},
      {"schema_of_xml", ResolveSchemaOfXml},
      {"xpath", OfXPath(DataType::Array(kString))},
      {"xpath_string", OfXPath(kString)},
      {"xpath_boolean", OfXPath(kBoolean)},
      {"xpath_short", OfXPath(kShort)},
      {"xpath_int", OfXPath(kInt)},
      {"xpath_long", OfXPath(kLong)},
      {"xpath_float", OfXPath(kFloat)},
      {"xpath_double xpath_number", OfXPath(kDouble)},
  };
}

}  // namespace weir::plan::functions
