#include <cmath>
#include <limits>
#include <utility>

#include "engine/duckdb/functions/table.h"
#include "engine/duckdb/functions/text_options.h"
#include "formats/xml_text.h"

namespace weir::engine::duck::functions {
namespace {

/// Java's cast of a double.
template <class Integer>
std::int64_t Saturated(double number) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(number)) return 0;
  if (number >= static_cast<double>(Limits::max())) return Limits::max();
  return number <= static_cast<double>(Limits::min()) ? Limits::min()
                                                      : static_cast<Integer>(number);
}

Value EvaluateXPath(const formats::XPath& path, std::string_view xml, TypeKind kind) {
  switch (kind) {
    case kString:
      return {path.String(xml)};
    case kBoolean:
      return {path.Boolean(xml)};
    case kShort:
    case kInt:
      return {Saturated<std::int32_t>(path.Number(xml))};
    case kLong:
      return {Saturated<std::int64_t>(path.Number(xml))};
    case kArray:
      break;
    default:
      return {path.Number(xml)};
  }
  Row values;
  for (std::optional<std::string>& value : path.Values(xml)) {
    values.push_back(value ? Value{*std::move(value)} : Value());
  }
  return {std::move(values)};
}

std::string RenderXPath(Rendering& call) {
  const auto evaluate = [path = formats::XPath(call.Constant(1).value().AsString()),
                         kind = call.type().kind()](std::string_view xml) {
    return xml.empty() ? Value() : EvaluateXPath(path, xml, kind);
  };
  return call.Native(RowWise(evaluate), {call.arg(0)}, call.type());
}

std::string RenderFromXml(Rendering& call) {
  const formats::XmlOptions options = formats::ReadXmlOptions(TextOptionsOf(call));
  const formats::TimeFormats times(options.text, DatePattern::Use::kParse);
  const auto read = [options, times, type = call.type()](std::string_view xml) {
    return formats::ReadXml(xml, type, options, times);
  };
  return call.Native(RowWise(read), {call.arg(0)}, call.type());
}

std::string RenderToXml(Rendering& call) {
  const formats::XmlOptions options = formats::ReadXmlOptions(TextOptionsOf(call));
  const formats::TimeFormats times(options.text, DatePattern::Use::kFormat);
  const auto write = [options, times, type = call.arg(0).type](const Value& value) {
    return Value{formats::WriteXml(value, type, options, times)};
  };
  return call.Native(RowWise(write), {call.arg(0)}, kString);
}

}  // namespace

std::vector<Function> XmlFunctions() {
  return {
      {"from_xml", RenderFromXml},   {"to_xml", RenderToXml},        {"xpath", RenderXPath},
      {"xpath_string", RenderXPath}, {"xpath_boolean", RenderXPath}, {"xpath_short", RenderXPath},
      {"xpath_int", RenderXPath},    {"xpath_long", RenderXPath},    {"xpath_float", RenderXPath},
      {"xpath_double", RenderXPath},
  };
}

}  // namespace weir::engine::duck::functions
