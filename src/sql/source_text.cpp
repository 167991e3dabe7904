#include "sql/source_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"

namespace weir::sql {
namespace {

using Definitions = std::map<std::string, std::string>;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kCellBreak = "-- COMMAND ----------";
constexpr std::size_t kLongestKey = 1024;
constexpr int kMostNestedReferences = 200;

[[noreturn]] void FailTooLarge(const Location& location) {
  throw Error(codes::kLimitExceeded, location,
              {.cause = fmt::format("the SQL is over {} MiB", kMaxSqlBytes >> 20U),
               .remedy = "split it into several files, and read data from data files"});
}

/// The key of the `${key}` that starts `text`, if one does.
std::optional<std::string_view> ReferencedKey(std::string_view text) {
  if (!text.starts_with("${")) return std::nullopt;
  const std::size_t end = text.substr(0, kLongestKey).find_first_of("} \t\r\n");
  if (end == std::string_view::npos || end == 2 || text[end] != '}') return std::nullopt;
  return text.substr(2, end - 2);
}

/// Appends a parameter's value, in which references to other parameters are filled in too.
void AppendValue(std::string_view value, const Definitions& parameters, const Location& location,
                 int& references, std::string& out) {
  while (!value.empty()) {
    const auto key = ReferencedKey(value);
    const auto found = key ? parameters.find(std::string(*key)) : parameters.end();
    if (found == parameters.end()) {
      out += value.front();
      value.remove_prefix(1);
      continue;
    }
    if (++references > kMostNestedReferences) {
      throw Error(codes::kLimitExceeded, location,
                  {.cause = fmt::format("this parameter leads to over {} others, or to itself",
                                        kMostNestedReferences),
                   .remedy = fmt::format("check the value of '{}'", Printable(found->first))});
    }
    AppendValue(found->second, parameters, location, references, out);
    value.remove_prefix(found->first.size() + 3);
  }
  if (out.size() > kMaxSqlBytes) FailTooLarge(location);
}

bool StartsRawString(std::string_view text, std::size_t quote) {
  if (quote == 0 || (text[quote - 1] != 'r' && text[quote - 1] != 'R')) return false;
  if (quote == 1) return true;
  const char before = text[quote - 2];
  return !IsAsciiLetter(before) && !IsAsciiDigit(before) && before != '_';
}

}  // namespace

std::optional<std::size_t> CommentLength(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("--")) return std::min(rest.find_first_of("\r\n"), rest.size());
  if (!rest.starts_with("/*")) return 0;
  std::size_t open = 1;
  for (std::size_t i = 2; i + 1 < rest.size(); ++i) {
    const std::string_view pair = rest.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    open = pair == "/*" ? open + 1 : open - 1;
    if (open == 0) return i + 2;
    ++i;
  }
  return std::nullopt;
}

std::optional<std::size_t> QuotedLength(std::string_view text, std::size_t at) {
  const char quote = text[at];
  if (quote != '\'' && quote != '"' && quote != '`') return 0;
  const bool raw = quote != '`' && StartsRawString(text, at);
  for (std::size_t i = at + 1; i < text.size(); ++i) {
    const bool escapes = text[i] == '\\' && quote != '`';
    const bool doubled = text[i] == quote && i + 1 < text.size() && text[i + 1] == quote;
    if (!raw && (escapes || doubled)) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1 - at;
    }
  }
  return std::nullopt;
}

SourceText::SourceText(std::string_view text, Location location) : location_(std::move(location)) {
  if (text.size() > kMaxSqlBytes) FailTooLarge(location_);
  text_ = text;
}

Location SourceText::Locate(std::size_t begin, std::size_t end) const {
  return line_starts_ ? LocateInFile(Origin(begin, end)) : location_;
}

std::string_view SourceText::Written(std::size_t begin, std::size_t end) const {
  if (!line_starts_) return std::string_view(text_).substr(begin, end - begin);
  const Span span = Origin(begin, end);
  return std::string_view(location_.file->text).substr(span.begin, span.end - span.begin);
}

SourceText::Span SourceText::Origin(std::size_t offset) const {
  const auto after =
      std::partition_point(substitutions_.begin(), substitutions_.end(),
                           [offset](const Substitution& s) { return s.value.begin <= offset; });
  std::size_t origin = file_offset_ + offset;
  if (after != substitutions_.begin()) {
    const Substitution& last = *std::prev(after);
    if (offset < last.value.end) return last.reference;
    origin = last.reference.end + (offset - last.value.end);
  }
  return {origin, origin + 1};
}

SourceText::Span SourceText::Origin(std::size_t begin, std::size_t end) const {
  const std::size_t first = Origin(begin).begin;
  return {first, end > begin ? Origin(end - 1).end : first};
}

Location SourceText::LocateInFile(Span span) const {
  const std::string& file = location_.file->text;
  const auto next_line = std::upper_bound(line_starts_->begin(), line_starts_->end(), span.begin);
  std::size_t line_end = next_line == line_starts_->end() ? file.size() : *next_line - 1;
  if (line_end > span.begin && file[line_end - 1] == '\r') --line_end;
  const std::size_t end = std::max(std::min(span.end, line_end), span.begin + 1);
  return {.file = location_.file,
          .line = next_line - line_starts_->begin(),
          .column = static_cast<int>(span.begin - *std::prev(next_line)) + 1,
          .length = static_cast<int>(end - span.begin)};
}

StatementSplitter::StatementSplitter(std::shared_ptr<const SourceFile> file)
    : file_(std::move(file)) {
  const std::string_view text = file_->text;
  if (text.size() > kMaxSqlBytes) FailTooLarge({.file = file_});
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Error(codes::kSyntax, {.file = file_},
                {.cause = "the file is in UTF-16, or is not text", .remedy = "save it as UTF-8"});
  }
  if (text.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();

  std::vector<std::size_t> starts = {0};
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') starts.push_back(i + 1);
  }
  line_starts_ = std::make_shared<const std::vector<std::size_t>>(std::move(starts));
}

std::optional<SourceText> StatementSplitter::Next(const Definitions& parameters) {
  const std::string_view file = file_->text;
  if (position_ >= file.size()) return std::nullopt;
  SourceText statement("", {.file = file_});
  statement.line_starts_ = line_starts_;
  statement.file_offset_ = position_;

  // What is left unclosed takes the rest of the file, and the lexer reports it.
  while (position_ < file.size()) {
    const std::size_t rest = file.size() - position_;
    const std::string_view comment =
        file.substr(position_, CommentLength(file, position_).value_or(rest));
    if (file[position_] == ';' || Trim(comment) == kCellBreak) {
      position_ += std::max<std::size_t>(comment.size(), 1);
      break;
    }
    statement.text_ += comment;
    position_ += comment.size();
    if (!comment.empty()) continue;
    const std::size_t quoted = QuotedLength(file, position_).value_or(rest);
    Substitute(position_ + std::max<std::size_t>(quoted, 1), parameters, statement);
  }
  return statement;
}

void StatementSplitter::Substitute(std::size_t end, const Definitions& parameters,
                                   SourceText& statement) {
  const std::string_view file = file_->text;
  std::string& out = statement.text_;
  while (position_ < end) {
    const auto key = ReferencedKey(file.substr(position_));
    if (!key) {
      out += file[position_++];
      continue;
    }
    const SourceText::Span reference = {position_, position_ + key->size() + 3};
    const Location location = statement.LocateInFile(reference);
    const auto found = parameters.find(std::string(*key));
    if (found == parameters.end()) {
      FailUnknownParameter(*key, parameters, location,
                           "define it under 'configuration', with --conf, or with SET");
    }
    const std::size_t begin = out.size();
    int references = 0;
    AppendValue(found->second, parameters, location, references, out);
    statement.substitutions_.push_back({.value = {begin, out.size()}, .reference = reference});
    position_ = reference.end;
  }
}

void FailUnknownParameter(std::string_view key, const Definitions& defined,
                          const Location& location, std::string remedy) {
  std::vector<std::string> keys;
  keys.reserve(defined.size());
  for (const auto& [name, value] : defined) keys.push_back(name);
  throw Error(codes::kUnknownParameter, location,
              {.cause = fmt::format("the parameter '{}' is not defined", Printable(key)),
               .remedy = DidYouMean(key, keys, std::move(remedy))});
}

}  // namespace weir::sql
