#pragma once

#include <string>
#include <vector>

namespace weir::update {

struct MaintainOptions {
  std::vector<std::string> tables;  ///< Empty for all that the pipeline owns.
  std::string retain;               ///< A length of time that overrides every retention period.
  bool dry_run = false;
};

}  // namespace weir::update
