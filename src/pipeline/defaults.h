#pragma once

#include <memory>

#include "plan/session.h"
#include "warehouse/table_name.h"

namespace weir::pipeline {

/// What holds for a definition: the project's choices, and those of USE and SET before it.
struct Defaults : warehouse::Namespace {
  plan::Settings settings;
  std::shared_ptr<const plan::UserFunctions> functions;
};

}  // namespace weir::pipeline
