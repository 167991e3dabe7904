#pragma once

#include <functional>
#include <optional>

#include "base/as_error.h"

namespace weir::update {

/// Runs `work`, and returns what it threw as an Error.
inline std::optional<Error> Attempt(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception& failure) {
    return AsError(failure);
  }
}

}  // namespace weir::update
