#pragma once

// Numbers and dates as people spell them, such as `1.234,50` and `13/04/2026`. They are read only
// where the file itself, or the option `locale`, leaves one meaning.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/read_spec.h"

namespace weir::formats {

/// How the values of one column of one file are spelled.
struct Spelling {
  char decimal_point = '.';
  bool has_thousands = false;  ///< `1,234` is known to be a thousand.
  bool has_spaces = false;     ///< Likewise `1 234`, which might be a telephone number.
  bool is_unclear = false;     ///< It has `1.234`, and nothing shows that this is no thousand.
  DateOrder date_order = DateOrder::kUnknown;
};

/// A number with separators between its thousands, without them. Nothing for any other text.
std::optional<std::string> Ungrouped(std::string_view text, const Spelling& spelling);
/// A date or a time in ISO 8601. Nothing for any other text, or for one that has two meanings.
std::optional<std::string> InIsoOrder(std::string_view text, DateOrder order);

/// What the values of a column show of its spelling.
class SpellingClues {
 public:
  void Note(std::string_view text);
  /// Whether it has seen what an ordinary column lacks.
  [[nodiscard]] bool IsUnusual() const;
  /// Whether it has dates that more rows may explain.
  [[nodiscard]] bool IsUndecided() const { return unclear_date_ && !day_first_ && !month_first_; }

  struct Context {
    const CsvSpec& csv;
    bool expects_comma = false;  ///< The file's separator is one that goes with a decimal comma.
    std::vector<bool> numeric;   ///< For each column: whether its type is known to be a number's.
  };
  /// One for each of `columns`. A column that shows nothing itself follows the others.
  static std::vector<Spelling> Decide(const std::vector<SpellingClues>& columns,
                                      const Context& context);

 private:
  bool point_ = false;           // `2.5`
  bool comma_ = false;           // `2,5`, which might be a list.
  bool grouped_comma_ = false;   // `1.234,5`
  bool commas_ = false;          // `1,234,567` or `1,234.5`
  bool dots_ = false;            // `1.234.567`
  bool unclear_number_ = false;  // `1,234`
  bool unclear_dot_ = false;     // `1.234`
  bool day_first_ = false;
  bool month_first_ = false;
  bool unclear_date_ = false;
};

/// Whether `text`, which was not read as a number or a date, was likely meant as one: `$5`,
/// `1,234`.
bool LooksLikeValue(std::string_view text);

/// The option that would let `text` be read as `type`, as a remedy.
std::string SuggestOption(std::string_view text, const DataType& type);

/// Sets what a locale such as `de-DE` says. False if there is no such locale.
bool ApplyLocale(const std::string& name, CsvSpec& csv);

}  // namespace weir::formats
