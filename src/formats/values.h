#pragma once

// Text to values, strictly: nothing is rounded, cut or guessed.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/date_pattern.h"
#include "base/time_zone.h"
#include "formats/column_writer.h"
#include "formats/read_spec.h"

namespace weir::formats {

/// The parts of a number such as `-12.50e3`.
struct Number {
  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;
  bool negative = false;
  bool has_plus = false;
  bool has_point = false;
  bool has_exponent = false;

  [[nodiscard]] bool HasLeadingZero() const { return whole.size() > 1 && whole.front() == '0'; }
  /// False for `007` and `+4712345678`, which are codes that a number would not give back.
  [[nodiscard]] bool IsPlain() const { return !has_plus && !HasLeadingZero(); }
  /// Whether a DOUBLE gives back all of its digits.
  [[nodiscard]] bool FitsDouble() const;
};

/// The whole of `text` as a number whose decimal point is `point`.
std::optional<Number> ScanNumber(std::string_view text, char point = '.');

/// The usual spellings of NaN and the infinities.
std::optional<double> ParseNonFinite(std::string_view text);

/// What differs between the columns and files of one spec.
struct ValueStyle {
  bool inferred = false;  ///< See ReadSpec::inferred_columns.
  char decimal_point = '.';
};

/// Safe to use from many threads.
class ValueParser {
 public:
  /// Throws kInvalidDatePattern, or kInvalidOption for an unknown zone.
  explicit ValueParser(ValueSpec spec);

  /// Sets `row` of `out` to `text` as a value of `type`, which is not nested. False, with the row
  /// untouched, if it is no such value.
  bool Parse(std::string_view text, const DataType& type, ValueStyle style, ColumnWriter& out,
             std::size_t row) const;

  [[nodiscard]] std::optional<std::int64_t> Date(std::string_view text) const;
  [[nodiscard]] std::optional<Micros> Timestamp(std::string_view text) const;
  [[nodiscard]] std::optional<double> NonFinite(std::string_view text) const;

 private:
  [[nodiscard]] std::optional<Micros> TimestampNtz(std::string_view text) const;
  [[nodiscard]] std::optional<double> Floating(std::string_view text, const DataType& type,
                                               ValueStyle style) const;

  ValueSpec spec_;
  std::optional<DatePattern> date_pattern_;
  std::optional<DatePattern> timestamp_pattern_;
  std::optional<DatePattern> timestamp_ntz_pattern_;
  std::optional<TimeZone> zone_;  // Absent for UTC.
};

}  // namespace weir::formats
