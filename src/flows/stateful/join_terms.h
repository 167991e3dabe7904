#pragma once

// What the condition of a join of two streams says about how long rows must wait.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "flows/stateful/conditions.h"
#include "flows/stateful/lineage.h"

namespace weir::flows::stateful {

/// When the rows of one side can match no more.
struct Expiry {
  /// A row matches only rows of the other side whose time is before its own minus `offset`.
  struct Bound {
    Micros offset = 0;
    bool inclusive = false;  ///< Or at it.
  };

  plan::ExprPtr time;         ///< Over the side's columns; null if its rows wait for ever.
  std::vector<Bound> bounds;  ///< None if `time` is a key.

  /// Rows whose `time` is up to this have expired, once the watermark is at `millis`.
  [[nodiscard]] std::int64_t At(std::int64_t millis) const;
};

struct JoinTerms {
  std::array<Expiry, 2> expiry;
  /// Whether the condition bounds a time of the left side, or of the right, by an event time of the
  /// other.
  std::array<bool, 2> is_bounded{};
  std::vector<std::string> keys;    ///< The labels of the equalities.
  std::vector<std::string> ranges;  ///< Those of the comparisons that bound a time.
};

JoinTerms ReadJoinTerms(const plan::Plan& join, const Lineage& lineage);

}  // namespace weir::flows::stateful
