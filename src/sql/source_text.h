#pragma once

// From a file to the text of each statement, with `${}` filled in and a way back to the file.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace weir::sql {

/// The most SQL in one file, and in one statement once its parameters are filled in.
inline constexpr std::size_t kMaxSqlBytes = std::size_t{16} << 20U;

/// The length of the comment, or of the string or name in quotes, that starts at `at`; 0 if none
/// does, and nothing if it is never closed.
std::optional<std::size_t> CommentLength(std::string_view text, std::size_t at);
std::optional<std::size_t> QuotedLength(std::string_view text, std::size_t at);

/// The text of one statement.
class SourceText {
 public:
  /// Text that came from a string. Every part of it is blamed on `location`.
  SourceText(std::string_view text, Location location);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// Where the user wrote what is now [begin, end) of the text.
  [[nodiscard]] Location Locate(std::size_t begin, std::size_t end) const;
  /// What the user wrote there. It never shows a parameter's value, which may be a secret.
  [[nodiscard]] std::string_view Written(std::size_t begin, std::size_t end) const;

 private:
  friend class StatementSplitter;

  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  struct Substitution {
    Span value;      ///< In the text.
    Span reference;  ///< In the file.
  };

  /// Where in the file the byte at `offset` came from: one byte, or a whole `${key}`.
  [[nodiscard]] Span Origin(std::size_t offset) const;
  [[nodiscard]] Span Origin(std::size_t begin, std::size_t end) const;
  [[nodiscard]] Location LocateInFile(Span span) const;

  std::string text_;
  Location location_;
  std::shared_ptr<const std::vector<std::size_t>> line_starts_;  ///< Null for text from a string.
  std::size_t file_offset_ = 0;
  std::vector<Substitution> substitutions_;
};

/// Cuts a file at semicolons and at a notebook's cell breaks. Statements are taken one by one
/// because a SET changes the parameters of those that follow.
class StatementSplitter {
 public:
  /// Refuses a file that is too large or is in UTF-16.
  explicit StatementSplitter(std::shared_ptr<const SourceFile> file);

  /// Nothing at the end of the file. A statement may be only space and comments.
  std::optional<SourceText> Next(const std::map<std::string, std::string>& parameters);

 private:
  /// Copies the file up to `end` into `statement`, filling in parameters.
  void Substitute(std::size_t end, const std::map<std::string, std::string>& parameters,
                  SourceText& statement);

  std::shared_ptr<const SourceFile> file_;
  std::shared_ptr<const std::vector<std::size_t>> line_starts_;
  std::size_t position_ = 0;
};

/// Throws kUnknownParameter, suggesting one of the keys of `defined`.
[[noreturn]] void FailUnknownParameter(std::string_view key,
                                       const std::map<std::string, std::string>& defined,
                                       const Location& location, std::string remedy);

}  // namespace weir::sql
