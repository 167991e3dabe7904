#include "formats/json_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace weir::formats {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";

bool OpensString(char c, const JsonSpec& spec) {
  return c == '"' || (c == '\'' && spec.single_quotes);
}

/// Where the string that opens at `at` ends, past its quote; kNotFound if it does not.
std::size_t SkipString(std::string_view text, std::size_t at) {
  const char quote = text[at];
  for (++at; at < text.size(); ++at) {
    if (text[at] == quote) return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kNotFound;
}

/// Where the comment at `at` ends; `at` if there is none, and kNotFound if it does not end.
std::size_t SkipComment(std::string_view text, std::size_t at) {
  if (text[at] != '/') return at;
  if (text.substr(at).starts_with("//")) {
    return std::min(text.find_first_of("\r\n", at), text.size());
  }
  if (!text.substr(at).starts_with("/*")) return at;
  const std::size_t close = text.find("*/", at + 2);
  return close == kNotFound ? kNotFound : close + 2;
}

/// Where the object or array that opens at `at` ends; kNotFound if it does not.
std::size_t SkipBrackets(std::string_view text, std::size_t at, const JsonSpec& spec) {
  std::size_t depth = 0;
  while (at < text.size()) {
    const char c = text[at];
    if (OpensString(c, spec)) {
      at = SkipString(text, at);
      continue;
    }
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at + 1;
    at = std::max(at + 1, SkipComment(text, at));
  }
  return kNotFound;
}

/// Whether the text is laid out otherwise than with one object on each line; nothing if more of
/// it is needed to tell. A first line that is merely broken is followed by another object.
std::optional<bool> HoldsDocuments(std::string_view text, const JsonSpec& spec, bool last) {
  const std::optional<bool> unknown = last ? std::optional(false) : std::nullopt;
  std::size_t first = text.find_first_not_of(kSpace);
  while (first != kNotFound && SkipComment(text, first) != first) {
    first = text.find_first_not_of(kSpace, SkipComment(text, first));
  }
  if (first == kNotFound) return unknown;
  if (text[first] == '[') {
    const std::size_t element = text.find_first_not_of(kSpace, first + 1);
    if (element == kNotFound) return last ? std::optional(true) : std::nullopt;
    return std::string_view("{]/").find(text[element]) != kNotFound;
  }
  const std::size_t line_end = text.find_first_of("\r\n", first);
  if (text[first] == '{') {
    const std::string_view line = text.substr(0, line_end);
    if (const std::size_t end = SkipBrackets(line, first, spec); end != kNotFound) {
      const std::size_t next = text.find_first_not_of(" \t,", end);
      if (next == kNotFound) return unknown;
      return text[next] == '{';
    }
    const std::size_t second = text.find_first_not_of(kSpace, line_end);
    if (second == kNotFound) return unknown;
    return text[second] != '{' || Trim(line).ends_with('[') ||
           (Trim(line).ends_with(':') && SkipBrackets(text, first, spec) != kNotFound);
  }
  return text.substr(first) == "/" ? unknown : false;
}

class JsonFramer final : public Framer {
 public:
  JsonFramer(const ReadSpec& spec, const std::string& path)
      : json_(spec.json), path_(path), documents_(spec.multi_line) {}

  std::size_t Cut(Block& block, bool last) override {
    if (!documents_) documents_ = HoldsDocuments(block.text, json_, last);
    if (!documents_) return 0;
    if (!*documents_) {
      block.records.reset();
      return last ? block.text.size() : WholeLines(block.text);
    }

    const std::size_t length = CutDocuments(block.text, last, block.records.emplace());
    if (last && (length < block.text.size() || in_array_)) {
      const auto lines = CountLineEnds(std::string_view(block.text).substr(0, length));
      throw Error(codes::kMalformedFile, Location::InFile(path_, block.first_line + lines),
                  {.cause = "the JSON document is cut short, or a bracket or quote is not closed",
                   .remedy = "replace the file; or, if each line is a record, set the option "
                             "`multiLine` to false"});
    }
    return length;
  }

 private:
  std::size_t CutDocuments(std::string_view text, bool last, std::vector<Block::Span>& records) {
    std::size_t length = 0;
    for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n,", length)) != kNotFound;) {
      if (text[at] == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
        length = at + 1;
        continue;
      }
      const std::size_t comment_end = SkipComment(text, at);
      const std::size_t end = comment_end == at ? SkipValue(text, at) : comment_end;
      if (end == kNotFound || (end == text.size() && !last)) return length;
      if (comment_end == at || !json_.comments) records.push_back({.start = at, .end = end});
      length = end;
    }
    return last ? text.size() : length;
  }

  /// Text that is no object, array or string reaches to the end of its line or array element.
  [[nodiscard]] std::size_t SkipValue(std::string_view text, std::size_t at) const {
    if (text[at] == '{' || text[at] == '[') return SkipBrackets(text, at, json_);
    if (text[at] == '"') return SkipString(text, at);
    return std::min(text.find_first_of(in_array_ ? ",]\r\n" : "\r\n", at + 1), text.size());
  }

  const JsonSpec& json_;
  const std::string& path_;
  std::optional<bool> documents_;
  bool in_array_ = false;
};

/// `inner` is what stood between a string's quotes.
void AppendStandardString(std::string& out, std::string_view inner, const JsonSpec& spec) {
  out += '"';
  for (std::size_t i = 0; i < inner.size(); ++i) {
    if (inner[i] == '\\') {
      ++i;
      const bool standard = std::string_view("\"\\/bfnrtu").find(inner[i]) != kNotFound;
      const bool needless = spec.any_escape || (inner[i] == '\'' && spec.single_quotes);
      if (standard || !needless) out += '\\';
    } else if (inner[i] == '"') {
      out += '\\';
    }
    const bool control = static_cast<unsigned char>(inner[i]) < ' ';
    if (control && spec.control_characters) {
      out += fmt::format("\\u{:04x}", static_cast<int>(inner[i]));
    } else {
      out += inner[i];
    }
  }
  out += '"';
}

std::size_t SkipName(std::string_view text, std::size_t at) {
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 0x7F;
  };
  while (at < text.size() && in_name(text[at])) ++at;
  return at;
}

}  // namespace

std::unique_ptr<Framer> MakeJsonFramer(const ReadSpec& spec, const std::string& path) {
  return std::make_unique<JsonFramer>(spec, path);
}

bool IsUnclosed(std::string_view text, const JsonSpec& spec) {
  return (text.starts_with('{') || text.starts_with('[')) &&
         SkipBrackets(text, 0, spec) == kNotFound;
}

std::string_view FirstJsonValue(std::string_view text, const JsonSpec& spec) {
  text = Trim(text);
  if (text.starts_with('{') || text.starts_with('['))
    return text.substr(0, SkipBrackets(text, 0, spec));
  const bool is_string = !text.empty() && OpensString(text[0], spec);
  return text.substr(0, is_string ? SkipString(text, 0) : text.find_first_of(kSpace));
}

std::string ToStandardJson(std::string_view text, const JsonSpec& spec) {
  std::string out;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    if (OpensString(text[at], spec)) {
      end = SkipString(text, at);
      if (end == kNotFound) return std::string(text);
      AppendStandardString(out, text.substr(at + 1, end - at - 2), spec);
    } else if (end = SkipComment(text, at); spec.comments && end != at) {
      if (end == kNotFound) return std::string(text);
      out += ' ';
    } else {
      end = SkipName(text, at);
      const bool quote = spec.unquoted_names && end > at && Trim(text.substr(end)).starts_with(':');
      end = std::max(end, at + 1);
      if (quote) out += '"';
      out += text.substr(at, end - at);
      if (quote) out += '"';
    }
  }
  return out;
}

}  // namespace weir::formats
