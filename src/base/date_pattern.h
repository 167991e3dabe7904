#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/time_zone.h"

namespace weir {

/// One of Spark's datetime patterns, such as `yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX`, in US English.
/// Safe to use from many threads.
class DatePattern {
 public:
  /// Spark allows some letters, such as `E` and `Q`, only for formatting.
  enum class Use : std::uint8_t { kFormat, kParse };

  /// Throws kInvalidDatePattern, with no location, for a pattern that Spark refuses.
  DatePattern(std::string_view pattern, Use use);

  /// Appends `instant` to `out`. For a date, pass its midnight. Throws kUnsupported if the pattern
  /// asks for a name that `zone` does not have.
  void Format(Micros instant, std::string& out, const TimeZone& zone = {}) const;

  /// The rest need the whole of `text` to match and to name a real time. What the pattern leaves
  /// out is taken from 1970-01-01 00:00:00 in `usual_zone`.
  [[nodiscard]] std::optional<Micros> ParseTimestamp(std::string_view text,
                                                     const TimeZone& usual_zone = {}) const;
  /// Text that gives a zone does not match.
  [[nodiscard]] std::optional<Micros> ParseTimestampNtz(std::string_view text) const;
  [[nodiscard]] std::optional<Micros> ParseIgnoringZone(std::string_view text) const;
  /// Days since 1970-01-01, of the date as it is written, whatever the time and the zone.
  [[nodiscard]] std::optional<std::int64_t> ParseDate(std::string_view text) const;

  /// A run of one letter, literal text, or a bracket around an optional section.
  struct Item {
    char letter = 0;  ///< 0 for literal text.
    std::size_t count = 0;
    std::string text;
    /// For a number of no fixed width: the digits that it leaves to the numbers right after it.
    std::size_t reserved_digits = 0;
  };

 private:
  std::vector<Item> items_;
  bool has_era_ = false;
};

}  // namespace weir
