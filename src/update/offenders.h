#pragma once

#include <cstdint>
#include <string>

#include "engine/engine.h"

namespace weir::update {

/// The rows of a query that should have none.
struct Offenders {
  std::int64_t count = 0;
  std::string examples;  ///< "(id = 8, n = 2), (id = 9, n = 3), ...".
};

Offenders FindOffenders(engine::Engine& engine, const plan::PlanPtr& query);

}  // namespace weir::update
