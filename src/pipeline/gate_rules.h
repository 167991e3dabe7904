#pragma once

#include <memory>
#include <vector>

#include "pipeline/graph.h"

namespace weir::pipeline {

/// Throws kInvalidOption for a gate that could never close, such as a limit on a rule that does not
/// exist. One that a dataset has only from the project's `table_properties` need not fit it. Notes
/// each enforced key in its table's properties.
void SettleGates(const Project& project, const std::vector<std::unique_ptr<Dataset>>& datasets);

}  // namespace weir::pipeline
