#pragma once

// One XML element as from_xml, to_xml and schema_of_xml treat it.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/options.h"
#include "formats/text_values.h"
#include "formats/xml_document.h"

namespace weir::formats {

struct XmlOptions {
  TextOptions text;
  std::string attribute_prefix = "_";
  std::string value_tag = "_VALUE";  ///< The field for text beside attributes or elements.
  std::string wildcard = "xs_any";   ///< The field for elements that have none of their own.
  std::string row_tag = "ROW";
  std::string array_element = "item";
  std::string indent = "    ";
  std::optional<std::string> null_value;
  bool exclude_attributes = false;
  bool ignore_namespace = false;
  bool trim = true;
  bool infer_types = true;

  /// The name of the field for an element.
  [[nodiscard]] std::string FieldName(std::string_view name) const;
  /// The fields that an element's attributes give, by name. Nothing stands for NULL.
  [[nodiscard]] std::vector<std::pair<std::string, std::optional<std::string>>> AttributeFields(
      const XmlEvent& start) const;
};

/// Throws kInvalidOption.
XmlOptions ReadXmlOptions(Options given);

/// A struct or a VARIANT. Throws kInvalidValue for text that is malformed or does not fit, but only
/// for a VARIANT or in the mode FAILFAST.
Value ReadXml(std::string_view xml, const DataType& type, const XmlOptions& options,
              const TimeFormats& times);

/// Throws kInvalidValue for a name or a character that XML cannot have.
std::string WriteXml(const Value& value, const DataType& type, const XmlOptions& options,
                     const TimeFormats& times);

/// Throws kInvalidValue for malformed text in the mode FAILFAST.
DataType InferXml(std::string_view xml, const XmlOptions& options);

}  // namespace weir::formats
