#pragma once

#include <string>

#include "base/options.h"
#include "base/time_zone.h"

namespace weir::pipeline {

/// When a table's feed is due.
class Deadline {
 public:
  /// "26 hours" after the last arrival; or each day by "06:00 Europe/Paris", counting what came
  /// since midnight or, in "18:00-06:00", since the first time. Throws kInvalidOption.
  explicit Deadline(const Option& property);

  /// `arrived` is 0 for a feed that never did. No feed is blamed for days before `expected_since`.
  [[nodiscard]] bool IsMissed(Micros arrived, Micros expected_since, Micros now) const;

  /// "every 26 hours", "daily by 06:00 UTC".
  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] const Location& location() const { return location_; }

 private:
  std::string description_;
  Location location_;
  Micros interval_ = 0;  ///< 0 for a daily deadline.
  Micros opens_ = 0;     ///< From local midnight; negative on the day before.
  Micros due_ = 0;
  TimeZone zone_;
};

}  // namespace weir::pipeline
