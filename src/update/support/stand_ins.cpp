#include "update/support/stand_ins.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "sql/parser.h"

namespace weir::update::support {
namespace {

constexpr std::string_view kMark = "weir_parameter_";
/// What is tried in turn where the grammar takes no name.
constexpr std::array kOtherValues = {"1", "2000-01-01", "1 day", "STRING", "DAY", "'a'", "=", ""};

/// The keys of each `${key}` in `text`.
std::vector<std::string> KeysIn(std::string_view text) {
  std::vector<std::string> keys;
  for (std::size_t at = text.find("${"); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of("} \t\r\n", at);
    if (end == std::string_view::npos) break;
    if (text[end] == '}') keys.emplace_back(text.substr(at + 2, end - at - 2));
    at = text.find("${", end);
  }
  return keys;
}

std::string_view LineAt(const Location& location) {
  if (!location.file || location.line < 1) return {};
  std::string_view rest = location.file->text;
  for (std::int64_t line = 1; line < location.line; ++line) {
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

bool IsAfter(const Location& a, const Location& b) {
  return std::pair(a.line, a.column) > std::pair(b.line, b.column);
}

class StandIns {
 public:
  StandIns(std::shared_ptr<const SourceFile> file, const std::map<std::string, std::string>& known)
      : file_(std::move(file)), known_(known), parameters_{known, known} {
    for (const std::string& key : KeysIn(file_->text)) parameters_.text.emplace(key, NewName());
  }

  std::vector<sql::Statement> Parse() {
    while (const std::optional<Error> error = Try()) {
      if (!Define(*error) && !Vary(*error)) throw Error(*error);
    }
    return std::move(statements_);
  }

 private:
  std::string NewName() { return fmt::format("{}{}_", kMark, ++names_); }

  std::optional<Error> Try() {
    try {
      statements_ = sql::ParsePipelineFile(file_, parameters_);
      return std::nullopt;
    } catch (const Error& error) {
      return error;
    }
  }

  /// Only the parser can tell a `:key` from a path into JSON.
  bool Define(const Error& error) {
    const std::string_view written = TextAt(error.location());
    if (!error.Is(codes::kUnknownParameter) || !written.starts_with(':')) return false;
    std::string key(Trim(written.substr(1)));
    std::erase(key, '`');
    return parameters_.named.emplace(key, NewName()).second;
  }

  /// Finds a value for a parameter on the error's line with which the parser gets further.
  bool Vary(const Error& error) {
    for (const std::string& key : KeysIn(LineAt(error.location()))) {
      if (known_.contains(key)) continue;
      std::string& value = parameters_.text[key];
      const std::string before = value;
      for (const char* other : kOtherValues) {
        value = other;
        const std::optional<Error> next = Try();
        if (!next || IsAfter(next->location(), error.location())) return true;
      }
      value = before;
    }
    return false;
  }

  std::shared_ptr<const SourceFile> file_;
  const std::map<std::string, std::string>& known_;
  sql::Parameters parameters_;
  std::vector<sql::Statement> statements_;
  int names_ = 0;
};

}  // namespace

std::vector<sql::Statement> ParseWithStandIns(const std::shared_ptr<const SourceFile>& file,
                                              const std::map<std::string, std::string>& known) {
  return StandIns(file, known).Parse();
}

std::string StandIn() { return std::string(kMark) + "0"; }

bool HasStandIn(std::string_view text) { return ToLower(text).find(kMark) != std::string::npos; }

std::string_view TextAt(const Location& location) {
  const std::string_view line = LineAt(location);
  if (location.column < 1 || std::cmp_greater(location.column, line.size())) return {};
  return line.substr(static_cast<std::size_t>(location.column) - 1,
                     static_cast<std::size_t>(location.length));
}

}  // namespace weir::update::support
