#pragma once

// maxFilesPerTrigger and maxBytesPerTrigger.

#include <cstdint>
#include <limits>
#include <vector>

#include "base/options.h"
#include "plan/plan.h"

namespace weir::sources {

struct BatchLimit {
  std::int64_t files = std::numeric_limits<std::int64_t>::max();
  /// Soft: the file that reaches it is still taken.
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();

  /// Each throws kInvalidOption.
  void SetFiles(const Option& option);
  void SetBytes(const Option& option);

  [[nodiscard]] bool IsReached(std::int64_t files_taken, std::int64_t bytes_taken) const {
    return files_taken >= files || bytes_taken >= bytes;
  }

  /// Batch::steps for `rows`. Only a plain scan is cut, and so no change feed and no repair.
  [[nodiscard]] std::vector<plan::PlanPtr> Cut(const plan::PlanPtr& rows) const;
};

}  // namespace weir::sources
