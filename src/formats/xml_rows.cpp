#include "formats/xml_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/cancel.h"
#include "base/scanner.h"
#include "base/text.h"
#include "formats/framing.h"
#include "formats/xml_stream.h"

namespace weir::formats {
namespace {

/// Put around all elements, since exports often have rows and no root.
constexpr std::string_view kOuterElement = "end-of-file";

/// Where the first element starts, unless a DTD comes before it.
std::optional<std::size_t> FirstElement(std::string_view text) {
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (!rest.starts_with("<?") && !rest.starts_with("<!")) return at;
    if (rest.starts_with("<!") && !rest.starts_with("<!--")) break;
    at = text.find(rest[1] == '?' ? "?>" : "-->", at);
    if (at == std::string_view::npos) break;
  }
  return std::nullopt;
}

/// Empty for the encodings that are detected anyway, and which editors leave declared wrongly.
std::string DeclaredEncoding(storage::Storage& storage, const InputFile& file) {
  std::string head;
  OpenUnpacked(storage, file)->Append(head, kHeadBytes);
  const std::string declaration = ToLower(Trim(head.substr(0, head.find("?>"))));
  const std::size_t key = declaration.find("encoding");
  if (!declaration.starts_with("<?xml") || key == std::string::npos) return "";
  Scanner in(std::string_view(declaration).substr(key));
  const auto is_no_quote = [](char c) { return c != '"' && c != '\''; };
  in.TakeWhile(is_no_quote);
  in.Skip(in.AtEnd() ? 0 : 1);
  std::string name(in.TakeWhile(is_no_quote));
  if (name.starts_with("utf") || name.ends_with("ascii") || name == "iso-8859-1" ||
      name == "windows-1252") {
    return "";
  }
  if (IsKnownEncoding(name)) return name;
  throw Error(codes::kUnsupported, Location::InFile(file.path, 1),
              {.cause = fmt::format("the file declares the unknown encoding '{}'", Printable(name)),
               .remedy = "set the option `encoding` to its encoding"});
}

class XmlRows final : public ByteStream, XmlHandler {
 public:
  XmlRows(storage::Storage& storage, const InputFile& file, const ReadSpec& spec, Remarks& remarks)
      : xml_(spec.xml),
        path_(file.path),
        remarks_(remarks),
        text_(OpenText(storage, file,
                       spec.encoding.empty() ? DeclaredEncoding(storage, file) : spec.encoding,
                       remarks.About(file.path))),
        parser_(*this, file.path, "", /*is_utf8=*/true) {}

  bool Append(std::string& out, std::size_t bytes) override {
    while (more_ && rows_.size() < bytes) {
      ThrowIfCancelled();
      std::string piece;
      more_ = text_->Append(piece, kStepBytes);
      if (!std::exchange(has_begun_, true)) Begin(piece);
      if (!more_ && is_wrapped_) piece += fmt::format("</{}>", kOuterElement);
      parser_.Feed(piece, !more_);
      if (!more_ && !has_rows_) TellNoRows();
    }
    out += std::exchange(rows_, {});
    return more_;
  }

 private:
  /// An open element of a row.
  struct Element {
    std::string text;
    bool is_nil = false;
    struct Member {
      std::string json;  ///< Its values, with commas between.
      bool repeats = false;
    };
    std::map<std::string, Member> members;

    void Add(std::string name, std::string_view json) {
      Member& member = members[std::move(name)];
      member.repeats = !member.json.empty();
      member.json.append(member.repeats ? "," : "").append(json);
    }
  };

  void Begin(std::string& piece) {
    // Nothing may come before the declaration, but blank lines often do.
    const std::size_t blank = std::min(piece.find_first_not_of(" \t\r\n"), piece.size());
    line_ -= CountLineEnds(std::string_view(piece).substr(0, blank));
    piece.erase(0, blank);
    if (!piece.starts_with('<')) {
      throw DamagedFile(path_, fmt::format("the file is not XML, as it starts with '{}'",
                                           Printable(piece, kQuotedStart)));
    }
    const auto first = FirstElement(piece);
    is_wrapped_ = first.has_value();
    if (first) piece.insert(*first, fmt::format("<{}>", kOuterElement));
  }

  [[nodiscard]] std::string NameOf(XmlName name) const {
    if (name.prefix.empty() || xml_.ignore_namespace) return std::string(name.local);
    return fmt::format("{}:{}", name.prefix, name.local);
  }

  [[nodiscard]] bool IsRow(XmlName name) const {
    return EqualsIgnoreCase(name.local, xml_.row_tag) ||
           (!name.prefix.empty() &&
            EqualsIgnoreCase(fmt::format("{}:{}", name.prefix, name.local), xml_.row_tag));
  }

  [[nodiscard]] std::string ToValue(std::string_view text) const {
    if (xml_.trim) text = Trim(text);
    if (text == xml_.null_value) return "null";
    std::string json;
    AppendJsonString(json, text);
    return json;
  }

  void Weigh(std::size_t bytes) {
    row_bytes_ += bytes;
    if (row_bytes_ > kMaxRecordBytes) throw RecordTooLong(Location::InFile(path_, parser_.line()));
  }

  void OnStart(XmlName name, std::span<const XmlAttribute> attributes) override {
    constexpr std::size_t kNamesTold = 8;
    // In `<Order><order>`, the first was no row after all.
    if (open_.size() == 1 && !has_rows_ && !is_exact_ && name.local == xml_.row_tag) open_.clear();
    if (open_.empty() && !IsRow(name)) {
      if (others_.size() < kNamesTold && name.local != kOuterElement)
        others_repeat_ |= !others_.insert(NameOf(name)).second;
      return;
    }
    if (open_.empty()) {
      is_exact_ = name.local == xml_.row_tag;
      for (; line_ < parser_.line(); ++line_) rows_ += '\n';
      row_bytes_ = 0;
    }
    constexpr std::size_t kOverhead = 16;
    Weigh(name.local.size() + kOverhead);
    Element& element = open_.emplace_back();
    if (attributes.size() > kMaxColumns) throw TooManyColumns(path_);
    for (const auto& [key, value] : attributes) {
      Weigh(key.local.size() + value.size() + kOverhead);
      if (key.local == "nil" && !key.prefix.empty()) {
        element.is_nil = value == "true" || value == "1";
      } else if (!xml_.exclude_attributes) {
        element.Add(xml_.attribute_prefix + NameOf(key), ToValue(value));
      }
    }
  }

  void OnText(std::string_view piece) override {
    if (open_.empty()) return;
    Weigh(piece.size());
    open_.back().text += piece;
  }

  void OnEnd(XmlName name) override {
    if (open_.empty()) return;
    Element element = std::move(open_.back());
    open_.pop_back();
    if (open_.empty()) {
      rows_ += ToObject(element) + kRecordEnd;
      has_rows_ = true;
    } else if (!element.members.empty()) {
      open_.back().Add(NameOf(name), ToObject(element));
    } else {
      open_.back().Add(NameOf(name), element.is_nil ? "null" : ToValue(element.text));
    }
    if (!open_.empty() && open_.back().members.size() > kMaxColumns) throw TooManyColumns(path_);
  }

  std::string ToObject(Element& element) const {
    if (!Trim(element.text).empty()) element.Add(xml_.value_tag, ToValue(element.text));
    std::string json = "{";
    for (const auto& [name, member] : element.members) {
      if (json.size() > 1) json += ',';
      AppendJsonString(json, name);
      json.append(member.repeats ? ":[" : ":").append(member.json);
      if (member.repeats) json += ']';
    }
    return json + '}';
  }

  /// A root alone is an export of nothing. With more, the option may be wrong, and
  /// it is if something else repeats.
  void TellNoRows() const {
    if (others_.size() < 2 && !xml_.row_tag.empty()) return;
    const std::string seen = Printable(ListNames({others_.begin(), others_.end()}));
    if (xml_.row_tag.empty()) {
      throw Error(codes::kInvalidOption, Location::InFile(path_),
                  {.cause = "XML files need the option `rowTag`",
                   .remedy = "set it to the element that holds one row; the file has " + seen});
    }
    const std::string lack = fmt::format("no element is named '{}', as the option `rowTag` says",
                                         Printable(xml_.row_tag));
    if (others_repeat_) {
      throw Error(
          codes::kMalformedFile, Location::InFile(path_),
          {.cause = lack, .remedy = "correct the option, or move the file away; it has " + seen});
    }
    remarks_.Add(Notice::Level::kWarning, path_, 0, lack + "; the file has", seen);
  }

  static constexpr std::size_t kQuotedStart = 20;

  const XmlSpec& xml_;
  const std::string& path_;
  Remarks& remarks_;
  std::unique_ptr<ByteStream> text_;
  XmlStream parser_;
  bool more_ = true;
  bool has_begun_ = false;
  bool is_wrapped_ = false;
  bool has_rows_ = false;
  bool is_exact_ = false;  // The open row is named as the option is, in the same case.
  bool others_repeat_ = false;
  std::set<std::string> others_;  // Some names of the elements outside rows.
  std::vector<Element> open_;
  std::size_t row_bytes_ = 0;
  std::string rows_;
  std::int64_t line_ = 1;  // That `rows_` has reached, as the parser counts.
};

}  // namespace

std::unique_ptr<ByteStream> OpenXmlRows(storage::Storage& storage, const InputFile& file,
                                        const ReadSpec& spec, Remarks& remarks) {
  return std::make_unique<XmlRows>(storage, file, spec, remarks);
}

}  // namespace weir::formats
