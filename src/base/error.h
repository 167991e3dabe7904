#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "base/error_codes.h"

namespace weir {

/// A file that errors point into.
struct SourceFile {
  std::string path;  ///< As shown to the user.
  std::string text;  ///< Empty for a data file, whose lines are not quoted.
};

/// A span within one line of a file. The default is "nowhere".
struct Location {
  std::shared_ptr<const SourceFile> file;
  std::int64_t line = 0;  ///< From 1; 0 means the whole file.
  int column = 0;         ///< In bytes, from 1; 0 means the whole line.
  int length = 0;         ///< In bytes.

  /// A place in a file whose text is not at hand.
  static Location InFile(std::string path, std::int64_t line = 0);

  /// "path:line:column", as far as it is known.
  [[nodiscard]] std::string ToString() const;
};

/// For a remedy in the user's language. A place in SQL has a column, and one in Python has none.
bool IsInPython(const Location& location);

struct Explanation {
  std::string cause;   ///< One clause, in lower case, with no full stop.
  std::string remedy;  ///< What the user can do about it, in the same style.
  std::string detail;  ///< Lines to show between the two, such as a traceback.
};

/// The only exception that weir throws on purpose.
class Error : public std::exception {
 public:
  Error(ErrorCode code, Location location, Explanation explanation);
  Error(ErrorCode code, Explanation explanation);

  [[nodiscard]] bool Is(ErrorCode code) const { return data_->code == code.name; }
  [[nodiscard]] const std::string& code() const { return data_->code; }
  [[nodiscard]] const Location& location() const { return data_->location; }
  [[nodiscard]] const std::string& cause() const { return data_->explanation.cause; }
  [[nodiscard]] const std::string& remedy() const { return data_->explanation.remedy; }

  /// This error, placed at `location` unless it has a place already.
  [[nodiscard]] Error OrAt(const Location& location) const;

  [[nodiscard]] Error WithRemedy(std::string remedy) const;

  /// The whole report: place, code, cause, the line with a caret, and the remedy.
  [[nodiscard]] const char* what() const noexcept override { return data_->report.c_str(); }

 private:
  struct Data {
    std::string code;
    Location location;
    Explanation explanation;
    std::string report;
  };
  std::shared_ptr<const Data> data_;
};

/// Something the user should know, which does not stop the work.
struct Notice {
  enum class Level : std::uint8_t { kInfo, kWarning };
  Level level = Level::kInfo;
  std::string message;
};

/// Throws kInternal unless `holds`. Invariants stay checked in release builds.
void Require(bool holds, std::string_view invariant);

}  // namespace weir
