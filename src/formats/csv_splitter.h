#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::formats {

/// The punctuation of one CSV file.
struct CsvDialect {
  std::string separator = ",";
  std::optional<char> quote = '"';
  /// A doubled quote is always one quote. If absent, `\"` is one too in records that are broken
  /// otherwise, so both `"C:\"` and `"a \"b\""` read as they were meant.
  std::optional<char> escape;
  std::optional<char> comment;
  bool multi_line = true;  ///< Whether a quoted field may hold line breaks.
  bool trim_leading = false;
  bool trim_trailing = false;
  std::size_t width = 0;  ///< The usual number of fields; 0 if it is not known.
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

struct CsvRecord {
  enum class Fault : std::uint8_t { kNone, kUnclosedQuote, kTooManyFields };

  std::string_view text;  ///< Without its line end.
  /// A field with a stray quote, such as `"a"b`, is kept as it stands.
  std::vector<CsvField> fields;
  /// A faulty record is one line, and has no useful fields. The next line starts a new record.
  Fault fault = Fault::kNone;
  bool has_line_break = false;
};

/// Splits text into records, passing over blank lines and comments.
class CsvSplitter {
 public:
  /// `text` starts at a record and ends after a line end, unless it is the `last` of its file.
  /// It and `dialect` must outlive the splitter.
  CsvSplitter(const CsvDialect& dialect, std::string_view text, bool last);

  /// The next record, valid until the next call. Null at the end, and at a record that more text
  /// could change.
  const CsvRecord* Next();

  /// Where the text that has not been split starts.
  [[nodiscard]] std::size_t position() const { return position_; }

 private:
  /// From best to worst.
  enum class Outcome : std::uint8_t { kClean, kStrayQuote, kUnclosed, kTooWide, kNeedsMore };

  bool SkipToRecord();
  /// The short way, for a whole line without quotes. False for any other record.
  bool SplitPlain();
  Outcome SplitEitherWay();
  Outcome Split(std::optional<char> escape);
  Outcome SplitQuoted(std::size_t& at, std::optional<char> escape);
  std::string_view Unescape(std::string_view inner, std::optional<char> escape);
  [[nodiscard]] std::size_t FindFieldEnd(std::size_t at) const;
  [[nodiscard]] std::size_t FindLineEnd(std::size_t at) const;
  [[nodiscard]] std::size_t SkipSpaces(std::size_t at) const;
  [[nodiscard]] bool EndsLine(std::size_t at) const;
  [[nodiscard]] bool EndsField(std::size_t at) const;
  [[nodiscard]] bool IsSound(Outcome outcome) const;

  const CsvDialect& dialect_;
  std::string_view text_;
  bool last_;
  std::size_t position_ = 0;
  std::size_t end_ = 0;  // Of the record that Split has just read.
  CsvRecord record_;
  std::deque<std::string> unescaped_;  // What fields point into, when not into the text.
};

/// The length of the whole records at the start of `text`, which has more text behind it.
std::size_t WholeCsvRecords(const CsvDialect& dialect, std::string_view text);

}  // namespace weir::formats
