#pragma once

#include <optional>

#include "base/options.h"
#include "base/time.h"

namespace weir::pipeline {

/// How often work is tried again after a passing failure.
struct RetrySettings {
  int operations = 3;
  int flows = 2;
  int updates = 5;
  bool limits_continuous = false;  ///< Unless `updates` is set, a continuous run never gives up.
  Micros delay = 200 * kMicrosPerMilli;  ///< Before a flow's first retry; all waits scale with it.

  /// Passes over a setting that is not about retries. Throws kInvalidOption.
  void Apply(const Option& setting);
};

/// The value of `setting`, if it is the one for the retries of a flow. Throws kInvalidOption.
std::optional<int> FlowRetriesIn(const Option& setting);

}  // namespace weir::pipeline
