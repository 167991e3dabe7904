#pragma once

// The notations in which Spark SQL lays out numbers.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/decimal.h"
#include "base/value.h"

namespace weir {

/// The digits of a number's magnitude, around the point.
struct FixedDigits {
  std::string whole;  ///< With no leading zeros, so empty below 1.
  std::string fraction;
};

/// With exactly `places` digits in the fraction. The scale of `value` may be anything.
FixedDigits ToFixedDigits(Decimal value, int places, Rounding rounding);

/// `digits` with a comma before each `size` of them, counted from the right.
std::string GroupDigits(std::string_view digits, std::size_t size);

/// A format of to_char and to_number, such as "S$9,999.00".
class NumberTemplate {
 public:
  /// Throws kInvalidFormat.
  explicit NumberTemplate(std::string_view format);

  /// The decimal type that has the format's digits.
  [[nodiscard]] DataType type() const;
  /// Every digit is "#" if the value does not fit.
  [[nodiscard]] std::string Format(Decimal value) const;
  /// An unscaled value of type(); nothing if the text does not have the format.
  [[nodiscard]] std::optional<Int128> Parse(std::string_view text) const;

 private:
  /// Digits between thousands separators.
  struct Group {
    std::size_t digits = 0;
    bool zero_padded = false;
  };

  void AppendWhole(std::string& out, std::string_view digits) const;
  [[nodiscard]] bool FitsGroups(const std::vector<std::string>& groups) const;

  std::string leading_sign_;   ///< "S", "MI" or none.
  std::string trailing_sign_;  ///< "S", "MI", "PR" or none.
  bool has_dollar_ = false;
  bool has_point_ = false;
  std::vector<Group> groups_;
  std::size_t whole_digits_ = 0;
  std::size_t scale_ = 0;
};

/// A pattern of format_number, which is Java's DecimalFormat, such as "#,##0.00;(#)".
class DecimalPattern {
 public:
  /// Throws kInvalidFormat, also for exponents and for the per mille and currency signs.
  explicit DecimalPattern(std::string_view pattern);
  /// Thousands separators, and exactly `places` digits after the point.
  static DecimalPattern WithPlaces(int places);

  /// Ties go to the even digit.
  [[nodiscard]] std::string Format(Decimal value) const;
  [[nodiscard]] std::string Format(double value) const;

 private:
  struct Affixes {
    std::string prefix;
    std::string suffix;

    bool operator==(const Affixes&) const = default;
  };

  /// False if they are not in order.
  bool ReadDigits(std::string_view digits);
  [[nodiscard]] std::string LayOut(FixedDigits digits) const;
  [[nodiscard]] std::string WithAffixes(std::string_view number, bool negative) const;

  Affixes positive_;
  Affixes negative_ = {.prefix = "-"};
  bool is_percent_ = false;
  bool always_has_point_ = false;
  std::size_t group_size_ = 3;
  std::size_t least_whole_digits_ = 1;
  std::size_t least_places_ = 0;
  int most_places_ = 0;
};

}  // namespace weir
