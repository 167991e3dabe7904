#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace weir {

/// A reader option or a table property, as the user wrote it.
struct Option {
  std::string name;
  std::string value;
  Location location;
};

using Options = std::vector<Option>;

}  // namespace weir
