#pragma once

#include <string>

#include "base/time.h"

namespace weir::plan {

/// What a query may depend on beside its inputs.
struct Session {
  Micros now = 0;  ///< One value for a whole update.
  std::string catalog = "main";
  std::string schema = "default";
  std::string user;
};

}  // namespace weir::plan
