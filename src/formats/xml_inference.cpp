#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"
#include "formats/xml_text.h"

namespace weir::formats {
namespace {

/// The type of NULL stands for "nothing is known yet".
class XmlTypeFinder {
 public:
  using enum TypeKind;

  XmlTypeFinder(const std::vector<XmlEvent>& events, const XmlOptions& options)
      : next_(events.begin()), options_(options), times_(options.text, DatePattern::Use::kParse) {}

  DataType OfRoot() {
    Schema fields = OfAttributes(*next_++);
    AddContent(fields);
    return Sorted(std::move(fields));
  }

 private:
  static DataType Sorted(Schema fields) {
    std::ranges::stable_sort(fields, JavaLess, &Field::name);
    return DataType::Struct(std::move(fields));
  }

  [[nodiscard]] DataType OfText(std::string_view text) const {
    if (options_.trim) text = JavaTrim(text);
    if (!options_.infer_types) return kString;
    if (text.empty()) return kNull;
    Scanner number(text);
    number.TakeSign();
    const bool is_plain =
        !number.AtEnd() && !IsAsciiLetter(number.rest().front()) && !IsAsciiLetter(text.back());
    if (ReadTextValue(text, kLong, times_)) return kLong;
    if (is_plain && ReadTextValue(text, kDouble, times_)) return kDouble;
    if (ReadTextValue(text, kBoolean, times_)) return kBoolean;
    if (times_.ReadStrictDate(text)) return kDate;
    return times_.Read(text, kTimestamp) ? kTimestamp : kString;
  }

  [[nodiscard]] Schema OfAttributes(const XmlEvent& start) const {
    Schema fields;
    for (const auto& [name, text] : options_.AttributeFields(start)) {
      fields.push_back({name, OfText(text.value_or(""))});
    }
    return fields;
  }

  /// What is met twice is an array.
  void AddMember(Schema& fields, const std::string& name, const DataType& type) const {
    const auto index = FindField(fields, name);
    if (!index) return fields.push_back({name, type});
    DataType& known = fields[*index].type;
    known = Merge(known.Is(kArray) ? known : DataType::Array(known), type);
  }

  void AddContent(Schema& fields) {
    for (auto event = next_++; event->kind != XmlEvent::Kind::kEnd; event = next_++) {
      if (event->kind == XmlEvent::Kind::kStart) {
        AddMember(fields, options_.FieldName(event->text), OfElement(*event));
      } else if (!event->IsBlank()) {
        AddMember(fields, options_.value_tag, OfText(event->text));
      }
    }
  }

  DataType OfElement(const XmlEvent& start) {
    Schema fields;
    AddContent(fields);
    const Schema attributes = OfAttributes(start);
    if (attributes.empty() && fields.empty()) return kNull;
    const bool is_text = attributes.empty() && fields.size() == 1 &&
                         fields[0].name == options_.value_tag && !fields[0].type.IsNested();
    if (is_text) return fields[0].type;
    fields.insert(fields.end(), attributes.begin(), attributes.end());
    return Sorted(std::move(fields));
  }

  [[nodiscard]] DataType MergeFields(Schema fields, const Schema& others) const {
    for (const Field& other : others) {
      if (const auto index = FindField(fields, other.name)) {
        fields[*index].type = Merge(fields[*index].type, other.type);
      } else {
        fields.push_back(other);
      }
    }
    return Sorted(std::move(fields));
  }

  [[nodiscard]] DataType Merge(const DataType& a, const DataType& b) const {
    if (a == b || b.Is(kNull)) return a;
    if (a.Is(kNull)) return b;
    if (a.Is(kArray) || b.Is(kArray)) {
      return DataType::Array(Merge(a.Is(kArray) ? a.element() : a, b.Is(kArray) ? b.element() : b));
    }
    if (a.Is(kStruct) && b.Is(kStruct)) return MergeFields(a.fields(), b.fields());
    if (b.Is(kStruct)) return Merge(b, a);
    if (FindField(a.fields(), options_.value_tag)) {
      return MergeFields(a.fields(), {{options_.value_tag, b}});
    }
    const DataType common = a.Is(kStruct) ? kVariant : MergeVariantSchemas(a, b);
    return common.Is(kVariant) ? kString : common;
  }

  std::vector<XmlEvent>::const_iterator next_;
  const XmlOptions& options_;
  TimeFormats times_;
};

}  // namespace

DataType InferXml(std::string_view xml, const XmlOptions& options) {
  const std::vector<XmlEvent> events = ReadXmlEvents(xml);
  if (!events.empty()) {
    return SettleInferred(XmlTypeFinder(events, options).OfRoot()).value_or(DataType::Struct({}));
  }
  if (!options.text.fail_fast) {
    return DataType::Struct({{options.text.corrupt_record_field, TypeKind::kString}});
  }
  throw Error(codes::kInvalidValue, {fmt::format("'{}' is not valid XML", Printable(xml)),
                                     "look for a tag that is not closed"});
}

}  // namespace weir::formats
