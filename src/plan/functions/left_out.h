#pragma once

#include <string_view>

#include "base/error.h"

namespace weir::plan::functions {

/// Throws kUnsupported, with a way out, if Spark or Databricks has a function called `name`, which
/// the function table lacks.
void RefuseIfLeftOut(std::string_view name, const Location& location);

}  // namespace weir::plan::functions
