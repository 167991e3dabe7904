#pragma once

#include "pipeline/graph.h"

namespace weir::pipeline {

/// Refuses what can be seen to be wrong or unsupported in a linked dataset without resolving a
/// query. Throws kInvalidDefinition, kDuplicateName or kUnsupported.
void CheckDefinition(const Dataset& dataset);

}  // namespace weir::pipeline
