#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/regex.h"
#include "base/text.h"
#include "base/unicode.h"
#include "formats/xml_text.h"

namespace weir::formats {
namespace {

[[noreturn]] void FailToXml(std::string_view what, std::string_view text, std::string remedy) {
  throw Error(
      codes::kInvalidValue,
      {fmt::format("to_xml cannot write the {} '{}'", what, Printable(text)), std::move(remedy)});
}

/// Tags and text, indented and escaped as Spark's are.
class XmlMarkup {
 public:
  explicit XmlMarkup(std::string indent) : indent_(std::move(indent)) {}

  void Start(const std::string& name) {
    CloseStartTag();
    if (!open_.empty()) BreakLine();
    out_ += '<' + CheckedName(name);
    open_.push_back(name);
    in_start_tag_ = true;
    has_child_ = false;
  }

  void Attribute(const std::string& name, std::string_view text) {
    if (!in_start_tag_) FailToXml("late attribute", name, "rename the field");
    out_ += fmt::format(" {}=\"", CheckedName(name));
    AppendEscaped(text, /*in_attribute=*/true);
    out_ += '"';
  }

  void Text(std::string_view text) {
    CloseStartTag();
    AppendEscaped(text, /*in_attribute=*/false);
  }

  void End() {
    const std::string name = std::move(open_.back());
    open_.pop_back();
    if (has_child_) BreakLine();
    out_ += std::exchange(in_start_tag_, false) ? "/>" : fmt::format("</{}>", name);
    has_child_ = true;
    RequireTextFits(out_.size());
  }

  std::string Finish() { return std::move(out_) + (indent_.empty() ? "\n" : ""); }

 private:
  static std::string CheckedName(const std::string& name) {
    static const Regex kName(R"(\A[\p{L}_:][\p{L}\p{M}\p{Nd}_:.\-\xB7]*+\z)");
    if (!Matches(kName, name).Next()) FailToXml("name", name, "rename the field");
    return name;
  }

  void CloseStartTag() {
    if (std::exchange(in_start_tag_, false)) out_ += '>';
  }

  void BreakLine() {
    if (indent_.empty()) return;
    out_ += '\n';
    for (std::size_t i = 0; i < open_.size(); ++i) out_ += indent_;
  }

  void AppendEscaped(std::string_view text, bool in_attribute) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      const bool is_control = static_cast<unsigned char>(c) < ' ';
      if (is_control && c != '\t' && c != '\n' && c != '\r') {
        FailToXml("control character in", text, "remove it with regexp_replace");
      }
      if (c == '<' || c == '&' || (c == '"' && in_attribute)) {
        out_ += c == '"' ? "&quot;" : (c == '<' ? "&lt;" : "&amp;");
      } else if (c == '>' && !in_attribute && (i == 0 || text[i - 1] == ']')) {
        out_ += "&gt;";
      } else if (is_control && (in_attribute || c == '\r')) {
        out_ += fmt::format("&#x{:x};", static_cast<int>(c));
      } else {
        out_ += c;
      }
    }
  }

  std::string indent_;
  std::string out_;
  std::vector<std::string> open_;
  bool in_start_tag_ = false;
  bool has_child_ = false;
};

class XmlValueWriter {
 public:
  XmlValueWriter(const XmlOptions& options, const TimeFormats& times)
      : options_(options), times_(times), markup_(options.indent) {}

  std::string Write(const Value& value, const DataType& type) {
    WriteElement(options_.row_tag, value, type);
    return markup_.Finish();
  }

 private:
  struct Member {
    std::string name;
    const Value* value = nullptr;
    DataType type;
  };

  [[nodiscard]] bool IsAttribute(std::string_view name) const {
    return name.starts_with(options_.attribute_prefix) && name != options_.value_tag;
  }

  /// As a key or an attribute, a time is its inner number.
  [[nodiscard]] std::string RawText(const Value& value, const DataType& type) const {
    if (type.IsNested() || type.Is(TypeKind::kBinary)) {
      FailToXml("attribute or key of type", type.ToString(), "cast it to STRING");
    }
    const bool is_number = std::holds_alternative<std::int64_t>(value.data);
    return WriteTextValue(value, is_number ? TypeKind::kLong : type, times_);
  }

  void WriteAttribute(const std::string& name, const std::optional<std::string>& text) {
    if (text) markup_.Attribute(name.substr(options_.attribute_prefix.size()), *text);
  }

  void WriteMember(const std::string& name, const Value& value, const DataType& type) {
    if (IsAttribute(name)) {
      return WriteAttribute(name, value.IsNull() ? options_.null_value : RawText(value, type));
    }
    if (value.IsNull() || !type.Is(TypeKind::kArray)) return WriteElement(name, value, type);
    for (const Value& item : value.AsList()) WriteElement(name, item, type.element());
  }

  void WriteElement(const std::string& name, const Value& value, const DataType& type) {
    if (value.IsNull() && !options_.null_value) return;
    if (name == options_.value_tag) return WriteContent(value, type);
    if (!value.IsNull() && type.Is(TypeKind::kVariant)) {
      return WriteVariant(name, Variant(value.AsString()));
    }
    markup_.Start(name);
    WriteContent(value, type);
    markup_.End();
  }

  void WriteContent(const Value& value, const DataType& type) {
    if (value.IsNull()) return markup_.Text(options_.null_value.value_or(""));
    if (type.Is(TypeKind::kBinary) || type.Is(TypeKind::kVariant) || type.IsInterval() ||
        type.Is(TypeKind::kCalendarInterval)) {
      FailToXml("value of type", type.ToString(), "cast it to STRING");
    }
    if (!type.IsNested()) return markup_.Text(WriteTextValue(value, type, times_));
    std::vector<Member> members;
    for (const Value& item : value.AsList()) {
      if (type.Is(TypeKind::kMap)) {
        members.push_back({RawText(item.AsList()[0], type.key()), &item.AsList()[1], type.value()});
      } else if (type.Is(TypeKind::kArray)) {
        members.push_back({options_.array_element, &item, type.element()});
      } else {
        const Field& field = type.fields()[members.size()];
        members.push_back({field.name, &item, field.type});
      }
    }
    std::ranges::stable_partition(members,
                                  [this](const Member& each) { return IsAttribute(each.name); });
    for (const Member& member : members) WriteMember(member.name, *member.value, member.type);
  }

  void WriteVariant(const std::string& name, const Variant& variant) {
    if (variant.kind() == Variant::Kind::kArray) {
      for (std::size_t i = 0; i < variant.size(); ++i) {
        const bool is_array = variant.At(i).kind() == Variant::Kind::kArray;
        WriteVariant(is_array ? options_.array_element : name, variant.At(i));
      }
      return;
    }
    if (variant.kind() != Variant::Kind::kObject) return WriteScalar(name, variant.scalar());
    markup_.Start(name);
    for (const bool attributes : {true, false}) {
      for (std::size_t i = 0; i < variant.size(); ++i) {
        const std::string key(variant.Key(i));
        if (IsAttribute(key) == attributes) WriteVariant(key, variant.At(i));
      }
    }
    markup_.End();
  }

  void WriteScalar(const std::string& name, const Variant::Scalar& scalar) {
    std::optional<std::string> text = options_.null_value;
    if (scalar.type.Is(TypeKind::kBinary)) {
      text = EncodeBase64(scalar.value.AsString());
    } else if (!scalar.value.IsNull()) {
      text = WriteTextValue(scalar.value, scalar.type, times_);
    }
    if (text && IsAttribute(name)) return WriteAttribute(name, text);
    if (text && name == options_.value_tag) return markup_.Text(*text);
    markup_.Start(name);
    if (text) markup_.Text(*text);
    markup_.End();
  }

  const XmlOptions& options_;
  const TimeFormats& times_;
  XmlMarkup markup_;
};

}  // namespace

std::string WriteXml(const Value& value, const DataType& type, const XmlOptions& options,
                     const TimeFormats& times) {
  return XmlValueWriter(options, times).Write(value, type);
}

}  // namespace weir::formats
