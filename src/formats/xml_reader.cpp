#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/regex.h"
#include "base/text.h"
#include "formats/xml_text.h"

namespace weir::formats {
namespace {

/// Reads events as Spark does. Each call gives nothing for what does not fit, and then leaves the
/// rest of its element unread, which ends the struct around it early.
class XmlValueReader {
 public:
  using Result = std::optional<Value>;
  using enum XmlEvent::Kind;

  XmlValueReader(std::vector<XmlEvent> events, const XmlOptions& options, const TimeFormats& times)
      : events_(std::move(events)), options_(options), times_(times) {}

  const XmlEvent& Next() { return at_ < events_.size() ? events_[at_++] : events_.back(); }

  /// Fills `fields` from the element that `start` began, and returns whether all of it fitted.
  bool ReadStruct(const XmlEvent& start, const Schema& schema, Row& fields) {
    fields.resize(schema.size());
    for (const auto& [name, text] : options_.AttributeFields(start)) {
      const auto index = FindField(schema, name);
      if (index && text && !Store(Convert(*text, schema[*index].type), fields[*index])) {
        fields.assign(schema.size(), {});
        return false;
      }
    }
    bool fits = true;
    for (const XmlEvent* event = &Next(); event->kind != kEnd; event = &Next()) {
      if (event->kind == kStart) {
        fits &= ReadChild(*event, schema, fields);
      } else if (!event->IsBlank() && !ReadOwnText(event->text, schema, fields)) {
        fields.assign(schema.size(), {});
        return false;
      }
    }
    return fits;
  }

  std::string ReadVariant(const XmlEvent& start) {
    std::map<std::string, std::pair<std::string, Row>> members;  // By their names in lower case.
    const auto add = [&members](const std::string& name, std::string variant) {
      members.try_emplace(ToLower(name), name, Row())
          .first->second.second.push_back({std::move(variant)});
    };
    for (const auto& [name, text] : options_.AttributeFields(start)) add(name, TextVariant(text));
    for (const XmlEvent* event = &Next(); event->kind != kEnd; event = &Next()) {
      if (event->kind == kStart) add(options_.FieldName(event->text), ReadVariant(*event));
      if (event->kind == kText && !event->IsBlank())
        add(options_.value_tag, TextVariant(event->text));
    }
    if (members.empty()) return TextVariant(std::nullopt);
    if (const auto& [name, values] = members.begin()->second;
        members.size() == 1 && name == options_.value_tag) {
      return values.front().AsString();
    }
    VariantBuilder builder;
    VariantBuilder::Open object = builder.Begin();
    for (const auto& [key, member] : members) {
      builder.NextField(object, member.first);
      if (member.second.size() == 1) {
        builder.Add(member.second.front(), TypeKind::kVariant);
      } else {
        builder.Add({member.second}, DataType::Array(TypeKind::kVariant));
      }
    }
    builder.EndObject(object);
    return builder.Finish();
  }

 private:
  [[nodiscard]] const XmlEvent& Peek() const { return events_[std::min(at_, events_.size() - 1)]; }

  static bool Store(Result value, Value& field) {
    if (!value) return false;
    field = *std::move(value);
    return true;
  }

  /// A field that is an array gains an element, and any other is replaced.
  static bool Collect(Result value, const DataType& type, Value& field) {
    if (!value || !type.Is(TypeKind::kArray)) return Store(std::move(value), field);
    if (field.IsNull()) field = {Row()};
    std::get<Row>(field.data).push_back(*std::move(value));
    return true;
  }

  static DataType ItemType(const DataType& type) {
    return type.Is(TypeKind::kArray) ? type.element() : type;
  }

  bool ReadOwnText(std::string_view text, const Schema& schema, Row& fields) const {
    const auto field = std::ranges::find(schema, options_.value_tag, &Field::name);
    return field == schema.end() || Collect(Convert(text, ItemType(field->type)), field->type,
                                            fields[field - schema.begin()]);
  }

  bool ReadChild(const XmlEvent& start, const Schema& schema, Row& fields) {
    auto index = FindField(schema, options_.FieldName(start.text));
    if (!index) index = FindField(schema, options_.wildcard);
    if (!index) {
      ReadMarkup();
      return true;
    }
    const DataType& type = schema[*index].type;
    const DataType item = ItemType(type);
    if (item.Is(TypeKind::kVariant))
      return Collect(Value{ReadVariant(start)}, type, fields[*index]);
    if (item.Is(TypeKind::kStruct)) return Collect(ReadInner(start, item), type, fields[*index]);
    return Collect(ReadContent(type.Is(TypeKind::kMap) ? start : XmlEvent(), item), type,
                   fields[*index]);
  }

  Result ReadInner(const XmlEvent& start, const DataType& type) {
    Row fields;
    if (!ReadStruct(start, type.fields(), fields)) return std::nullopt;
    return Value{std::move(fields)};
  }

  /// What is left of the element at hand, as text.
  std::string ReadMarkup() {
    std::string markup;
    for (int depth = 0; at_ < events_.size();) {
      const XmlEvent& event = Next();
      if (event.kind == kEnd && depth-- == 0) break;
      if (event.kind == kText) {
        markup += event.text;
        continue;
      }
      depth += event.kind == kStart ? 1 : 0;
      markup += (event.kind == kStart ? "<" : "</") + event.text;
      for (const auto& [name, text] : event.attributes)
        markup += fmt::format(" {}=\"{}\"", name, text);
      markup += '>';
    }
    return markup;
  }

  Result ReadContent(const XmlEvent& start, const DataType& type) {
    if (type.Is(TypeKind::kString)) return Convert(ReadMarkup(), type);
    if (type.Is(TypeKind::kArray)) return std::nullopt;
    if (Peek().kind != kEnd && type.Is(TypeKind::kStruct)) return ReadInner({}, type);
    if (Peek().kind != kEnd && type.Is(TypeKind::kVariant)) return Value{ReadVariant({})};
    while (Peek().IsBlank()) Next();
    if (Peek().kind == kStart) return type.Is(TypeKind::kMap) ? ReadMap(start, type) : std::nullopt;
    Result value = Peek().kind == kEnd ? Value() : Convert(Peek().text, type);
    if (!value || Next().kind == kEnd) return value;
    while (Peek().IsBlank()) Next();
    return Next().kind == kEnd ? value : std::nullopt;
  }

  Result ReadMap(const XmlEvent& start, const DataType& type) {
    Row entries;
    std::map<std::string, std::size_t> places;
    const auto put = [&](const std::string& key, Result value) {
      const auto [place, is_new] = places.try_emplace(key, entries.size());
      if (is_new) entries.push_back({Row{{key}, {}}});
      return Store(std::move(value), std::get<Row>(entries[place->second].data)[1]);
    };
    for (const auto& [name, text] : start.attributes) {
      if (!put(options_.attribute_prefix + name, Convert(text, type.value()))) return std::nullopt;
    }
    for (const XmlEvent* event = &Next(); event->kind != kEnd; event = &Next()) {
      if (event->IsBlank()) continue;
      const bool fits = event->kind == kStart
                            ? put(options_.FieldName(event->text), ReadContent({}, type.value()))
                            : put(options_.value_tag, Convert(event->text, type.value()));
      if (!fits) return std::nullopt;
    }
    return Value{std::move(entries)};
  }

  [[nodiscard]] Result Convert(std::string_view text, const DataType& type) const {
    if (options_.trim) text = JavaTrim(text);
    if (text == options_.null_value) return Value();
    if (type.Is(TypeKind::kVariant)) return Value{TextVariant(std::string(text))};
    if (type.Is(TypeKind::kBoolean) && (text == "0" || text == "1")) return Value{text == "1"};
    if (type.Is(TypeKind::kDate)) {
      const std::optional<std::int64_t> days = times_.ReadStrictDate(text);
      return days ? Result(Value{*days}) : std::nullopt;
    }
    const Result value = ReadTextValue(text, type, times_);
    return value || !type.IsFloating() ? value : ReadLeadingNumber(text, type);
  }

  /// Spark falls back on a parser that takes thousands separators and ignores what follows.
  [[nodiscard]] Result ReadLeadingNumber(std::string_view text, const DataType& type) const {
    static const Regex kNumber(R"(\A[+-]?[\d,]*\.?\d*(?:E-?\d+)?)");
    Matches match(kNumber, text);
    std::string number(text.substr(0, match.Next() ? match.end() : 0));
    std::erase(number, ',');
    return ReadTextValue(number, type, times_);
  }

  [[nodiscard]] std::string TextVariant(const std::optional<std::string>& given) const {
    if (!given || given == options_.null_value) return ToVariant({}, TypeKind::kNull);
    const std::string_view text = options_.trim ? JavaTrim(*given) : *given;
    for (const TypeKind kind : {TypeKind::kBoolean, TypeKind::kLong}) {
      if (const Result value = ReadTextValue(text, kind, times_)) return ToVariant(*value, kind);
    }
    if (const auto exact = ReadExactDecimal(text)) return ToVariant(exact->value, exact->type);
    return ToVariant({std::string(text)}, TypeKind::kString);
  }

  std::vector<XmlEvent> events_;
  std::size_t at_ = 0;
  const XmlOptions& options_;
  const TimeFormats& times_;
};

}  // namespace

std::string XmlOptions::FieldName(std::string_view name) const {
  return std::string(ignore_namespace ? name.substr(name.rfind(':') + 1) : name);
}

std::vector<std::pair<std::string, std::optional<std::string>>> XmlOptions::AttributeFields(
    const XmlEvent& start) const {
  std::vector<std::pair<std::string, std::optional<std::string>>> fields;
  if (exclude_attributes) return fields;
  for (const auto& [name, given] : start.attributes) {
    const std::string value(trim ? JavaTrim(given) : given);
    fields.emplace_back(attribute_prefix + FieldName(name),
                        value == null_value ? std::nullopt : std::optional(value));
  }
  return fields;
}

XmlOptions ReadXmlOptions(Options given) {
  OptionReader reader(std::move(given));
  XmlOptions options = {.text = TakeTextOptions(reader)};
  for (const auto& [name, text] : {std::pair{"attributePrefix", &options.attribute_prefix},
                                   {"valueTag", &options.value_tag},
                                   {"wildcardColName", &options.wildcard},
                                   {"rowTag", &options.row_tag},
                                   {"arrayElementName", &options.array_element},
                                   {"indent", &options.indent}}) {
    *text = reader.Text(name).value_or(*text);
  }
  options.null_value = reader.Text("nullValue");
  options.exclude_attributes = reader.Flag("excludeAttribute").value_or(false);
  options.ignore_namespace = reader.Flag("ignoreNamespace").value_or(false);
  options.trim = reader.Flag("ignoreSurroundingSpaces").value_or(true);
  options.infer_types = reader.Flag("inferSchema").value_or(true);
  reader.Ignore({"rootTag", "declaration", "encoding", "charset"});
  reader.RefuseUnknown();
  return options;
}

Value ReadXml(std::string_view xml, const DataType& type, const XmlOptions& options,
              const TimeFormats& times) {
  std::vector<XmlEvent> events = ReadXmlEvents(xml);
  const bool is_xml = !events.empty();
  XmlValueReader reader(std::move(events), options, times);
  if (is_xml && type.Is(TypeKind::kVariant)) return {reader.ReadVariant(reader.Next())};
  Row fields(type.fields().size());
  const bool fits = is_xml && reader.ReadStruct(reader.Next(), type.fields(), fields);
  if (!fits && (options.text.fail_fast || type.Is(TypeKind::kVariant))) {
    throw Error(codes::kInvalidValue,
                {fmt::format("from_xml: '{}' {}", Printable(xml),
                             is_xml ? "does not fit the schema" : "is not valid XML"),
                 "correct the text, or read a struct in the mode PERMISSIVE to get NULLs"});
  }
  SetCorruptRecord(fields, type, options.text, fits ? Value() : Value{std::string(xml)});
  return {std::move(fields)};
}

}  // namespace weir::formats
