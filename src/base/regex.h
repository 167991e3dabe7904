#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// A regular expression in Java's syntax, as Spark's are. Immutable and cheap to copy. Texts must
/// be UTF-8. A search throws kLimitExceeded rather than backtrack for ever.
class Regex {
 public:
  /// Throws kInvalidRegex, or kUnsupported for the little that only Java can run.
  explicit Regex(std::string_view pattern);

  [[nodiscard]] const std::string& pattern() const;
  [[nodiscard]] std::size_t group_count() const;

  /// Appends `text` to `out` with each match replaced. In `replacement`, $1 and ${name} are groups
  /// and a backslash quotes the next character. Throws kInvalidRegex.
  void ReplaceAll(std::string_view text, std::string_view replacement, std::string& out) const;
  /// The parts of `text` between matches, empty ones too; at most `limit` if that is positive.
  [[nodiscard]] std::vector<std::string_view> Split(std::string_view text, int limit) const;

 private:
  friend class Matches;
  struct Program;
  std::shared_ptr<const Program> program_;
};

/// A cursor over the matches in a text. The regex and the text must outlive it.
class Matches {
 public:
  Matches(const Regex& regex, std::string_view text);
  Matches(const Matches&) = delete;
  Matches& operator=(const Matches&) = delete;
  ~Matches();

  /// Moves to the first or the next match, if there is one.
  bool Next();

  /// Where the match is in the text, in bytes.
  [[nodiscard]] std::size_t start() const { return bounds_[0]; }
  [[nodiscard]] std::size_t end() const { return bounds_[1]; }
  /// Group 0 is the whole match. Nothing for a group that took no part in it.
  [[nodiscard]] std::optional<std::string_view> Group(std::size_t number) const;
  [[nodiscard]] std::optional<std::string_view> Group(std::string_view name) const;

 private:
  bool MatchFrom(std::size_t offset, bool may_be_empty_there);

  const Regex::Program& program_;
  std::string_view text_;
  void* match_data_;           ///< PCRE2's.
  const std::size_t* bounds_;  ///< The start and the end of each group.
  bool has_matched_ = false;
};

}  // namespace weir
