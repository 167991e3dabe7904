#include "base/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/secrets.h"
#include "base/text.h"
#include "base/unicode.h"

namespace weir {
namespace {

constexpr std::size_t kContextBytes = 100;

bool IsContinuationByte(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

std::string_view LineOf(std::string_view text, std::int64_t line) {
  for (; line > 1; --line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// Whether a JAAS value, after its opening quote, only refers to a secret.
bool IsReferenceToSecret(std::string_view value) {
  if (value.starts_with("{{secrets/") || value.starts_with("${")) return true;
  if (!value.starts_with('\'') && !value.starts_with('"')) return false;
  const std::string_view rest = Trim(value.substr(1));
  return rest.starts_with("||") || rest.starts_with("+ ");
}

/// The value that `rest`, which follows a name, gives it: `="v"`, `=v`, `` ` => 'v'`` or, if it is
/// an option's name, `", "v"` and `": "v"`. Empty if there is none.
std::string_view AssignedValue(std::string_view rest, bool is_option) {
  const auto take = [&](std::string_view characters) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  };
  const bool is_quoted = !take("`'\"").empty();
  take(" \t");
  const std::string_view sign = take(is_quoted && is_option ? "=>:," : "=>");
  if (sign.empty() || sign.starts_with('>')) return {};
  const bool is_spaced = !take(" \t").empty();
  if (rest.starts_with("r'") || rest.starts_with("r\"")) rest.remove_prefix(1);
  std::string quote(take("\\"));
  quote += take(rest.starts_with('"') ? "\"" : "'");
  if (IsReferenceToSecret(rest)) return {};
  if (quote.empty())
    return is_spaced || sign != "=" ? "" : rest.substr(0, rest.find_first_of(" \t;'\""));
  std::size_t end = 0;
  while (end < rest.size() && !rest.substr(end).starts_with(quote))
    end += rest[end] == '\\' ? 2U : 1U;
  return rest.substr(0, end);
}

/// Puts a star for each byte of a literal password. Code that does not parse has told Redact of
/// none.
std::string MaskPasswords(std::string_view text) {
  std::string masked(text);
  const std::string lower = ToLower(text);
  for (const std::string_view name : {"password", "clientsecret"}) {
    for (std::size_t at = 0; (at = lower.find(name, at)) != std::string::npos; at += name.size()) {
      const std::string_view value =
          AssignedValue(text.substr(at + name.size()), at > 0 && text[at - 1] == '.');
      if (value.empty()) continue;
      std::fill_n(masked.begin() + (value.data() - text.data()), value.size(), '*');
    }
  }
  return masked;
}

bool HasPassword(const Location& location) {
  if (!location.file || location.line <= 0) return false;
  const std::string_view line = LineOf(location.file->text, location.line);
  return MaskPasswords(line) != line;
}

/// The place's line with a caret under it. A very long line is cut around the caret.
std::string Quote(const Location& location) {
  if (!location.file || location.line <= 0) return "";
  const std::string line = MaskPasswords(LineOf(location.file->text, location.line));
  if (line.empty()) return "";

  const auto caret = std::min<std::size_t>(std::max(location.column, 1) - 1, line.size());
  std::size_t begin = caret > kContextBytes ? caret - kContextBytes : 0;
  std::size_t end = std::min(line.size(), caret + kContextBytes);
  while (begin < caret && IsContinuationByte(line[begin])) ++begin;
  while (end < line.size() && IsContinuationByte(line[end])) ++end;
  std::string shown = line.substr(begin, end - begin);
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');

  const std::string number = std::to_string(location.line);
  std::string quote = fmt::format("\n  {} | {}", number, shown);
  if (location.column > 0) {
    const std::size_t indent = CountCharacters(line.substr(begin, caret - begin));
    const std::size_t width =
        CountCharacters(line.substr(caret, std::min<std::size_t>(location.length, end - caret)));
    quote += fmt::format("\n  {} | {}{}", std::string(number.size(), ' '), std::string(indent, ' '),
                         std::string(std::max<std::size_t>(width, 1), '^'));
  }
  return quote;
}

std::string Report(ErrorCode code, const Location& location, const Explanation& explanation) {
  std::string report = location.file ? location.ToString() + ": " : "";
  report += fmt::format("error[{}]: {}{}", code.name, explanation.cause, Quote(location));
  if (!explanation.detail.empty()) {
    for (const std::string& line : Split(explanation.detail, '\n')) report += "\n  " + line;
  }
  if (!explanation.remedy.empty()) report += "\n  help: " + explanation.remedy;
  return report;
}

}  // namespace

Location Location::InFile(std::string path, std::int64_t line) {
  return {.file = std::make_shared<SourceFile>(SourceFile{.path = std::move(path)}), .line = line};
}

std::string Location::ToString() const {
  if (!file) return "";
  if (line <= 0) return file->path;
  if (column <= 0) return fmt::format("{}:{}", file->path, line);
  return fmt::format("{}:{}:{}", file->path, line, column);
}

bool IsInPython(const Location& location) {
  const std::string path = location.file ? ToLower(location.file->path) : "";
  return location.column == 0 && (path.ends_with(".py") || path.ends_with(".ipynb"));
}

Error::Error(ErrorCode code, Location location, Explanation explanation) {
  for (std::string* text : {&explanation.cause, &explanation.remedy, &explanation.detail})
    *text = Redact(std::move(*text));
  // A syntax error may cite the very text that holds it.
  if (HasPassword(location)) explanation.cause = MaskPasswords(explanation.cause);
  std::string report = Redact(Report(code, location, explanation));
  data_ = std::make_shared<Data>(
      Data{std::string(code.name), std::move(location), std::move(explanation), std::move(report)});
}

Error::Error(ErrorCode code, Explanation explanation) : Error(code, {}, std::move(explanation)) {}

Error Error::OrAt(const Location& location) const {
  return data_->location.file ? *this : Error({data_->code}, location, data_->explanation);
}

Error Error::WithRemedy(std::string remedy) const {
  return {{code()}, location(), {cause(), std::move(remedy), data_->explanation.detail}};
}

void Require(bool holds, std::string_view invariant) {
  if (holds) return;
  throw Error(codes::kInternal, {.cause = fmt::format("a check inside weir failed: {}", invariant),
                                 .remedy = "this is a defect in weir; please report it"});
}

}  // namespace weir
